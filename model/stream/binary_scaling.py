"""Between a recording's units and counts, for `mdct`, `aedcst` and `raw`: exactly, if it can be.

These codecs take any level, so the gain is a power of two, which rounds nothing by itself.
"""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vibzip.model.codecs.interface import Summary
from vibzip.model.errors import InputError
from vibzip.model.jit.native import entry
from vibzip.model.metrics import Distortion
from vibzip.model.stream.scaling import LARGEST_VALUE, as_floats, extremes
from vibzip.model.stream.statistics import Statistics

LONGEST_SCALING_BYTES = 12
_GAINS = range(-400, 1001)
"""All that values up to LARGEST_VALUE need, as far as float64 holds the power."""
_ROUNDED, _OFFSET, _ESCAPE = 0x80, 0x40, 0x3F
_SHORT_GAINS = range(-16, -16 + _ESCAPE)
_GAIN, _FLOAT = struct.Struct("<h"), struct.Struct(">d")
_PROBED = 16


class BinaryScaling(NamedTuple):
    """counts = (value - offset) · 2^gain, for one channel of one segment.

    An offset lies no further from zero than the middle of the values. So the largest count is that
    of the largest value, and a peak in counts gives the true one.
    """

    gain: int = 0
    offset: float = 0.0
    rounded: bool = False
    """Whether the counts are only the nearest to the values."""

    def to_bytes(self) -> bytes:
        short = self.gain in _SHORT_GAINS
        code = _SHORT_GAINS.index(self.gain) if short else _ESCAPE
        note = bytes([_ROUNDED * self.rounded | _OFFSET * bool(self.offset) | code])
        if not short:
            note += _GAIN.pack(self.gain)
        if self.offset:
            digits = _FLOAT.pack(self.offset).rstrip(b"\0")
            note += bytes([len(digits)]) + digits
        return note

    @classmethod
    def split(cls, content: bytes) -> "tuple[BinaryScaling, bytes]":
        """The scaling at the start of `content`, and the rest."""
        if usual := _USUAL.get(content[:1]):
            return usual, content[1:]
        try:
            code, place, offset = content[0] & _ESCAPE, 1, 0.0
            if code == _ESCAPE:
                (gain,), place = _GAIN.unpack_from(content, place), place + _GAIN.size
            else:
                gain = _SHORT_GAINS[code]
            if content[0] & _OFFSET:
                start, place = place + 1, place + 1 + content[place]
                (offset,) = _FLOAT.unpack(content[start:place].ljust(_FLOAT.size, b"\0"))
            if place <= len(content) and gain in _GAINS and abs(offset) <= LARGEST_VALUE:
                return cls(gain, offset, bool(content[0] & _ROUNDED)), content[place:]
        except (IndexError, struct.error):
            pass
        raise InputError("a segment's gain or offset is none that vibzip writes")

    @property
    def unit(self) -> float:
        """What one count is worth."""
        return 2.0**-self.gain

    def restore(self, counts: np.ndarray, unit: float, samples: np.ndarray) -> None:
        """Fill `samples` with the values, times `unit`."""
        np.multiply(counts, self.unit * unit, out=samples, dtype=np.float64)
        if self.offset:
            samples += self.offset * unit

    def summary(self, statistics: Statistics) -> Summary:
        """A segment's statistics in the recording's units, with the host's rounding added."""
        count, unit = statistics.count, self.unit
        distortion = Distortion(
            samples=count,
            mean=self.offset + unit * statistics.sum / count,
            variation=unit**2 * statistics.variation,
            error=unit**2 * (statistics.error + self.rounded * count / 12),
            peak=max(abs(self.offset + unit * n) for n in (statistics.low, statistics.high)),
        )
        return Summary(distortion, statistics.clipped, statistics.limited)


_USUAL = {
    scaling.to_bytes(): scaling
    for scaling in (BinaryScaling(gain, 0.0, r) for gain in _SHORT_GAINS for r in (False, True))
}
"""Those of one byte. Opening a file reads the scaling of every segment."""


class Counts(NamedTuple):
    """One channel of one segment."""

    values: np.ndarray
    """As int32."""
    scaling: BinaryScaling
    sample_bytes: int
    """2 or 3. Counts at either end of that width are taken as clipped."""


def to_binary_counts(
    values: np.ndarray, widest: int = 3, settle: Callable[[int], int] = int
) -> Counts:
    """The values' own counts if they have any that fit `widest` bytes, or else rounded ones.

    `settle` is told the highest gain at which those fit, and may answer with a lower one.
    """
    if np.can_cast(values.dtype, np.int16):
        return Counts(values.astype(np.int32), BinaryScaling(), 2)
    wide = as_floats(values)
    low, high = extremes(wide)
    # float64 has rounded whole numbers beyond this.
    inexact = values.dtype.kind != "f" and max(high, -low) >= 1 << 53
    if low == high and not (low.is_integer() and (_fit(low, high, 2) or high == _span(2))):
        return Counts(np.zeros(len(wide), np.int32), BinaryScaling(0, low, inexact), 2)
    if not inexact and (gain := _exact_gain(wide, low, high, widest)) is not None:
        bottom, top = int(low * 2.0**gain), int(high * 2.0**gain)
        width, rounded = 2 if top - bottom <= _span(2) else 3, False
        offset = 0 if _fit(bottom, top, width) else _offset(bottom, top, width)
    else:
        unclipped = _span(widest) // 2 - 1
        plain = _largest_gain(max(high, -low), unclipped)
        # Across zero, an offset would gain less than a bit. The margin is for rounding it.
        finer = plain if low < 0 < high else _largest_gain(high - low, 2 * unclipped - 4)
        gain, offset, width, rounded = settle(max(plain, finer)), 0, widest, True
        if gain > plain:
            offset = _offset(round(low * 2.0**gain), round(high * 2.0**gain), width)
    scaling = BinaryScaling(gain, offset * 2.0**-gain, rounded)
    return Counts(_rounded(wide, scaling.offset, 2.0**gain), scaling, width)


@entry
def _rounded(values: np.ndarray, offset: float, factor: float) -> np.ndarray:
    counts = np.empty(len(values), np.int32)
    for index in range(len(values)):
        counts[index] = np.int32(np.rint((values[index] - offset) * factor))
    return counts


@entry
def _bits_used(values: np.ndarray, low: float, factor: float) -> int:
    """The OR of all (value − low) · factor, or −1 unless every value · factor is whole."""
    bits = broken = np.int32(0)
    for index in range(len(values)):
        scaled = values[index] * factor
        broken = np.int32(broken | (scaled != np.rint(scaled)))
        bits = np.int32(bits | np.int32(scaled - low * factor))
    return -1 if broken else int(bits)


def _span(width: int) -> int:
    return (1 << 8 * width) - 1


def _fit(low: float, high: float, width: int) -> bool:
    return -_span(width) // 2 <= low and high <= _span(width) // 2


def _largest_gain(size: float, limit: int) -> int:
    """The last at which `size` is within `limit`."""
    (fraction, exponent), (most, bits) = math.frexp(size), math.frexp(limit)
    return min(bits - exponent - (fraction > most), _GAINS[-1])


def _exact_gain(values: np.ndarray, low: float, high: float, width: int) -> int | None:
    """One that makes the values whole numbers within a span of `width` bytes, if any does."""
    if low == high:
        return 0
    finest = _largest_gain(high - low, _span(width))
    # Most signals that are not exact show it at once, which saves the pass over the rest.
    if not all((value * 2.0**finest).is_integer() for value in values[:_PROBED].tolist()):
        return None
    if (bits := _bits_used(values, low, 2.0**finest)) < 0:
        return None
    bits |= int(low * 2.0**finest)
    coarsest = finest - ((bits & -bits).bit_length() - 1)
    return 0 if coarsest < 0 and _fit(low, high, 2) else coarsest


def _offset(low: int, high: int, width: int) -> int:
    """In counts: the one with the fewest digits, of those that make no count seem clipped."""
    span = _span(width)
    if high + low < 0:
        return -_offset(-high, -low, width) + (high - low == span)
    nearest, middle = high - (span // 2 - 1), (high + low) // 2
    # An unsigned converter's full scale really is clipped.
    if nearest > middle or (high == span and low >= 0):
        return high - span // 2
    spare = (nearest - 1 ^ middle).bit_length() - 1
    return middle >> spare << spare
