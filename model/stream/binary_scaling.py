"""Between a recording's units and counts, for `raw` and the tuned codecs: exactly, where it can be.

These codecs take any level, so the gain is a power of two, which rounds nothing by itself.
"""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vibzip.model.dsp.fixed import WORD_MAX, WORD_MIN
from vibzip.model.errors import InputError
from vibzip.model.metrics import Distortion
from vibzip.model.stream.scaling import LARGEST_VALUE, as_floats, extremes, to_words
from vibzip.model.stream.statistics import Statistics

_SPAN = 2 * WORD_MAX + 1
_UNCLIPPED = WORD_MAX - 1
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

    def restore(self, counts: np.ndarray) -> np.ndarray:
        values = np.multiply(counts, self.unit, dtype=np.float64)
        if self.offset:
            values += self.offset
        return values

    def distortion(self, statistics: Statistics) -> Distortion:
        """A segment's statistics in the recording's units, with the host's rounding added."""
        count, unit = statistics.count, self.unit
        # Values that span all 16 bits reach -32,768, and yet the largest of them is at 32,767.
        peak = min(statistics.peak, WORD_MAX) if self.offset > 0 else statistics.peak
        return Distortion(
            samples=count,
            mean=self.offset + unit * statistics.sum / count,
            variation=unit**2 * statistics.variation,
            error=unit**2 * (statistics.error + self.rounded * count / 12),
            peak=abs(self.offset) + unit * peak,
        )


_USUAL = {
    scaling.to_bytes(): scaling
    for scaling in (BinaryScaling(gain, 0.0, r) for gain in _SHORT_GAINS for r in (False, True))
}
"""Those of one byte. Opening a file reads the scaling of every segment."""


def to_binary_counts(
    values: np.ndarray, settle: Callable[[int], int] = int
) -> tuple[np.ndarray, BinaryScaling]:
    """One channel of one segment as counts: its own if it has any, or else rounded ones.

    `settle` is told the highest gain at which those fit, and may answer with a lower one.
    """
    if np.can_cast(values.dtype, np.int16):
        return values.astype(np.int16), BinaryScaling()
    wide = as_floats(values)
    low, high = extremes(wide)
    if low == high and not (low.is_integer() and (_fit(low, high) or high == _SPAN)):
        return np.zeros(len(wide), np.int16), BinaryScaling(offset=low)

    if (gain := _exact_gain(wide, low, high)) is not None:
        bottom, top = int(low * 2.0**gain), int(high * 2.0**gain)
        offset, rounded = 0 if _fit(bottom, top) else _offset(bottom, top), False
    else:
        plain = _largest_gain(max(high, -low), _UNCLIPPED)
        # Across zero, an offset would gain less than a bit. The margin is for rounding it.
        finer = plain if low < 0 < high else _largest_gain(high - low, 2 * _UNCLIPPED - 4)
        gain, offset, rounded = settle(max(plain, finer)), 0, True
        if gain > plain:
            offset = _offset(round(low * 2.0**gain), round(high * 2.0**gain))
    scaling = BinaryScaling(gain, offset * 2.0**-gain, rounded)
    return to_words(wide, scaling.offset, 2.0**gain)[0], scaling


def _fit(low: float, high: float) -> bool:
    return low >= WORD_MIN and high <= WORD_MAX


def _largest_gain(size: float, limit: int) -> int:
    """The last at which `size` is within `limit`."""
    (fraction, exponent), (most, bits) = math.frexp(size), math.frexp(limit)
    return min(bits - exponent - (fraction > most), _GAINS[-1])


def _exact_gain(values: np.ndarray, low: float, high: float) -> int | None:
    """One that makes the values whole numbers within a span of 16 bits, if any does."""
    if low == high:
        return 0
    finest = _largest_gain(high - low, _SPAN)
    # Most signals that are not exact show it at once, which saves the passes over the rest.
    if not all((value * 2.0**finest).is_integer() for value in values[:_PROBED].tolist()):
        return None
    scaled = values * 2.0**finest
    if not np.array_equal(scaled, np.rint(scaled)):
        return None
    scaled -= low * 2.0**finest
    bits = int(np.bitwise_or.reduce(scaled.astype(np.int32))) | int(low * 2.0**finest)
    coarsest = finest - ((bits & -bits).bit_length() - 1)
    return 0 if coarsest < 0 and _fit(low, high) else coarsest


def _offset(low: int, high: int) -> int:
    """In counts: the one with the fewest digits, of those that make no count seem clipped."""
    if high + low < 0:
        return -_offset(-high, -low) + (high - low == _SPAN)
    nearest, middle = high - _UNCLIPPED, (high + low) // 2
    # An unsigned converter's full scale really is clipped.
    if nearest > middle or (high == _SPAN and low >= 0):
        return high - WORD_MAX
    spare = (nearest - 1 ^ middle).bit_length() - 1
    return middle >> spare << spare
