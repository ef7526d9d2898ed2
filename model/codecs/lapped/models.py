"""The models of `mdct` and `aedcst`. Each holds what training learns, and its own transform."""

from abc import abstractmethod
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from vibzip.model.bounds import loadable
from vibzip.model.codecs.base import Model, require
from vibzip.model.codecs.interface import FULL_SCOPE, Scope
from vibzip.model.codecs.lapped import learned
from vibzip.model.codecs.lapped.analysis import Frames
from vibzip.model.codecs.lapped.bitstream import contexts
from vibzip.model.codecs.lapped.bitstream.layout import BLOCKS, band_edges
from vibzip.model.codecs.lapped.learned import SIZE
from vibzip.model.codecs.lapped.state import MARGIN, Spectra
from vibzip.model.dsp import mdct
from vibzip.model.dsp.logarithms import NOTHING, OCTAVE, from_db
from vibzip.model.jit.native import entry
from vibzip.model.stream.geometry import Geometry, Transform

PRIOR_LIMIT = 28
"""In quarter octaves, either way."""


def prior_of(magnitudes: np.ndarray) -> np.ndarray:
    """From each bin's usual magnitude, in any unit."""
    edges = band_edges(len(magnitudes))
    widths = np.diff(edges)
    means = np.repeat(np.add.reduceat(magnitudes, edges[:-1]) / widths, widths)
    return np.rint(4 * np.log2(magnitudes / means)).clip(-PRIOR_LIMIT, PRIOR_LIMIT).astype(np.int8)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lapped(Model):
    prior: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))
    """Each bin's usual magnitude over its band's mean, in quarter octaves. Empty if untrained.

    It only sets where the contexts start, so a wrong one costs bits and no quality."""
    block: int = 0
    """What a node uses, since it cannot choose. 0 if untrained."""
    prd: float | None = None
    """The one that it was trained for, which `encode` then holds unless told otherwise."""
    reason: str = ""
    """Why training chose this codec and size."""

    transform: ClassVar[Transform]
    blocks: ClassVar[tuple[int, ...]]
    scope: ClassVar[Scope]
    arithmetic_noise: ClassVar[int]
    """The energy that rounding adds to a coefficient, as a Q8 logarithm of its own unit."""

    @property
    def is_trained(self) -> bool:
        return bool(self.block)

    def __post_init__(self) -> None:
        self._require_arrays(np.int8, prior=(np.size(self.prior),))
        lengths = {len(self.prior), self.block} <= {0, *self.blocks} and type(self.block) is int
        require(lengths, "block has a length that the codec lacks")
        require(np.all(np.abs(self.prior.astype(int)) <= PRIOR_LIMIT), "prior is out of range")
        require(self.prd is None or 0 < self.prd < 100, "PRD is invalid")
        require(isinstance(self.reason, str), "reason is no text")

    @property
    def geometry(self) -> Geometry:
        block = self.block or self.blocks[-1]
        return Geometry(self.transform, block, block)

    def first_history(self, block: int, from_prior: bool) -> np.ndarray:
        """What a segment's contexts start from, with the MARGIN. Copy it before changing it."""
        return _first_history(self if from_prior else None, block)

    @abstractmethod
    def forward(self, frames: Frames, block: int, frame: int, twiddle_bits: int) -> Spectra:
        """The integer transform, from folded blocks to interleaved coefficients."""

    @abstractmethod
    def inverse(self, blocks: np.ndarray, exponents: np.ndarray) -> None:
        """Turn rows of coefficients back into folded blocks, in place, in floats."""


@lru_cache(maxsize=64)
def _first_history(model: Lapped | None, block: int) -> np.ndarray:
    prior = model.prior if model else np.zeros(1, np.int8)
    return np.pad(contexts.first_history(prior, block), (0, MARGIN))


@dataclass(frozen=True, eq=False, kw_only=True)
class Mdct(Lapped):
    transform = Transform.MDCT
    blocks = BLOCKS
    scope = FULL_SCOPE
    arithmetic_noise = NOTHING

    def forward(self, frames: Frames, block: int, frame: int, twiddle_bits: int) -> Spectra:
        coefficients = np.empty(len(frames.words) + MARGIN, np.int32)
        tables = mdct.twiddles(block, twiddle_bits)
        _forward(frames.words, frame, tables, twiddle_bits, coefficients)
        # The butterflies divide by N/2, and the orthonormal transform by its root.
        units = (block.bit_length() - 2) * OCTAVE // 2 - frames.exponents * OCTAVE
        return Spectra(coefficients, units, frames.offsets, 0 * units, frames.contrasts)

    def inverse(self, blocks: np.ndarray, exponents: np.ndarray) -> None:
        _inverse(blocks, mdct.twiddles(blocks.shape[1], None, blocks.dtype.char))


@entry
def _forward(
    words: np.ndarray, frame: int, tables: mdct.Twiddles, bits: int, coefficients: np.ndarray
) -> None:
    block = len(tables.order)
    scratch = np.empty(block, np.int32)
    for start in range(0, len(words), frame):
        blocks = min(frame, len(words) - start) // block
        for number in range(blocks):
            own = words[start + number * block :][:block]
            mdct.dct4(own, coefficients[start + number :], blocks, tables, bits, scratch)


@entry
def _inverse(blocks: np.ndarray, tables: mdct.Twiddles) -> None:
    scratch = np.empty(blocks.shape[1], blocks.dtype)
    for number in range(len(blocks)):
        mdct.dct4(blocks[number], blocks[number], 1, tables, None, scratch)


@dataclass(frozen=True, eq=False, kw_only=True)
class Aedcst(Lapped):
    """The first paper's datapath on folded blocks: an orthogonal matrix, tanh and the DCST."""

    weights: np.ndarray = field(default_factory=lambda: learned.usual_matrix()["weights"])
    shift: int = field(default_factory=lambda: learned.usual_matrix()["shift"])

    transform = Transform.FOLDED
    blocks = (SIZE,)
    scope = Scope(depth_db=50, lowest_hertz=10)
    arithmetic_noise = 2 * from_db(2)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_arrays(np.int16, weights=(SIZE, SIZE))
        require(self.shift in learned.SHIFTS and type(self.shift) is int, "shift is out of range")
        require(np.abs(self.weights.astype(int)).max() <= learned.LARGEST_WEIGHT, "weight is large")
        least, most = loadable.squared_gains(self.weights, self.shift)
        require(least >= Fraction(96, 100) and most <= 2, "matrix is not orthogonal")

    def forward(self, frames: Frames, block: int, frame: int, twiddle_bits: int) -> Spectra:
        coefficients, exponents = learned.forward(frames, frame, self.weights, self.shift)
        padded = np.concatenate([coefficients, np.zeros(MARGIN, np.int32)], dtype=np.int32)
        return Spectra(padded, -exponents * OCTAVE, frames.offsets, exponents, frames.contrasts)

    def inverse(self, blocks: np.ndarray, exponents: np.ndarray) -> None:
        gains = np.exp2(exponents, dtype=np.float32)[:, None]
        words = np.multiply(blocks, gains, dtype=np.float32)
        learned.invert(words, self._inverse)
        np.divide(words, gains, out=blocks)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return learned.inverse_matrix(self.weights, self.shift)
