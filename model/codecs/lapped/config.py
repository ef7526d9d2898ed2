"""An encoder's configuration. With the samples, it decides every byte, on any device."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from vibzip.model.codecs.interface import Quality
from vibzip.model.codecs.lapped import analysis, bands, quantiser, rate_control
from vibzip.model.codecs.lapped.bitstream.layout import BLOCKS, EQUAL_BANDS, band_edges
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.codecs.lapped.state import Settings, first_state
from vibzip.model.dsp import mdct
from vibzip.model.dsp.logarithms import from_db
from vibzip.model.errors import InputError

PRDS, SNRS = (0.5, 70.0), (6, 80)
USUAL_FRAME, PRD_FRAME = 1024, 4096
"""Short blocks are gathered into frames of so many samples, which share their steps."""
SAFE_BLOCK = 1024
"""The shortest for which the step rule needs no checks. Shorter ones blur floor and lines."""
_DRIFT_HERTZ = 12
"""Bins wholly below this are drift. A filter for the part above 10 Hz passes little of them."""

_TRELLIS_NOISE_DB, _PLAIN_NOISE_DB = 10 * math.log10(0.26), 10 * math.log10(1 / 3)
"""Each quantiser's error, over a squared step."""
_MEAN_MAGNITUDE_DB = 10 * math.log10(2 / math.pi)
"""Of Gaussian noise, over its RMS."""
_LEAST_OF_FOUR = 0.78
"""The least of four means of n magnitudes falls short of the true mean by this share over √n."""
_CONTRAST_DB = 7.5
_SLOPE_DB = 12
"""The window leaks a band's noise into the next, and more so if bands have few bins."""
_BLUR_DB = 0.75
"""For each halving of a block under SAFE_BLOCK, lines raise the measured floor by about this."""
_SNR_RESERVE_DB = 1
"""The noise of a band varies by this much about what its step was chosen for."""
_SPILL = 0.15
"""Under a PRD, a loud frame's noise may add this share to that of a quieter second beside it."""
_LOW_BANDS, _LOW_BAND_DB = 6, 6
"""Each of the lowest bands is so much finer than the one above. Displacement depends on them."""
_PRICES = {Quality.DEFAULT: 0.15, Quality.PRD: 0.28, Quality.SNR: 0.0}
"""Of a bit, in squared steps. Saving bits shrinks the values. The default's price takes off about
the power that the error adds, and that for a PRD gives the fewest bits."""
_ROUNDINGS = {Quality.DEFAULT: 58, Quality.PRD: 40, Quality.SNR: quantiser.ONE}
"""The same choice for the plain quantiser."""
_PRIOR_CONFIDENCE = 6
_SLOWNESS, _SHORT_BLOCKS_SLOWNESS = 14, 8
"""The history settles at a mean of 11 frames, or of 4 if each holds several blocks."""


class Datapath(NamedTuple):
    """What a device's hardware fixes."""

    word_bits: int
    twiddle_bits: int
    """Their fraction bits, and the window's."""
    longest_frame: int
    trellis: bool
    best_snr: float
    """In dB, on a usual machine. Beyond it, the arithmetic's own noise is in the way."""


HOST = Datapath(word_bits=31, twiddle_bits=30, longest_frame=BLOCKS[-1], trellis=True, best_snr=80)
ECP5 = Datapath(word_bits=24, twiddle_bits=17, longest_frame=1024, trellis=True, best_snr=60)
ICE40 = Datapath(word_bits=20, twiddle_bits=15, longest_frame=1024, trellis=False, best_snr=40)


class Noise(NamedTuple):
    """How much quantisation noise the step rule allows, in dB over each measure of the signal."""

    floor: float
    level: float
    low_envelope: float
    high_envelope: float
    bands: np.ndarray | float = 0.0
    """Added to what the rule gives each band."""
    start: float = 0
    """Added to all of them in the first samples of a recording."""


SAFE_NOISE = Noise(floor=-8, level=-15, low_envelope=-11.5, high_envelope=-11.5)
"""For samples that nobody checks. Noise at r times a band's floor divides its spectral kurtosis by
(1 + r)², and the same holds for the whole signal's kurtosis."""
NODE_NOISE = SAFE_NOISE._replace(start=-10)
"""A node cannot know whether it is taking a snapshot, whose spectra have no averaging to hide the
noise in."""
CHECKED_NOISE = Noise(floor=-6, level=-12.5, low_envelope=-10, high_envelope=-10)
"""Where every sample is checked afterwards. It still lets a fault through that is yet to come."""


def check_prd(prd: float | None) -> None:
    if prd is not None and not (isinstance(prd, Real) and PRDS[0] <= prd <= PRDS[1]):
        raise InputError(
            f"--prd is a percentage from {PRDS[0]:g} to {PRDS[1]:g}, not {prd}; "
            "for no error at all, use --codec raw"
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Config:
    model: Lapped
    rate: float
    block: int
    frame: int
    """A power of two, from the block up to the datapath's longest."""
    datapath: Datapath = HOST
    prd: float | None = None
    snr: float | None = None
    noise: Noise = SAFE_NOISE
    budget: int = 0
    """The bytes that a frame may take, or 0 for no cap."""
    prior: bool = False
    """Whether the contexts start from the model's."""

    @property
    def quality(self) -> Quality:
        return Quality.PRD if self.prd else Quality.SNR if self.snr else Quality.DEFAULT

    @property
    def prices(self) -> np.ndarray:
        return quantiser.costs(_PRICES[self.quality])

    @cached_property
    def tolerances(self) -> np.ndarray:
        """Under a PRD: how much louder a frame may be than the outer 1, 2 … parts of its window."""
        if not self.prd:
            return np.zeros(0, np.int64)
        # The noise of a frame is shaped by its window.
        slope = mdct.window(self.block) ** 2
        weights = np.concatenate([slope, np.ones(self.frame - self.block), slope[::-1]])
        samples = weights.reshape(analysis.PARTS, -1).sum(axis=1).cumsum()[:-1]
        spill = _SPILL * max(self.rate, USUAL_FRAME)
        return np.array([from_db(10 * math.log10(1 + spill / count)) for count in samples])

    @cached_property
    def state(self) -> np.ndarray:
        """The encoder's, at a segment's start. Copy it before changing it."""
        edges = band_edges(self.block)
        # The lowest bands of a short block are wide, and so fewer of them are made finer.
        count = min(self.block.bit_length() - 4, _LOW_BANDS)
        low = _LOW_BAND_DB * (count - np.arange(len(edges) - 1)).clip(0)
        finer = np.array([from_db(decibels) for decibels in low - self.noise.bands])
        return first_state(self._settings(), finer, edges)

    def _settings(self) -> Settings:
        noise, blocks = self.noise, self.frame // self.block
        own = _TRELLIS_NOISE_DB if self.datapath.trellis else _PLAIN_NOISE_DB
        part = max(self.frame // EQUAL_BANDS // bands.PARTS, bands.SMALLEST_PART)
        measured = _MEAN_MAGNITUDE_DB + 20 * math.log10(1 - _LEAST_OF_FOUR / math.sqrt(part))
        floor = min(noise.floor, -self.snr - _SNR_RESERVE_DB) if self.snr else noise.floor
        halvings = max(math.log2(SAFE_BLOCK / self.block), 0)
        return Settings(
            frame=self.frame,
            word_bits=self.datapath.word_bits,
            trellis=self.datapath.trellis,
            rounding=_ROUNDINGS[self.quality],
            over_floor=from_db(floor - _BLUR_DB * halvings - own - measured),
            over_level=from_db(noise.level - own),
            over_low_envelope=from_db(noise.low_envelope - own),
            over_high_envelope=from_db(noise.high_envelope - own),
            start=0 if self.prd else from_db(-noise.start),
            slope=from_db(_SLOPE_DB / (1 + halvings / 2)),
            contrast=0 if self.prd else from_db(_CONTRAST_DB),
            drift_bins=int(min(_DRIFT_HERTZ * 2 * self.block / self.rate, self.block // 4)),
            prd=2 * from_db(20 * math.log10(self.prd / 100)) if self.prd else 0,
            # A tenth of a second's allowance.
            most_credit=round(rate_control.WHOLE * min(max(self.rate / self.frame / 10, 0.1), 8)),
            arithmetic_noise=self.model.arithmetic_noise,
            budget=self.budget,
            confidence=_PRIOR_CONFIDENCE * blocks if self.prior else 1,
            slowness=_SLOWNESS if blocks == 1 else _SHORT_BLOCKS_SLOWNESS,
        )
