"""Error and accuracy against bits, and what an error looks like."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import numpy as np
from matplotlib.axes import Axes
from scipy.signal import welch

from bench import output
from bench.ae_dcst.methods import DEFAULT, PLOTTED, PROPOSED
from bench.ae_dcst.study import Findings
from bench.ae_dcst.trials import Score, parts

_COLOURS = dict(
    zip(
        (method.name for method in (*PLOTTED, DEFAULT)),
        ("0.55", "#009e73", "#e69f00", "#d55e00", "#0072b2", "#56b4e9"),
        strict=True,
    )
)
"""Okabe and Ito's."""
_SHOWN_SAMPLES = 120


def _draw(axes: Axes, name: str, scores: Sequence[Score], figure: str) -> None:
    style = {"marker": "*", "ms": 12, "ls": ""} if name == DEFAULT.name else {"marker": "."}
    points = [score.bits for score in scores], [getattr(score, figure) for score in scores]
    axes.plot(*points, color=_COLOURS[name], label=name.replace("`", ""), **style)


def errors(findings: Sequence[Findings], folder: Path) -> None:
    figure, [row] = output.panels(1, len(findings))
    for axes, (dataset, _, results) in zip(row, findings, strict=True):
        for name in filter(results.__contains__, _COLOURS):
            _draw(axes, name, results[name].rates or [results[name].same], "prdn")
        axes.set_title(dataset.name, parse_math=False)
        axes.set(xlabel="Bits a sample", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_yticks([2, 5, 10, 20, 50, 100], minor=False)
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    row[0].set_ylabel("PRDN, %")
    output.save(output.legend_below(figure), folder / "ae-errors.png")


def accuracies(findings: Sequence[Findings], folder: Path) -> None:
    """Below each panel is its top five points, enlarged."""
    if not (judged := [each for each in findings if each.originals]):
        return
    figure, panels = output.panels(2, len(judged))
    for column, (dataset, originals, results) in zip(panels.T, judged, strict=True):
        for axes in column:
            for name in filter(results.__contains__, _COLOURS):
                shared = results[name].shared
                assert shared
                _draw(axes, name, results[name].shared_rates or [shared], "accuracy")
            axes.axhline(mean(originals), color="k", ls=":", label="Originals")
            axes.set(ylabel="Accuracy, %")
            axes.grid(alpha=0.3)
        column[0].set_title(dataset.name, parse_math=False)
        column[0].set_ylim(top=101)
        column[1].set(xlabel="Bits a sample", ylim=(mean(originals) - 5, mean(originals) + 0.5))
    output.save(output.legend_below(figure), folder / "ae-accuracy.png")


def examples(findings: Sequence[Findings], folder: Path) -> None:
    """The paper's Fig. 8, for each data set's first recording."""
    figure, panels = output.panels(2, len(findings))
    for (above, below), (dataset, _, results) in zip(panels.T, findings, strict=True):
        original = parts(dataset)[0].test
        names = filter(results.__contains__, (PROPOSED.name, DEFAULT.name))
        for name, signal in {
            "Original": original,
            **{n: results[n].example for n in names},
        }.items():
            style = {"color": _COLOURS.get(name, "k"), "lw": 0.9 if name in _COLOURS else 1.8}
            shown = signal[len(signal) // 2 :][:_SHOWN_SAMPLES]
            times = 1000 * np.arange(len(shown)) / dataset.rate
            above.plot(times, shown, label=name.replace("`", ""), **style)
            hertz, power = welch(signal, dataset.rate, nperseg=512)
            below.plot(hertz / 1000, 10 * np.log10(power), **style)
        above.set_title(dataset.name, parse_math=False)
        above.set(xlabel="ms")
        below.set(xlabel="kHz")
    panels[0, 0].set_ylabel("Share of the peak")
    panels[1, 0].set_ylabel("Power density, dB")
    output.save(output.legend_below(figure), folder / "ae-examples.png")
