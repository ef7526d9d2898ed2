"""The first paper's five metrics (Eq. 27 to 31)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vibzip.model.errors import InputError
from vibzip.model.jit.native import summing
from vibzip.model.stream.scaling import as_floats

PAPER_SAMPLE_BITS = 32
"""The paper never says what a raw sample counts for; its figures fit 32 bits."""
_PIECE_VALUES = 1 << 16


def percent_rms(error_energy: float, signal_energy: float) -> float:
    """100·√(error / signal). No error is 0% even of no signal."""
    if signal_energy == 0:
        return math.inf if error_energy else 0.0
    return 100 * math.sqrt(error_energy / signal_energy)


def prdn(original: np.ndarray, decoded: np.ndarray) -> float:
    """Eq. 30, over all elements. This is what vibzip calls PRD: an offset cannot flatter it."""
    original = original.astype(np.float64)
    return percent_rms(np.square(original - decoded).sum(), original.var() * original.size)


@dataclass(frozen=True)
class Metrics:
    """As the paper defines them, so `prd` includes the mean and `cr` is against 32 bits."""

    cr: float
    prd: float
    prdn: float
    rms: float
    """100 times the error's RMS, as a share of `peak`."""
    qs: float


@dataclass
class Distortion:
    """The sums behind the metrics, gathered piece by piece so that memory stays flat."""

    samples: int = 0
    mean: float = 0.0
    variation: float = 0.0
    """The energy about the mean."""
    error: float = 0.0
    peak: float = 0.0

    def add(self, original: np.ndarray, decoded: np.ndarray) -> None:
        """Take in more of one channel."""
        if len(original) != len(decoded):
            raise ValueError(f"{len(decoded)} samples cannot stand for {len(original)}")
        self.merge(Distortion(len(original), *_sums(as_floats(original), as_floats(decoded))))

    def merge(self, other: "Distortion") -> None:
        # Chan's update, which keeps a small vibration exact on top of a large offset.
        share, jump = other.samples / (self.samples + other.samples), other.mean - self.mean
        self.variation += other.variation + jump**2 * self.samples * share
        self.mean += jump * share
        self.samples += other.samples
        self.error += other.error
        self.peak = max(self.peak, other.peak)

    @property
    def rms(self) -> float:
        """Of the original, about its mean."""
        return math.sqrt(self.variation / self.samples)


@summing
def _sums(original: np.ndarray, decoded: np.ndarray) -> tuple[float, float, float, float]:
    """The mean, the variation, the error and the peak."""
    total = variation = error = peak = 0.0
    for index in range(len(original)):
        total += original[index]
    mean = total / len(original)
    for index in range(len(original)):
        variation += (original[index] - mean) ** 2
        error += (original[index] - decoded[index]) ** 2
        peak = max(peak, abs(original[index]))
    return mean, variation, error, peak


def pooled_prdn(channels: list[Distortion]) -> float:
    """Eq. 30 for all channels together, each about its own mean."""
    return percent_rms(sum(c.error for c in channels), sum(c.variation for c in channels))


def summarise(channels: list[Distortion], stored_bytes: int, peak: float | None = None) -> Metrics:
    """The metrics of all channels together, each about its own mean."""
    samples = sum(channel.samples for channel in channels)
    error = sum(channel.error for channel in channels)
    variation = sum(channel.variation for channel in channels)
    offsets = sum(channel.samples * channel.mean**2 for channel in channels)
    peak = peak or max(channel.peak for channel in channels)
    cr = PAPER_SAMPLE_BITS * samples / (8 * stored_bytes)
    prd = percent_rms(error, variation + offsets)
    return Metrics(
        cr=cr,
        prd=prd,
        prdn=pooled_prdn(channels),
        rms=percent_rms(error, samples * peak**2),
        qs=cr / prd if prd else math.inf,
    )


def metrics(
    original: ArrayLike, decoded: ArrayLike, stored_bytes: int, peak: float | None = None
) -> Metrics:
    """The paper's metrics of two arrays of the shape (samples,) or (samples, channels).

    The paper takes RMS after dividing by the training maximum: pass that as `peak`. The default is
    the original's own largest magnitude.
    """
    if np.size(original) != np.size(decoded) or not np.size(original) or stored_bytes <= 0:
        raise InputError("metrics needs two signals of one length, and a size above zero")
    first, second = (np.reshape(x, (np.shape(x)[0], -1)).T for x in (original, decoded))
    if first.shape != second.shape:
        raise InputError(f"the shapes {np.shape(original)} and {np.shape(decoded)} differ")
    channels = [Distortion() for _ in first]
    step = max(_PIECE_VALUES // len(channels), 1)
    for start in range(0, first.shape[1], step):
        for channel, x, y in zip(channels, first, second, strict=True):
            channel.add(x[start : start + step], y[start : start + step])
    return summarise(channels, stored_bytes, peak)
