"""The diagnostic checks: each compares one measure of a decoded signal with the original's.

A low PRD does not show that the diagnosis is kept. It is blind to the quiet bands, where velocity,
displacement and new faults are found. No check depends on the signal's offset or unit.
"""

import threading
from collections import ChainMap
from collections.abc import Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from vibzip.host.diagnosis import spectra
from vibzip.model.codecs.interface import FULL_SCOPE, Scope

ENVELOPE_BANDS = ((0.05, 0.2), (0.2, 0.4))
"""As fractions of the rate."""
ENVELOPE_LABELS = {band: f"{band[0]:g}–{band[1]:g}" for band in ENVELOPE_BANDS}
VELOCITY_HZ = 10, 1000
FINE_SECONDS = 4
"""The window's length for velocity, displacement and the noise floor."""
LIMITS: dict[str, tuple[float, str]] = {
    "Velocity RMS": (3, "%"),
    "Velocity RMS from 2 Hz": (3, "%"),
    "Displacement RMS": (5, "%"),
    "Acceleration RMS": (2, "%"),
    "Kurtosis": (5, "%"),
    "Crest factor": (10, "%"),
    "Band power": (1, "dB"),
    "Spectral lines": (1.5, "dB"),
    "Noise floor": (2, "dB"),
    **{f"Envelope peaks, {label}": (1, "dB") for label in ENVELOPE_LABELS.values()},
    **{f"Invented fault, {label}": (6, "dB") for label in ENVELOPE_LABELS.values()},
    "Invented impacts": (0.5, ""),
    "Kurtogram": (25, "%"),
    "Constant": (0, ""),
}
"""Every check by its name, with its limit and unit. That of invented impacts grows by |K| / 4."""
_EVERY_LIMIT = ChainMap(LIMITS, {"SNR": (1.0, "dB")})
"""With that of the check that only `--snr` asks for."""
INTEGRALS = {
    "Velocity RMS": (VELOCITY_HZ, 1),
    "Velocity RMS from 2 Hz": ((2, 1000), 1),
    "Displacement RMS": ((2, 1000), 2),
}
"""The band in hertz, and how often the acceleration is integrated."""

_BANDS, _FLOOR_BANDS = 16, 64
_SNR_BANDS, _SNR_BAND_SAMPLES = 256, 1024
"""A short signal has fewer bands, so that chance moves none by more than about 0.3 dB."""
_LINE_RATIO, _LINE_MEDIAN_BINS = 10, 65
_ENVELOPE_PEAKS, _ENVELOPE_RANGE, _ENVELOPE_MEDIAN_BINS = 5, 100, 31
_FIRST_FINE_BIN = 4
"""Lower bins lie in the main lobe of the Kaiser window, and so hold drift."""
_NOTHING = 10 ** (-120 / 10)
"""Of the signal's power. Rounding to 24 bits would upset a measure of less, so that is nothing."""
_LARGE, _ONE_AT_A_TIME = 1 << 18, threading.Lock()
"""Measuring so many samples can take 100 MB, so two threads never do it at once."""
_TINY = 1e-30
"""Keeps ratios finite where the decoder erased everything."""


class Check(NamedTuple):
    """One measure's worst case, decoded against original: negative where something was lost."""

    name: str
    deviation: float
    limit: float
    unit: str
    hertz: float | None = None
    """Where in a spectrum the worst case lies."""

    @property
    def passed(self) -> bool:
        return abs(self.deviation) <= self.limit

    @property
    def share(self) -> float:
        """How much of its limit the deviation uses."""
        return abs(self.deviation) / max(self.limit, _TINY)


class Deviations(NamedTuple):
    """Every case of one check: each band or line that it applies to."""

    name: str
    values: np.ndarray
    limits: np.ndarray
    bands: np.ndarray | None = None
    """For each case, the lowest and highest frequency of the signal that it depends on, as
    fractions of the rate. None if it depends on the whole signal."""
    hertz: np.ndarray | None = None

    @property
    def shares(self) -> np.ndarray:
        """How much of its limit each case uses. Above 1 it fails."""
        return np.nan_to_num(np.abs(self.values) / np.maximum(self.limits, _TINY), nan=np.inf)

    def worst(self) -> Check:
        index, unit = self.shares.argmax(), _EVERY_LIMIT[self.name][1]
        hertz = None if self.hertz is None else float(self.hertz[index])
        return Check(self.name, float(self.values[index]), float(self.limits[index]), unit, hertz)


def compare(
    original: np.ndarray, decoded: np.ndarray, rate: float, scope: Scope = FULL_SCOPE
) -> list[Check]:
    """The worst case of each check that applies to one channel."""
    if np.ndim(original) != 1 or np.shape(original) != np.shape(decoded) or not len(original):
        raise ValueError("expected one channel, of the same length before and after")
    return [each.worst() for each in Reference(original, rate, scope).deviations(decoded)]


def envelope_hertz(rate: float) -> tuple[float, float]:
    """The part of an envelope spectrum where bearing faults are looked for."""
    return 5, max(500, rate / 100)


class _Measures:
    """All that the checks read of a signal, about its mean."""

    def __init__(self, signal: np.ndarray, scale: float, rate: float) -> None:
        with _ONE_AT_A_TIME if len(signal) > _LARGE else nullcontext():
            self._measure(signal, scale, rate)

    def _measure(self, signal: np.ndarray, scale: float, rate: float) -> None:
        signal = (signal - signal.mean()) * scale
        squares = signal * signal
        self.power = max(float(squares.mean()), _TINY)
        self.kurtosis = float(np.mean(squares * squares)) / self.power**2
        self.crest = float(np.sqrt(squares.max() / self.power))
        self.frequencies, self.spectrum = spectra.spectrum(signal)
        points = max(round(FINE_SECONDS * rate), 1)
        self.fine_frequencies, self.fine_spectrum = spectra.fine_spectrum(signal, points)
        self.envelopes = spectra.spectrum(spectra.envelopes(signal, ENVELOPE_BANDS))[1]
        self.kurtogram = list(spectra.kurtogram(signal))


class Reference:
    """One channel of an original, measured once so that several decodings can be compared to it.

    With an `snr`, one more check asks that the error lie so many dB under the spectrum.
    """

    def __init__(
        self, original: np.ndarray, rate: float, scope: Scope = FULL_SCOPE, snr: float | None = None
    ) -> None:
        self._original = original = np.asarray(original, np.float64)
        self._rate, self._scope, self._snr, self._first = rate, scope, snr, original[0]
        # Scaled to a span of 1, so that no fourth power overflows or vanishes.
        span = float(np.ptp(original))
        self._scale = 1 / span if span > np.finfo(float).tiny else 0.0
        if self._scale:
            self._before = before = _Measures(original - self._first, self._scale, rate)
            medians = spectra.running_median(before.spectrum, _LINE_MEDIAN_BINS)
            lines = (before.spectrum > _LINE_RATIO * medians) & self._in_range(before.spectrum)
            self._lines = np.flatnonzero(lines[1:]) + 1

    def deviations(self, decoded: np.ndarray) -> list[Deviations]:
        """Those of every check that applies."""
        shifted = np.asarray(decoded, np.float64) - self._first
        if not self._scale:
            return [_cases("Constant", shifted[np.abs(shifted).argmax()])]
        after = _Measures(shifted, self._scale, self._rate)
        found = [
            *self._integrals(after),
            *self._levels(after),
            *self._spectrum(after),
            self._floor(after),
            *self._envelopes(after),
            *self._kurtogram(after),
        ]
        if self._snr:
            found.append(self._shortfall(decoded - self._original, self._snr))
        return [each for each in found if len(each.values)]

    def _in_range(self, powers: np.ndarray) -> np.ndarray:
        return powers > powers.max(initial=0) * 10 ** (-self._scope.depth_db / 10)

    def _levels(self, after: _Measures) -> Iterator[Deviations]:
        before = self._before
        yield _cases("Acceleration RMS", _percent((after.power / before.power) ** 0.5))
        yield _cases("Kurtosis", _percent(after.kurtosis / before.kurtosis))
        yield _cases("Crest factor", _percent(after.crest / before.crest))

    def _integrals(self, after: _Measures) -> Iterator[Deviations]:
        before = self._before
        frequencies = before.fine_frequencies[_FIRST_FINE_BIN:]
        for name, (band, order) in INTEGRALS.items():
            inside = spectra.within(frequencies * self._rate, band)
            weights = frequencies[inside] ** (-2.0 * order)
            old, new = (
                x.fine_spectrum[_FIRST_FINE_BIN:][inside] * weights for x in (before, after)
            )
            in_scope = band[0] >= self._scope.lowest_hertz
            if in_scope and old.sum() > _NOTHING * before.power * weights.sum():
                # Nearly all of the change comes from below this frequency.
                change = np.cumsum(np.abs(new - old))
                top = frequencies[inside][min(change.searchsorted(0.9 * change[-1]), len(old) - 1)]
                yield _cases(name, _percent((new.sum() / old.sum()) ** 0.5), np.array([[0, top]]))

    def _spectrum(self, after: _Measures) -> Iterator[Deviations]:
        before, frequencies = self._before, self._before.frequencies
        edges = np.linspace(0, 0.5, _BANDS + 1)
        yield self._bands("Band power", frequencies, before.spectrum, after.spectrum, 1, [edges])
        lines = self._lines
        change = _decibels(after.spectrum[lines] / before.spectrum[lines])
        places = frequencies[lines]
        yield _cases("Spectral lines", change, np.c_[places, places], places * self._rate)

    def _floor(self, after: _Measures) -> Deviations:
        frequencies, rate = self._before.fine_frequencies, self._rate
        octaves = 2.0 ** np.arange(max(np.ceil(np.log2(rate / 2)), 0) + 1) / rate
        first = max(int(frequencies.searchsorted(self._scope.lowest_hertz / rate)), _FIRST_FINE_BIN)
        powers = self._before.fine_spectrum, after.fine_spectrum
        splits = [octaves.clip(max=0.5), np.linspace(0, 0.5, _FLOOR_BANDS + 1)]
        return self._bands("Noise floor", frequencies, *powers, first, splits)

    def _shortfall(self, error: np.ndarray, snr: float) -> Deviations:
        count = min(max(len(error) // _SNR_BAND_SAMPLES, 1), _SNR_BANDS)
        frequencies, powers = spectra.spectrum(error * self._scale)
        edges = np.linspace(0, 0.5, count + 1)
        noise = self._bands("SNR", frequencies, self._before.spectrum, powers, 1, [edges])
        return noise._replace(values=(noise.values + snr).clip(0))

    def _bands(
        self,
        name: str,
        frequencies: np.ndarray,
        before: np.ndarray,
        after: np.ndarray,
        first: int,
        splits: list[np.ndarray],
    ) -> Deviations:
        """Compare the power, from bin `first` on, in the bands between each split's edges."""
        changes, bands = [], []
        for edges in splits:
            places = frequencies.searchsorted(edges).clip(min=first)
            places[-1] = max(len(frequencies), first)
            filled = np.diff(places) > 0
            old, new = (np.add.reduceat(powers, places[:-1][filled]) for powers in (before, after))
            kept = self._in_range(old) & (old > _NOTHING * self._before.power)
            changes.append(_decibels(new[kept] / old[kept]))
            bands.append(np.c_[edges[:-1], edges[1:]][filled][kept])
        every = np.concatenate(bands)
        return _cases(name, np.concatenate(changes), every, every.mean(axis=1) * self._rate)

    def _envelopes(self, after: _Measures) -> Iterator[Deviations]:
        before, hertz = self._before, self._before.frequencies * self._rate
        inside = np.flatnonzero(spectra.within(hertz, envelope_hertz(self._rate)))
        for (band, label), old, new in zip(
            ENVELOPE_LABELS.items(), before.envelopes, after.envelopes, strict=True
        ):
            # A pure tone has a flat envelope, whose spectrum holds nothing but rounding.
            if old[inside].max(initial=0) <= _NOTHING * before.power:
                continue
            peaks = inside[np.argsort(old[inside])[-_ENVELOPE_PEAKS:]]
            peaks = peaks[old[peaks] * _ENVELOPE_RANGE >= old[peaks[-1]]]
            change = _decibels(new[peaks] / old[peaks])
            yield _cases(f"Envelope peaks, {label}", change, np.array([band]), hertz[peaks])
            near = new[: inside[-1] + _ENVELOPE_MEDIAN_BINS]
            medians = spectra.running_median(near, _ENVELOPE_MEDIAN_BINS)[inside]
            level = np.maximum(old[inside], medians).clip(min=_NOTHING * before.power)
            rise = _decibels(new[inside] / level)
            yield _cases(f"Invented fault, {label}", rise.clip(0), np.array([band]), hertz[inside])

    def _kurtogram(self, after: _Measures) -> Iterator[Deviations]:
        cases = []
        for (powers, old), (_, new) in zip(self._before.kurtogram, after.kurtogram, strict=True):
            edges = np.linspace(0, 0.5, len(old) + 1)
            cases.append(np.c_[old, new, edges[:-1], edges[1:]][self._in_range(powers)])
        if not sum(map(len, cases)):
            return
        every = np.concatenate(cases)
        old, new, bands = every[:, 0], every[:, 1], every[:, 2:]
        hertz = bands.mean(axis=1) * self._rate
        rises = _cases("Invented impacts", (new - old).clip(0), bands, hertz)
        yield rises._replace(limits=rises.limits + np.abs(old) / 4)
        if old.max() > 1:
            top = [(new if new.max() > old.max() else old).argmax()]
            yield _cases("Kurtogram", _percent(new.max() / old.max()), bands[top], hertz[top])


def _cases(
    name: str,
    values: np.ndarray | float,
    bands: np.ndarray | None = None,
    hertz: np.ndarray | None = None,
) -> Deviations:
    values = np.atleast_1d(values)
    bands = None if bands is None else np.broadcast_to(bands, (len(values), 2))
    limits = np.full(len(values), float(_EVERY_LIMIT[name][0]))
    return Deviations(name, values, limits, bands, hertz)


def _percent(ratio: float) -> float:
    return 100 * (ratio - 1)


def _decibels(ratios: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(ratios, _TINY))
