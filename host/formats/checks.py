"""What every recording must satisfy, whether it comes from a file or from the caller."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from vibzip.host.formats.spool import blocks_of
from vibzip.host.recording import Recording
from vibzip.model.errors import InputError

# Up to this many columns are channels, however few the rows: one sample of each must read.
_PLAUSIBLE_CHANNELS = 16


def as_recording(
    samples: ArrayLike,
    rate: float | None = None,
    names: Sequence[str] | None = None,
    units: Sequence[str] | None = None,
) -> Recording:
    """Check an array of the shape (samples,) or (samples, channels), without copying it."""
    table = as_table(samples)
    count = table.shape[1]
    names = numbered(count) if names is None else _labels(names, count, "names")
    units = ("",) * count if units is None else _labels(units, count, "units")
    rate = None if rate is None else checked_rate(rate)
    _refuse_infinity(table, names)
    return Recording(table, rate, names, units)


def to_recording(signal: Recording | ArrayLike, rate: float | None) -> Recording:
    """What the API was given, checked as a file would be."""
    if not isinstance(signal, Recording):
        return as_recording(signal, rate)
    rate = signal.rate if rate is None else rate
    return as_recording(signal.samples, rate, signal.names or None, signal.units or None)


def as_table(samples: ArrayLike) -> np.ndarray:
    """View real numbers as (samples, channels), without looking at their values."""
    if np.ma.is_masked(samples):
        raise InputError("some samples are masked; fill them with NaN, which marks a gap")
    try:
        array = np.asarray(samples)
    except ValueError:
        raise InputError("the rows differ in length; give an array (samples, channels)") from None
    if array.dtype.kind == "c":
        raise InputError("the samples are complex; give a real time signal")
    if array.dtype.kind not in "iuf":
        raise InputError(f"the samples are of type {array.dtype}; give integers or floats")
    require_table(array.shape)
    return array if array.ndim == 2 else array.reshape(-1, 1)


def require_table(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InputError("there are no samples; give at least one")
    if len(shape) > 2:
        raise InputError(f"the shape is {shape}; give (samples,) or (samples, channels)")
    if len(shape) == 2 and looks_transposed(*shape):
        raise InputError(
            f"the shape {shape} would be {shape[1]} channels of length {shape[0]}; "
            "transpose it, so that each channel is a column"
        )


def looks_transposed(rows: int, columns: int) -> bool:
    return columns > max(rows, _PLAUSIBLE_CHANNELS)


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


def checked_rate(rate: float) -> float:
    try:
        hertz = float(rate)
    except (TypeError, ValueError):
        hertz = math.nan
    if not 0 < hertz < math.inf:
        raise InputError(f"the sample rate is {rate}; give a positive number of hertz (--rate)")
    return hertz


def _labels(labels: Sequence[str], count: int, what: str) -> tuple[str, ...]:
    given = (labels,) if isinstance(labels, str) else tuple(map(str, labels))
    if len(given) != count:
        raise InputError(f"{len(given)} {what} for {count} channels; give one for each channel")
    return given


def _refuse_infinity(table: np.ndarray, names: Sequence[str]) -> None:
    if table.dtype.kind != "f":
        return
    start = 0
    for block in blocks_of(table):
        if (infinite := np.isinf(block)).any():
            row, column = np.argwhere(infinite)[0]
            raise InputError(
                f"channel {names[column]} is {table[start + row, column]} at sample {start + row} "
                "(counted from 0); repair it, or make it NaN, which marks a gap"
            )
        start += len(block)
