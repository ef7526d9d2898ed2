"""The plots of one channel."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from vibzip.host.container.info import SegmentInfo, Span
from vibzip.host.report import wording
from vibzip.host.report.drawing import SHADES, draw
from vibzip.host.report.survey import Average, Survey
from vibzip.host.report.timeline import Trends

COLOURS = {
    "original": "#f7b563",
    "decoded": "#0b4f9e",
    "gap": "#f3c4c4",
    "limited": "#8a63c9",
    "clipped": "#c0262d",
}
_ORIGINAL: dict[str, Any] = {"color": COLOURS["original"], "linewidth": 2.0}
_DECODED: dict[str, Any] = {"color": COLOURS["decoded"], "linewidth": 0.8}
_SPECTRUM_DB, _SPECTROGRAM_DB = 100, 70
_MARKS = 1000
"""Places across a plot at which a span can be marked."""
_FEW = 60
"""Up to so many points are marked, as a line of one would not show."""


class Panel(NamedTuple):
    title: str
    image: str


def panels(survey: Survey) -> list[Panel]:
    return list(_Plots(survey).panels()) if survey.stretches else []


class _Plots:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._rate = survey, survey.info.rate
        self._unit = survey.unit or "units"
        name, size = wording.time_unit(survey.info.samples / self._rate)
        self._time, self._tick = f"Time, {name}", 1 / self._rate / size

    def panels(self) -> Iterator[Panel]:
        survey, unit, hertz = self._survey, self._unit, "Frequency, Hz"
        yield Panel("Waveform", draw(self._outline, self._time, unit))
        title = f"Waveform at its highest peak, from {survey.close_up_start / self._rate:,.3f} s"
        yield Panel(title, draw(self._close_up, "Time, ms", unit))
        if survey.trends:
            yield from self._trends(survey.trends)
        # A constant has no spectrum, though rounding would draw one.
        if not any(moments.levels().rms for moments in survey.moments):
            return
        squared = f"{unit}²" if unit.isalpha() else f"({unit})²"
        if len(survey.density.hertz) > 1 and survey.density.powers.any():
            yield Panel("Spectrum", draw(self._density, hertz, f"dB re 1 {squared}/Hz"))
        linear = [("Velocity spectrum", survey.velocities, survey.velocity.unit)]
        for band, average in survey.envelopes.items():
            linear.append((f"Envelope spectrum of {wording.band(band, self._rate)}", average, unit))
        for title, average, label in linear:
            if len(average.hertz) > 1:
                yield Panel(title, draw(partial(_amplitudes, average), hertz, f"{label} RMS"))
        if (survey.spectrogram.powers > 0).any():
            for row, name in enumerate(("original", "decoded")[not survey.compared :]):
                image = draw(partial(self._spectrogram, row), self._time, hertz)
                yield Panel(f"Spectrogram, {name} (dB re 1 {squared}/Hz)", image)

    def _outline(self, axes: Axes) -> None:
        survey, outline = self._survey, self._survey.outline
        times = self._tick * outline.edges
        colours = (COLOURS["original"], COLOURS["decoded"])[not survey.compared :]
        for low, high, colour in zip(outline.low, outline.high, colours, strict=True):
            bounds = np.repeat(times, 2)[1:-1], np.repeat(low, 2), np.repeat(high, 2)
            axes.fill_between(*bounds, color=colour, linewidth=0.5)
        self._mark(axes, survey.limited, "limited", 0, 0.025)
        self._mark(axes, (each for each in survey.segments if each.clipped), "clipped", 0.975, 1)
        self._over_time(axes)

    def _close_up(self, axes: Axes) -> None:
        signals = self._survey.close_up
        _lines(axes, 1000 / self._rate * np.arange(signals.shape[1]), signals)

    def _density(self, axes: Axes) -> None:
        density = self._survey.density
        levels = _decibels(density.powers, _SPECTRUM_DB)
        _lines(axes, density.hertz, levels)
        axes.set_xlim(0, self._rate / 2)

    def _spectrogram(self, row: int, axes: Axes) -> None:
        levels = _decibels(2 / self._rate * self._survey.spectrogram.powers, 2 * _SPECTRUM_DB)
        # One scale for both, from the original.
        bottom, top = np.nanpercentile(levels[0], [1, 99.95])
        bottom = min(max(bottom, top - _SPECTROGRAM_DB), top - 1)
        image = axes.imshow(
            levels[row],
            cmap=colormaps["magma"].resampled(SHADES).with_extremes(bad=COLOURS["gap"]),
            vmin=bottom,
            vmax=top,
            origin="lower",
            aspect="auto",
            interpolation="none",
            extent=(0, self._tick * self._survey.info.samples, 0, self._rate / 2),
        )
        axes.grid(False)
        left, foot, width, height = axes.get_position().bounds
        axes.set_position((left, foot, width - 0.08, height))
        axes.figure.colorbar(image, cax=axes.inset_axes((1.02, 0, 0.025, 1))).outline.set_alpha(0)

    def _trends(self, trends: Trends) -> Iterator[Panel]:
        levels, unit = [moments.levels() for moments in trends.moments], self._unit
        velocity = [each.velocity_rms for each in levels]
        for title, label, values in (
            ("RMS", unit, [each.rms for each in levels]),
            ("Peak", unit, [each.peak for each in levels]),
            ("Velocity RMS, 10 to 1000 Hz", self._survey.velocity.unit, velocity),
            ("Kurtosis (3 for noise)", "Kurtosis", [each.kurtosis for each in levels]),
            ("The codec's error, at its worst in each interval", "PRD, %", self._prds(trends)),
        ):
            if any(value is not None for value in values):
                plot = partial(self._trend, trends, np.array(values, float))
                yield Panel(title, draw(plot, self._time, label))

    def _prds(self, trends: Trends) -> list[float | None]:
        worst = np.full(len(trends.spans), np.nan)
        for segment in self._survey.segments:
            if segment.prd is not None:
                first, last = trends.edges.searchsorted([segment.start, segment.stop - 1], "right")
                worst[first - 1 : last] = np.fmax(worst[first - 1 : last], segment.prd)
        return [None if np.isnan(value) else value for value in worst]

    def _trend(self, trends: Trends, values: np.ndarray, axes: Axes) -> None:
        times = self._tick * (trends.edges[1:] + trends.edges[:-1]) / 2
        axes.plot(times, values, ".-", color=COLOURS["decoded"], linewidth=1.1, markersize=3)
        axes.set_ylim(0, 1.15 * np.nanmax(values) or 1)
        self._over_time(axes)

    def _over_time(self, axes: Axes) -> None:
        self._mark(axes, self._survey.gaps, "gap", 0, 1)
        axes.set_xlim(0, self._tick * self._survey.info.samples)

    def _mark(
        self, axes: Axes, spans: Iterable[Span | SegmentInfo], kind: str, foot: float, top: float
    ) -> None:
        """Spans are widened to what can be seen, and neighbours merged, however many there are."""
        length, marked = self._survey.info.samples, np.zeros(_MARKS + 2, bool)
        for span in spans:
            marked[1 + span.start * _MARKS // length : 1 - (-span.stop * _MARKS // length)] = True
        ends = self._tick * length / _MARKS * np.flatnonzero(np.diff(marked))
        bars = list(zip(ends[::2], ends[1::2] - ends[::2], strict=True))
        axes.broken_barh(
            bars,
            (foot, top - foot),
            transform=axes.get_xaxis_transform(),
            color=COLOURS[kind],
            linewidth=0.5,
            zorder=0.8 if kind == "gap" else 3,
        )


def _lines(axes: Axes, across: np.ndarray, rows: np.ndarray) -> None:
    styles = (_ORIGINAL, _DECODED)[-len(rows) :]
    for values, style in zip(rows, styles, strict=True):
        marker = "." if len(across) <= _FEW else ""
        axes.plot(across, values, marker=marker, markersize=5 * style["linewidth"], **style)


def _amplitudes(average: Average, axes: Axes) -> None:
    # A Hann window spreads a line over 1.5 bins. With that undone, its height is its RMS.
    _lines(axes, average.hertz, np.sqrt(1.5 * average.powers))
    axes.set_ylim(bottom=0)
    axes.set_xlim(0, 10 * np.ceil(average.hertz[-1] / 10))


def _decibels(powers: np.ndarray, depth: float) -> np.ndarray:
    return 10 * np.log10(np.maximum(powers, np.nanmax(powers) * 10 ** (-depth / 10)))
