"""The public recordings that the benchmarks share."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import vibzip

DATA = Path(os.environ.get("VIBZIP_DATA", Path(__file__).parents[2] / "shared" / "data"))


def require_data() -> None:
    if not DATA.is_dir():
        sys.exit(f"there are no recordings in {DATA}; set VIBZIP_DATA to their folder")


def samples(file: str, channel: str) -> np.ndarray:
    return vibzip.read(DATA / file, channels=[channel]).samples[:, 0]


def split(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first fifth to train on, and the rest to test on."""
    return signal[: len(signal) // 5], signal[len(signal) // 5 :]


class Source(NamedTuple):
    name: str
    file: str
    channel: str
    rate: float

    def samples(self) -> np.ndarray:
        return samples(self.file, self.channel)

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        return split(self.samples())


THE_TEN = (
    Source("SEU gearbox", "seu/five_runs.csv", "3", 5120),
    Source("SpectraQuest healthy", "spectraquest/h30hz30.csv", "a1", 12_800),
    Source("SpectraQuest broken tooth", "spectraquest/b30hz30.csv", "a1", 12_800),
    Source("CWRU 97", "cwru/97.mat", "DE", 48_000),
    Source("CWRU 105", "cwru/105.mat", "DE", 12_000),
    Source("CWRU 118", "cwru/118.mat", "DE", 12_000),
    Source("CWRU 144", "cwru/144.mat", "DE", 12_000),
    Source("CWRU 3005", "cwru/3005.mat", "DE", 12_000),
    Source("MFPT inner race", "mfpt/InnerRaceFault_vload_1.mat", "gs", 48_828),
    Source("MFPT outer race", "mfpt/OuterRaceFault_vload_3.mat", "gs", 48_828),
)
BY_NAME = {source.name: source for source in THE_TEN}
