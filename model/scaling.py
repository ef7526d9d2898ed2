"""Between a recording's own units and the 16-bit counts that the gateware takes."""

import math
import struct
from typing import NamedTuple

import numpy as np

from vibzip.model.aedcst import BLOCK, WORD_MAX
from vibzip.model.errors import InputError

TRAINING_RMS_BITS = 10
"""Training data gets an RMS of 512 to 1023 counts, which leaves room for a crest factor of 32."""
LARGEST_VALUE = 1e100
"""Beyond this, and below its inverse, sums of squares would leave float64's range."""
_LOUDEST_BLOCK = 4
"""How far above a segment's level one block may be. Beyond it, tanh would flatten an impact."""
_SILENCE = 30_000
"""An exponent so large that whatever the decoder adds to a constant segment becomes exactly 0."""
_FORMAT = struct.Struct("<dh")


class Scaling(NamedTuple):
    """counts = (value - offset) · 2^exponent, for one channel of one segment."""

    offset: float
    exponent: int

    def to_bytes(self) -> bytes:
        return _FORMAT.pack(*self)

    @classmethod
    def split(cls, content: bytes) -> "tuple[Scaling, bytes]":
        """The scaling at the start of `content`, and the rest."""
        if len(content) < _FORMAT.size:
            raise InputError("a segment is too short for its offset and gain")
        return cls(*_FORMAT.unpack_from(content)), content[_FORMAT.size :]

    def restore(self, counts: np.ndarray) -> np.ndarray:
        # Bounded so that no exponent, whatever wrote it, can overflow.
        gain = math.ldexp(1.0, min(-self.exponent, 512))
        values = np.multiply(counts, gain, dtype=np.float64)
        values += self.offset
        return values


class _Centred(NamedTuple):
    values: np.ndarray
    offset: float
    level: float
    peak: float


def _centre(values: np.ndarray) -> _Centred:
    centred = values.astype(np.float64)
    low, high = float(centred.min()), float(centred.max())
    if max(high, -low) > LARGEST_VALUE:
        raise InputError(f"the recording holds values beyond ±{LARGEST_VALUE:g}; rescale it")
    # The mean of equal values need not round to that value, and a constant should come back exact.
    constant = high - low < 1 / LARGEST_VALUE
    offset = low if constant else float(centred.mean())
    centred -= offset
    whole = centred[: len(centred) // BLOCK * BLOCK].reshape(-1, BLOCK)
    rest = centred[whole.size :]
    energies = np.append(np.vecdot(whole, whole), rest @ rest)
    power = max(energies.sum() / len(centred), energies.max() / BLOCK / _LOUDEST_BLOCK**2)
    level = 0.0 if constant else math.sqrt(power)
    return _Centred(centred, offset, level, max(high - offset, offset - low))


def spread(values: np.ndarray) -> float:
    """The RMS about the mean, or more if one block holds most of it. Exactly 0 for a constant."""
    return _centre(values).level


def to_counts(values: np.ndarray, training_rms: float) -> tuple[np.ndarray, Scaling]:
    """Centre one channel of one segment and scale it for a model trained at that level.

    The model keeps the gain of its training while the level stays within 3 dB of the training's.
    Beyond that the gain follows in octaves, since a network met at the wrong level erases a quiet
    signal and bends a loud one. It also gives way to any peak, so nothing is ever clipped.
    """
    centred, offset, level, peak = _centre(values)
    if not level:
        return np.zeros(len(values), np.int16), Scaling(offset, _SILENCE)
    exponent = TRAINING_RMS_BITS - math.frexp(training_rms)[1]
    exponent -= round(math.log2(level / training_rms))
    while math.ldexp(peak, exponent) > WORD_MAX:
        exponent -= 1
    centred *= math.ldexp(1.0, exponent)
    return np.rint(centred, out=centred).astype(np.int16), Scaling(offset, exponent)
