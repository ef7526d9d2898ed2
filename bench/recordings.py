"""The public recordings that the benchmarks share, and how results are printed."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import vibzip

DATA = Path(os.environ.get("VIBZIP_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Source(NamedTuple):
    name: str
    file: str
    channel: str
    rate: float

    def samples(self) -> np.ndarray:
        return vibzip.read(DATA / self.file, channels=[self.channel]).samples[:, 0]

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The first fifth to train on, and the rest to test on."""
        samples = self.samples()
        return samples[: len(samples) // 5], samples[len(samples) // 5 :]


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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
