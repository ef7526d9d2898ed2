"""All that is measured of one channel, in one pass over its blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vibzip.host.container.info import Info, SegmentInfo, intact
from vibzip.host.diagnosis import checks as diagnosis
from vibzip.host.diagnosis import sampling, spectra
from vibzip.host.diagnosis.checks import Check
from vibzip.host.report.levels import Moments, Velocity
from vibzip.host.report.timeline import Outline, Spectrogram, Trends
from vibzip.model.codecs.interface import Scope
from vibzip.model.metrics import Distortion

_CLOSE_UP = 320


@dataclass
class Average:
    """Of spectra with the same bins."""

    hertz: np.ndarray = field(default_factory=lambda: np.zeros(0))
    _sum: np.ndarray | float = 0.0
    _weight: int = 0

    def add(self, hertz: np.ndarray, powers: np.ndarray, weight: int) -> None:
        self.hertz, self._sum = hertz, self._sum + weight * powers
        self._weight += weight

    @property
    def powers(self) -> np.ndarray:
        return np.asarray(self._sum) / self._weight


Spectrum = tuple[np.ndarray, np.ndarray]
"""The bins in hertz, and a row of powers for each signal."""


class Examination(NamedTuple):
    """Of one stretch. A single sample has no spectra."""

    length: int
    checks: list[Check]
    spectra: list[Spectrum]
    """The density, the velocity, and then each envelope."""


class Survey:
    def __init__(
        self,
        info: Info,
        channel: int,
        blocks: Sequence[range],
        segments: Sequence[SegmentInfo],
        compared: bool,
        scope: Scope,
    ) -> None:
        """`channel` is counted from 0."""
        self.info, self.compared, self.scope, rows = info, compared, scope, 1 + compared
        self.channel, self.name, self.unit = channel, info.names[channel], info.units[channel]
        self.gaps = [span for span in info.gaps if span.channel == channel + 1]
        self.shared_gaps = 0
        """Samples that the original lacks too."""
        self.limited = [span for span in info.limited if span.channel == channel + 1]
        self.segments = [segment for segment in segments if segment.channel == channel + 1]
        self._runs = intact(self.gaps, info.samples)
        worst = max(self.segments, key=lambda each: (each.limited, each.prd or 0), default=None)
        marked = (worst.start + worst.stop) // 2 if worst else -1
        self.stretches = sampling.stretches(self._runs, blocks, info.channels, marked)
        self.velocity = Velocity.of(self.unit)

        # Of every sample.
        self.distortion, self.moments = Distortion(), [Moments() for _ in range(rows)]
        self.outline = Outline(info.samples, rows)
        self.spectrogram = Spectrogram(info.samples, rows)
        self.trends = None if compared else Trends(info.samples, info.rate, self.velocity)
        self.close_up, self.close_up_start, self._highest = np.zeros((rows, 0)), 0, -1.0

        # Of the stretches.
        self.checks: list[Check] = []
        self.density, self.velocities = Average(), Average()
        self.envelopes = {band: Average() for band in diagnosis.ENVELOPE_BANDS}

    def examine(self, block: range, signals: np.ndarray) -> list[Examination]:
        """The stretches in a block. This changes nothing, so any thread may do it."""
        stretches = sampling.overlaps(self.stretches, block)
        return [self._examine(_part(signals, block, stretch)) for stretch in stretches]

    def add(self, block: range, signals: np.ndarray, examined: list[Examination]) -> None:
        """Take in a block, gaps and all."""
        for run in sampling.overlaps(self._runs, block):
            self._scan(run.start, _part(signals, block, run))
        for examination in examined:
            self._note(*examination)

    def _scan(self, start: int, signals: np.ndarray) -> None:
        if self.compared:
            self.distortion.add(signals[0], signals[1])
        for moments, values in zip(self.moments, signals, strict=True):
            moments.add(values)
        for view in (self.outline, self.spectrogram, self.trends):
            if view:
                view.add(start, signals)

        first, mean = signals[0], signals[0].mean()
        top = max(int(first.argmax()), int(first.argmin()), key=lambda at: abs(first[at] - mean))
        if (height := abs(first[top] - mean)) > self._highest:
            at = max(min(top - _CLOSE_UP // 3, len(first) - _CLOSE_UP), 0)
            self.close_up = signals[:, at : at + _CLOSE_UP].copy()
            self.close_up_start, self._highest = start + at, height

    def _examine(self, signals: np.ndarray) -> Examination:
        rate = self.info.rate
        checks = (
            diagnosis.compare(signals[0], signals[1], rate, self.scope) if self.compared else []
        )
        if signals.shape[1] < 2:
            return Examination(signals.shape[1], checks, [])
        fractions, powers = spectra.spectrum(signals)
        found = [(rate * fractions[1:], 2 / rate * powers[:, 1:])]
        found.append(self.velocity.spectrum(signals, rate))
        # Finer than the checks' bins, since fault lines are told apart by a hertz or two.
        points = min(max(1 << int(rate / 2).bit_length(), spectra.POINTS), sampling.STEADY)
        centred = signals - signals.mean(axis=1, keepdims=True)
        # The envelopes are in single precision, which the recording's unit might not fit.
        scale = np.abs(centred).max() or 1.0
        envelopes = [spectra.envelopes(row / scale, diagnosis.ENVELOPE_BANDS) for row in centred]
        fractions, powers = spectra.spectrum(np.stack(envelopes, axis=1), points)
        inside = spectra.within(rate * fractions, diagnosis.envelope_hertz(rate))
        for rows in powers[..., inside]:
            found.append((rate * fractions[inside], 2 * fractions[1] * scale**2 * rows))
        return Examination(signals.shape[1], checks, found)

    def _note(self, length: int, checks: list[Check], found: list[Spectrum]) -> None:
        self.checks += checks
        if not found:
            return
        averages = self.density, self.velocities, *self.envelopes.values()
        for average, spectrum in zip(averages, found, strict=True):
            average.add(*spectrum, length)
        for moments, row in zip(self.moments, found[1][1], strict=True):
            moments.add_velocity(row, length)


def _part(signals: np.ndarray, block: range, span: range) -> np.ndarray:
    return signals[:, span.start - block.start : span.stop - block.start]
