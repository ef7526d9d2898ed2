"""A tuned model at one sample rate and quality: all that a node holds of it."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.codecs.lapped.config import check_prd
from vibzip.model.dsp.dct4 import MOST_BITS
from vibzip.model.errors import InputError
from vibzip.model.format1 import wire
from vibzip.model.format1.layout import (
    EQUAL_BANDS_BITS,
    MOST_BANDS,
    SHORTEST_BITS,
    SMALLEST_BUDGET,
    STATISTICS_BYTES,
)
from vibzip.model.format1.models import Folded, Tuned
from vibzip.model.stream import segments
from vibzip.model.stream.geometry import Geometry
from vibzip.model.stream.packets import OVERHEAD_BYTES
from vibzip.model.stream.parameters import ROWS, Parameters, Table, sum_tables
from vibzip.model.tuned.firmware.diagnostic_steps import PART_BITS
from vibzip.model.tuned.firmware.words import SETTINGS, Word
from vibzip.model.tuned.frames import OCTAVE

FRAME_BITS = 10
"""A frame is this long, or an eighth of a second if that is shorter, but at least a block."""
_SLOWEST_HZ, _FASTEST_HZ = 10, 1000
_GUARD_BINS = 2
"""The reach of the window's main lobe."""
_DRIFT_HZ = 40
_CAUTION = {64: 640, 128: 290, 256: 150, 512: 60}
"""By block, as logarithms: what keeps the same margin on weak lines as 1,024 points have."""
_LONG_ENOUGH = 40_960
_MOST_FINENESS = 32
_LARGEST_BUDGET = (1 << 15) - 1
_LONGEST_NOTE = 12
_CLOSING_BYTES = _LONGEST_NOTE + 4 + STATISTICS_BYTES + wire.TRAILER_BYTES


@dataclass(frozen=True)
class Cap:
    """A limit on the bits of any second of the stream, and what else has to fit under it."""

    bitrate: float
    channels: int
    payload_size: int
    description_bytes: int

    def budget(self, rate: float, frame: int) -> int:
        """The bytes that each channel may make of each frame."""
        # A second may hold the ends of two whole segments and of a short last one, and both the
        # stream's last description and the one before.
        closings = math.ceil(rate / segments.segment_length(rate, frame)) + 1
        fixed = closings * self.channels * (_CLOSING_BYTES + OVERHEAD_BYTES)
        fixed += 2 * (self.description_bytes + wire.TRAILER_BYTES + OVERHEAD_BYTES)
        budgets = math.ceil(rate / frame) * self.channels + 0.5
        swell = 8 * (1 + OVERHEAD_BYTES / self.payload_size)
        if not isinstance(self.bitrate, Real) or not 0 < self.bitrate < math.inf:
            raise InputError("--bitrate must be a number of bits a second, above zero")
        budget = int((self.bitrate / swell - fixed) // budgets)
        if budget < SMALLEST_BUDGET:
            least = math.ceil(swell * (fixed + budgets * SMALLEST_BUDGET))
            raise InputError(
                f"--bitrate {self.bitrate:g} leaves no room beside the headers: "
                f"this recording needs at least {least} bits a second"
            )
        return min(budget, _LARGEST_BUDGET)


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup(Model):
    model: Tuned
    rate: float
    prd: float | None = None
    """None keeps the diagnosis."""
    cap: Cap | None = None
    length: int | None = None
    """Of the recording, if it has an end."""

    def __post_init__(self) -> None:
        check_prd(self.prd)
        self.settings()

    @property
    def geometry(self) -> Geometry:
        return self.model.geometry

    @property
    def frame(self) -> int:
        eighth = 1 << _bits(self.rate / 8)
        return max(min(eighth, 1 << FRAME_BITS), 1 << SHORTEST_BITS, self.geometry.block)

    @property
    def tuning(self) -> int:
        return self.model.tuning(self.prd)

    @property
    def budget(self) -> int:
        """The bytes that each channel may make of each frame, or 0 for no cap."""
        return self.cap.budget(self.rate, self.frame) if self.cap else 0

    def parameters(self) -> Parameters:
        model, tuning = self.model, self.tuning
        tables: Parameters = {Table.SETTINGS: self.settings(), Table.ODDS: model.tables[tuning]}
        for page, first in enumerate(range(0, self.geometry.block, ROWS)):
            tables[Table.PRIOR + page] = model.priors[tuning, first : first + ROWS]
        if isinstance(model, Folded):
            tables |= sum_tables(model.biases, model.shift)
            tables[Table.WEIGHTS] = model.weights.T.ravel()
        return tables

    def settings(self) -> np.ndarray:
        """The controller's first words. Only exact arithmetic goes into them."""
        block, frame, rate = self.geometry.block, self.frame, Fraction(self.rate)
        bin_hz = rate / 2 / block
        low_bins = min(math.floor(_SLOWEST_HZ / bin_hz) + _GUARD_BINS, block // 16)
        ratio = None if self.prd is None else (Fraction(self.prd) / 100) ** 2
        drift_alone = low_bins * bin_hz < _DRIFT_HZ
        piece_bits = min(max(_bits(rate / 2 / _SLOWEST_HZ), _bits(frame) - 3), _bits(frame) - 1)
        values = {
            Word.BLOCK_BITS: _bits(block),
            Word.FRAME_BITS: _bits(frame),
            Word.BLOCK: block,
            Word.FRAME: frame,
            Word.SPREAD: _bits(frame // block),
            Word.NARROWEST: block if ratio else 1,
            Word.WIDEST: block if ratio else block >> EQUAL_BANDS_BITS,
            Word.BANDS: 0 if ratio else _bits(block) + MOST_BANDS - MOST_BITS,
            Word.FEWEST: max((block << PART_BITS) // frame, 1),
            Word.HEADER: _bits(frame) | self.tuning << 4,
            Word.HABITS: self.model.habits[self.tuning],
            Word.PRD: _log(ratio) if ratio else 0,
            Word.BUDGET: self.budget,
            Word.MEMORY: min(max(_bits(rate / frame * 2 / 5), 1), 4),
            Word.ARITHMETIC_NOISE: round(16 * self.model.arithmetic_noise),
            Word.FINENESS: _short_fineness(self.length),
            Word.CAUTION: _CAUTION.get(block, 0),
            Word.LOW_BINS: low_bins,
            Word.PIECE_BITS: _bits(frame) if drift_alone else piece_bits,
            Word.TEN_HERTZ: max(min(_log(_SLOWEST_HZ / bin_hz), 0), -12 * OCTAVE),
            Word.KILOHERTZ_BIN: min(max(math.floor(_FASTEST_HZ / bin_hz), 2 * low_bins - 2), block),
        }
        return np.array([values[Word(index)] for index in range(SETTINGS)], np.int16)


def _short_fineness(length: int | None) -> int:
    """A short recording's spectra are averaged over few windows, and so bear less noise."""
    if not length or length >= _LONG_ENOUGH:
        return 0
    return min(_log(Fraction(_LONG_ENOUGH, length)) // 30, _MOST_FINENESS)


def region_bits(geometry: Geometry) -> int:
    """Of the longest frame that a bitstream of this geometry must hold."""
    return max(_bits(geometry.block), FRAME_BITS)


def _bits(value: float | Fraction) -> int:
    return max(int(value), 1).bit_length() - 1


def _log(value: Fraction) -> int:
    """Rounded down, and in whole numbers, so that it is the same on every machine."""
    scaled = max(int(value * (1 << 40)), 1)
    return int((scaled**OCTAVE).bit_length()) - 1 - 40 * OCTAVE
