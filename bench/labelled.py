"""Recordings with a known fault and load: the public ones, or a folder of the user's."""

import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly

import vibzip
from bench.recordings import BY_NAME, samples, split
from vibzip import InputError
from vibzip.host.formats.extensions import is_recording

HEALTHY = "healthy"
FEWEST_SAMPLES = 12_800
_RATE_SPREAD = 1.01
_SEU_RUNS = 5
_BEARINGS = {
    "inner": ((105, 169, 209), (108, 172, 212)),
    "ball": ((118, 185, 222), (121, 188, 225)),
    "outer": ((130, 197, 234), (133, 200, 237)),
}
"""CWRU's file numbers, by load and then by the fault's size."""
_INCHES = "0.007", "0.014", "0.021"


class Run(NamedTuple):
    label: str
    condition: str
    """The load or the speed."""
    samples: np.ndarray


class Dataset(NamedTuple):
    """Its first run is the healthy one, in the condition that models are trained in."""

    name: str
    rate: float
    runs: tuple[Run, ...]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(run.label for run in self.runs))


def _dataset(name: str, rate: float, runs: Iterable[tuple[str, str, np.ndarray]]) -> Dataset:
    floats = (Run(label, condition, x.astype(np.float64)) for label, condition, x in runs)
    return Dataset(name, rate, tuple(floats))


def seu() -> Dataset:
    """The extract's five runs are unlabelled, and each is too short to train on alone.

    So they count as one recording, whose first fifth is made of the first fifth of each.
    """
    source = BY_NAME["SEU gearbox"]
    firsts, rests = zip(*map(split, np.split(source.samples(), _SEU_RUNS)), strict=True)
    return _dataset("SEU", source.rate, [("five runs", "one speed", np.hstack(firsts + rests))])


def spectraquest() -> Dataset:
    runs = (
        (state, f"{load}% load", samples(f"spectraquest/{state[0]}30hz{load}.csv", "a1"))
        for load in (30, 70)
        for state in (HEALTHY, "broken")
    )
    return _dataset("SpectraQuest", BY_NAME["SpectraQuest healthy"].rate, runs)


def cwru() -> Dataset:
    runs = []
    healthy = {"0 hp": samples("cwru/97.mat", "DE"), "3 hp": samples("cwru/normal_3hp.npy", "1")}
    for load, (condition, sound) in enumerate(healthy.items()):
        # The healthy runs are at 48 kHz and the others at 12, which alone would tell them apart.
        runs.append((HEALTHY, condition, resample_poly(sound.astype(np.float64), 1, 4)))
        for fault, numbers in _BEARINGS.items():
            for size, number in zip(_INCHES, numbers[load], strict=True):
                runs.append((f"{fault} {size}", condition, samples(f"cwru/{number}.mat", "DE")))
    return _dataset("CWRU", BY_NAME["CWRU 105"].rate, runs)


def from_folder(folder: Path, channel: str | None, rate: float | None, healthy: str) -> Dataset:
    """Of files named LABEL.ext or CONDITION/LABEL.ext. The first condition is first by name."""
    paths = sorted(_recordings_in(folder), key=lambda p: (p.parent, p.stem != healthy, p.stem))
    if not paths:
        raise InputError(f"there are no recordings in {folder}")
    for earlier, later in pairwise(paths):
        if earlier.with_suffix("") == later.with_suffix(""):
            raise InputError(f"{earlier} and {later} have one label and condition; keep one")
    if paths[0].stem != healthy:
        labels = ", ".join(path.stem for path in paths if path.parent == paths[0].parent)
        raise InputError(f"{paths[0].parent} has no {healthy!r}; give --healthy one of {labels}")
    signals, rates = zip(*(_one_channel(path, channel, rate) for path in paths), strict=True)
    if max(rates) > _RATE_SPREAD * min(rates):
        raise InputError(
            f"the rates in {folder} run from {min(rates):g} to {max(rates):g} Hz, which alone "
            "would tell the recordings apart; resample them to one"
        )
    runs = ((p.stem, p.parent.name, x) for p, x in zip(paths, signals, strict=True))
    return _dataset(folder.resolve().name, rates[0], runs)


def _recordings_in(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        parts = path.relative_to(folder).parts
        if path.is_dir() or any(part.startswith(".") for part in parts):
            continue
        if not is_recording(path):
            print(f"{path} is no recording, and is left out", file=sys.stderr)
        elif len(parts) > 2:
            raise InputError(f"{path} lies too deep: use LABEL.ext or CONDITION/LABEL.ext")
        else:
            yield path


def _one_channel(path: Path, channel: str | None, rate: float | None) -> tuple[np.ndarray, float]:
    recording = vibzip.read(path, rate=rate, channels=[channel] if channel else None)
    length, channels = recording.samples.shape
    if channels > 1:
        raise InputError(f"{path} has {channels} channels; choose one with --channel")
    if recording.rate is None:
        raise InputError(f"{path} does not state its sample rate; give it with --rate")
    if length < FEWEST_SAMPLES:
        raise InputError(f"{path} has {length} samples, and at least {FEWEST_SAMPLES} are needed")
    if not np.ptp(split(recording.samples)[0]):
        raise InputError(f"{path} is constant in its first fifth, which is trained on")
    return recording.samples[:, 0], recording.rate
