"""Markdown tables and small plots."""

import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

PLOTS = Path(__file__).resolve().parents[1] / "docs" / "img"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> None:
    texts = ([f"{c:.{digits}f}" if isinstance(c, float) else c for c in row] for row in rows)
    print_table(header, texts)
    print()


def panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    figure = Figure((3.6 * columns, 3.1 * rows + 0.5), dpi=90, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def curves(
    axes: Axes, x: Sequence[float], trials: Mapping[str, np.ndarray], **settings: object
) -> None:
    """Each name's mean over its trials (points, trials), with two standard deviations shaded."""
    for name, values in trials.items():
        mean, spread = values.mean(axis=1), 2 * values.std(axis=1)
        [line] = axes.plot(x, mean, marker=".", label=name)
        axes.fill_between(x, mean - spread, mean + spread, color=line.get_color(), alpha=0.12, lw=0)
    axes.set(**settings)
    axes.grid(alpha=0.3)


def legend_below(figure: Figure) -> Figure:
    """The first panel's, for all."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure


def save(figure: Figure, path: Path) -> None:
    """With a palette, to keep the file small."""
    full = io.BytesIO()
    figure.savefig(full, format="png")
    small = Image.open(full).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)
