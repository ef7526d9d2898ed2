"""Between a recording's own units and the 16-bit counts that the gateware takes."""

import math
import struct
from typing import NamedTuple

import numpy as np

from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.errors import InputError
from vibzip.model.jit.native import brief, summing

LEVEL = 724
"""The RMS of a segment in counts, which leaves room for a crest factor of 45."""
STEPS_PER_OCTAVE = 4
LARGEST_VALUE = 1e100
"""Beyond this, and below its inverse, sums of squares would leave float64's range."""
_BURST_SAMPLES = 80
_LOUDEST_BURST = 4
"""How far above LEVEL that many samples may be. Beyond it, tanh would flatten an impact."""
_SILENCE = 30_000
"""A gain so large that whatever the decoder adds to a constant segment becomes exactly 0."""
_FORMAT = struct.Struct("<dhf")


class Scaling(NamedTuple):
    """counts = (value - offset) · 2^(gain / 4), for one channel of one segment."""

    offset: float
    gain: int
    energy: float
    """The sum of the squared counts, by which a decoder can tell what it never saw."""

    def to_bytes(self) -> bytes:
        return _FORMAT.pack(*self)

    @classmethod
    def split(cls, content: bytes) -> "tuple[Scaling, bytes]":
        """The scaling at the start of `content`, and the rest."""
        if len(content) < _FORMAT.size:
            raise InputError("a segment is too short for its offset and gain")
        scaling = cls(*_FORMAT.unpack_from(content))
        if not (abs(scaling.offset) <= LARGEST_VALUE and 0 <= scaling.energy < math.inf):
            raise InputError("a segment's offset or energy is no number that vibzip writes")
        return scaling, content[_FORMAT.size :]

    @property
    def unit(self) -> float:
        """What one count is worth. Bounded, so that no gain can overflow, whatever wrote it."""
        return 2.0 ** min(-self.gain / STEPS_PER_OCTAVE, 400)

    def restore(self, counts: np.ndarray) -> np.ndarray:
        return _restore(counts, self.unit, self.offset)


@brief
def _restore(counts: np.ndarray, unit: float, offset: float) -> np.ndarray:
    values = np.empty(len(counts))
    for index in range(len(counts)):
        values[index] = counts[index] * unit + offset
    return values


def extremes(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest, once it is sure that they can be encoded."""
    low, high = float(values.min()), float(values.max())
    if max(high, -low) > LARGEST_VALUE:
        raise InputError(f"the recording holds values beyond ±{LARGEST_VALUE:g}; rescale it")
    # The sum turns -0 into 0, since which of them is found depends on the processor.
    return low + 0.0, high + 0.0


def as_floats(values: np.ndarray) -> np.ndarray:
    """The one kind of array that compiled code is given, since each kind is compiled anew."""
    ready = values.dtype == np.float64 and values.flags.carray
    return values if ready else np.array(values, np.float64, order="C")


@brief
def to_words(values: np.ndarray, offset: float, factor: float) -> tuple[np.ndarray, int]:
    """(values - offset) · factor, rounded, which must fit 16 bits; and the sum of their squares."""
    words, energy = np.empty(len(values), np.int16), 0
    for index in range(len(values)):
        words[index] = np.int32(np.rint((values[index] - offset) * factor))
    for index in range(len(values)):
        energy += int(np.int32(words[index] * words[index]))
    return words, energy


@brief
def _mean(values: np.ndarray) -> float:
    """Added up in order, since it is sent, and must be the same on every processor."""
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total / len(values)


@summing
def _power(values: np.ndarray, offset: float) -> float:
    """About the offset: that of the whole, or the loudest burst's share if that is more."""
    total = loudest = 0.0
    for start in range(0, len(values), _BURST_SAMPLES):
        burst, energy = values[start : start + _BURST_SAMPLES], 0.0
        for index in range(len(burst)):
            energy += (burst[index] - offset) ** 2
        total, loudest = total + energy, max(loudest, energy)
    return max(total / len(values), loudest / _BURST_SAMPLES / _LOUDEST_BURST**2)


def to_counts(values: np.ndarray) -> tuple[np.ndarray, Scaling]:
    """Centre one channel of one segment, and bring it to LEVEL.

    A model met at another level than its training's would erase a quiet signal and bend a loud one.
    The gain gives way to any burst or peak, so nothing is ever clipped.
    """
    wide = as_floats(values)
    low, high = extremes(wide)
    if high - low < 1 / LARGEST_VALUE:
        return np.zeros(len(values), np.int16), Scaling(low, _SILENCE, 0.0)
    offset = _mean(wide)
    gain = min(
        round(STEPS_PER_OCTAVE * math.log2(LEVEL / math.sqrt(_power(wide, offset)))),
        math.floor(STEPS_PER_OCTAVE * math.log2(WORD_MAX / max(high - offset, offset - low))),
    )
    counts, energy = to_words(wide, offset, 2.0 ** (gain / STEPS_PER_OCTAVE))
    return counts, Scaling(offset, gain, float(np.float32(energy)))
