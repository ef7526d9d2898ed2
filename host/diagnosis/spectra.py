"""The spectra that a vibration analyst reads: Welch's, the envelope's and the kurtogram.

Frequencies are fractions of the sample rate. Only numpy's FFT is used, because `encode` runs this
code, and importing scipy.signal takes longer than encoding a minute of data.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vibzip.model.jit.native import entry, long_summing

POINTS = 4096
"""Of a Welch segment, for lines, bands and envelopes."""
KAISER_BETA = 12
KURTOGRAM_BANDS = 2, 4, 8, 16, 32
_BUTTERWORTH_ORDER = 4
_RINGING = 128
"""Samples in which the band-pass filters' response falls by more than 140 dB."""
_RECORDING_TAPER, _BAND_TAPER, _LEFT_OUT = 0.04, 0.25, 0.04
_FEWEST_BINS = 8
"""A kurtogram band with fewer has no meaningful kurtosis."""


def spectrum(signals: np.ndarray, points: int = POINTS) -> tuple[np.ndarray, np.ndarray]:
    """Welch's spectrum along the last axis, with a Hann window and half overlap.

    Returns the frequencies and the powers. White noise has its variance in every bin.
    """
    points = min(points, signals.shape[-1])
    return _welch(signals, _hann(points), max(points // 2, 1))


def fine_spectrum(signals: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """Welch's spectrum with a Kaiser window, whose low leakage shows a floor beside a line."""
    points = min(points, signals.shape[-1])
    return _welch(signals, _kaiser(points), max(points // 4, 1))


def _welch(signals: np.ndarray, window: np.ndarray, hop: int) -> tuple[np.ndarray, np.ndarray]:
    rows = np.ascontiguousarray(signals, np.float64).reshape(-1, signals.shape[-1])
    powers = np.array([_mean_power(np.fft.rfft(_windowed(row, window, hop))) for row in rows])
    # A dot product would wake BLAS's threads, which then spin on the cores that ours need.
    energy = np.square(window).sum()
    return np.fft.rfftfreq(len(window)), powers.reshape(*signals.shape[:-1], -1) / energy


@long_summing
def _windowed(signal: np.ndarray, window: np.ndarray, hop: int) -> np.ndarray:
    """The overlapping segments as rows, each less its mean and multiplied by the window."""
    rows = np.empty(((len(signal) - len(window)) // hop + 1, len(window)))
    for row in range(len(rows)):
        part, total = signal[row * hop :], 0.0
        for index in range(len(window)):
            total += part[index]
        mean = total / len(window)
        for index in range(len(window)):
            rows[row, index] = (part[index] - mean) * window[index]
    return rows


@entry
def _mean_power(bins: np.ndarray) -> np.ndarray:
    powers, weight = np.zeros(bins.shape[1]), 1 / len(bins)
    for row in range(len(bins)):
        for index in range(len(powers)):
            value = bins[row, index]
            powers[index] += weight * (value.real * value.real + value.imag * value.imag)
    return powers


def envelopes(signal: np.ndarray, bands: tuple[tuple[float, float], ...]) -> np.ndarray:
    """For each band, the magnitude of the analytic signal after a zero-phase band-pass filter.

    The filter is a fourth-order Butterworth, run forwards and backwards. Like scipy's
    `sosfiltfilt`, this continues the signal past each end by its point reflection.
    """
    size = _fast_length(len(signal) + 2 * _RINGING)
    margins = _RINGING, size - len(signal) - _RINGING
    padded = np.pad(signal, margins, "reflect", reflect_type="odd")
    # The transform is circular, so both ends must come down to zero.
    fade = _hann(_RINGING)[: _RINGING // 2]
    padded[: len(fade)] *= fade
    padded[: -len(fade) - 1 : -1] *= fade
    bins = np.fft.rfft(padded)
    analytic: np.ndarray = np.zeros((len(bands), size), np.complex64)
    for row, band in zip(analytic, bands, strict=True):
        np.multiply(bins, _band_pass(size, band), out=row[: len(bins)], casting="same_kind")
    return np.abs(np.fft.ifft(analytic, out=analytic)[:, _RINGING : _RINGING + len(signal)])


@lru_cache(maxsize=4)
def _band_pass(size: int, band: tuple[float, float]) -> np.ndarray:
    """Twice the filter's power response. The factor 2 makes the analytic signal."""
    low, high = np.tan(np.pi * np.array(band))
    warped = np.tan(np.pi * np.fft.rfftfreq(size).clip(1e-9, 0.5 - 1e-9))
    detuning = (warped * warped - low * high) / (warped * (high - low))
    return 2 / (1 + (detuning * detuning) ** _BUTTERWORTH_ORDER)


def kurtogram(signal: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each count of equal bands: every band's power, and its spectral kurtosis.

    That is K = E|z|⁴ / (E|z|²)² − 2 of the band's analytic signal z, which is 0 for noise.
    """
    # Padding it to a faster length would change K where a short signal dies away.
    bins = np.fft.rfft(signal * _tukey(len(signal), _RECORDING_TAPER)).astype(np.complex64)
    for count in KURTOGRAM_BANDS:
        if (width := len(signal) // 2 // count) < _FEWEST_BINS:
            return
        # |z|⁴ has twice the bandwidth of z, so two samples for each bin give its true mean.
        size = _fast_length(2 * width)
        bands: np.ndarray = np.zeros((count, size), np.complex64)
        taper = _tukey(width, _BAND_TAPER).astype(np.float32)
        np.multiply(bins[: count * width].reshape(count, -1), taper, out=bands[:, :width])
        first, stop = round(_LEFT_OUT * size), round((1 - _LEFT_OUT) * size)
        second, fourth = _moments(np.fft.ifft(bands, out=bands), first, stop)
        yield second, fourth / np.maximum(second * second, np.finfo(float).tiny) - 2


@long_summing
def _moments(rows: np.ndarray, first: int, stop: int) -> np.ndarray:
    """E|z|² and E|z|⁴ of each row, from sample `first` up to `stop`."""
    moments = np.empty((2, len(rows)))
    for row in range(len(rows)):
        part, second, fourth = rows[row, first:stop], 0.0, 0.0
        for index in range(len(part)):
            real, imaginary = np.float64(part[index].real), np.float64(part[index].imag)
            power = real * real + imaginary * imaginary
            second, fourth = second + power, fourth + power * power
        moments[0, row], moments[1, row] = second / len(part), fourth / len(part)
    return moments


def running_median(values: np.ndarray, width: int) -> np.ndarray:
    """The median of the odd `width` values about each one. The ends are mirrored."""
    windows = sliding_window_view(np.pad(values, width // 2, "symmetric"), width)
    return np.sort(windows, axis=1)[:, width // 2]


def within(hertz: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (hertz >= limits[0]) & (hertz <= limits[1])


def _fast_length(least: int) -> int:
    """A length that the FFT is quick on."""
    factors = 1, 3, 5, 9, 15, 25, 27, 45, 75, 81, 125, 135
    return min(odd << max((-(-least // odd) - 1).bit_length(), 6) for odd in factors)


@lru_cache(maxsize=4)
def _hann(points: int) -> np.ndarray:
    return np.hanning(points + 1)[:-1] if points > 1 else np.ones(1)


@lru_cache(maxsize=4)
def _kaiser(points: int) -> np.ndarray:
    return np.kaiser(points + 1, KAISER_BETA)[:-1]


def _tukey(points: int, share: float) -> np.ndarray:
    """Flat, with cosine tapers that together take `share` of the length."""
    window, taper = np.ones(points), share * (points - 1) / 2
    if count := int(np.ceil(taper)):
        window[:count] = window[: -count - 1 : -1] = (
            np.sin(np.arange(count) * np.pi / 2 / taper) ** 2
        )
    return window
