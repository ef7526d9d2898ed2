"""A recording: samples, and what is needed to interpret them."""

import mmap
from dataclasses import dataclass

import numpy as np

from vibzip.model.errors import InputError


@dataclass(frozen=True, eq=False)
class Recording:
    """Real samples of the shape (samples, channels), with a name and a unit for each channel.

    `rate` is in hertz, or None where the source does not state it. An unknown unit is "".
    Where names or units are left out, the API fills them in.
    """

    samples: np.ndarray
    rate: float | None = None
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()


def release(data: np.ndarray | mmap.mmap | bytes) -> None:
    """Let go of the pages read so far, if `data` is a file mapped for reading.

    They would otherwise stay with the process, until it seemed to hold the whole recording.
    """
    owner: object = data
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and hasattr(owner, "madvise") and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)


def required_rate(recording: Recording) -> float:
    if recording.rate is None:
        raise InputError("the recording does not state its sample rate; give it with --rate")
    return recording.rate
