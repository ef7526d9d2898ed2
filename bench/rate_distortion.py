"""Bits against PRD on ten recordings: every codec, beside four peers."""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import vibzip
from bench import peers
from bench.output import PLOTS, print_table, save
from bench.peers import Point
from bench.recordings import THE_TEN, Source
from bench.round_trip import round_trip

TARGET = 17
PRDS = (2, 3, 5, 8, 12, 17, 26, 40)
XIS = (0.1, 0.4, 0.7)
"""Few, since the paper's recipe is trained anew for each point."""
MEASUREMENTS = (3, 5, 8, 12, 16, 20, 24, 28, 31)
PLOT = PLOTS / "rate-distortion.png"

# Okabe and Ito's colours for ours, and greys for the peers. The two curves of mdct nearly coincide,
# so one is drawn wide and underneath.
STYLES: dict[str, dict[str, Any]] = {
    "mdct, trained": {"color": "#0072b2", "lw": 3},
    "mdct, no model": {"color": "#56b4e9"},
    "aedcst": {"color": "#d55e00"},
    "aedcst, paper's recipe": {"color": "#e69f00", "marker": "o", "ms": 4},
    "cs": {"color": "#009e73", "marker": "o", "ms": 3},
    "SZ3": {"color": "0.15", "lw": 1, "ls": "--"},
    "zfp": {"color": "0.55", "lw": 1, "ls": "-."},
    "WavPack": {"color": "0.15", "lw": 1, "marker": "x", "ms": 4},
    "Opus": {"color": "0.3", "lw": 1.3, "ls": ":"},
}


@cache
def split(source: Source) -> tuple[np.ndarray, np.ndarray]:
    return source.split()


@cache
def trained(source: Source, **options: Any) -> vibzip.Model:
    return vibzip.train(split(source)[0], rate=source.rate, **options)


def measure(source: Source, **options: Any) -> Point:
    test = split(source)[1]
    bits, decoded = round_trip(test, source.rate, **options)
    return Point(bits, peers.prd(test, decoded))


def lapped_codecs(source: Source) -> dict[str, dict[str, Any]]:
    """`encode`'s options for each codec that takes a PRD."""
    return {
        "mdct, trained": {"model": trained(source, prd=TARGET)},
        "mdct, no model": {"codec": "mdct"},
        "aedcst": {"model": trained(source, codec="aedcst", prd=TARGET)},
    }


def rows(sources: Sequence[Source]) -> Iterator[list[str]]:
    bits = []
    for source in sources:
        name, rival = peers.best(split(source)[1], TARGET)
        ours = [measure(source, prd=TARGET, **each) for each in lapped_codecs(source).values()]
        bits.append([point.bits for point in (rival, *ours)])
        cells = [f"{point.bits:.2f} ({point.prd:.1f})" for point in (rival, *ours)]
        cells[0] += f" {name}"
        yield [source.name, *cells]
    means = (f"**{geometric_mean(column):.2f}**" for column in zip(*bits, strict=True))
    yield ["**Geometric mean**", *means]


def curves(source: Source) -> dict[str, list[Point]]:
    found = {
        name: [measure(source, prd=prd, **options) for prd in PRDS]
        for name, options in lapped_codecs(source).items()
    }
    paper = (trained(source, codec="aedcst", recipe="paper", xi=xi) for xi in XIS)
    sensing = (trained(source, codec="cs", measurements=size) for size in MEASUREMENTS)
    found["aedcst, paper's recipe"] = [measure(source, model=model) for model in paper]
    found["cs"] = [measure(source, model=model) for model in sensing]
    return found | {peer.name: peer.curve(split(source)[1]) for peer in peers.PEERS}


def plot(results: dict[str, dict[str, list[Point]]], path: Path) -> None:
    """A panel for each recording, and the legend in the cells that are left."""
    figure = Figure((12, 9), dpi=90, layout="constrained")
    cells = figure.subplots(3, 4).ravel()
    for axes, (title, found) in zip(cells, results.items(), strict=False):
        axes.axvline(TARGET, color="0.8", lw=1)
        for name, points in found.items():
            bits, prds = zip(*points, strict=True)
            axes.plot(prds, bits, label=name, **STYLES[name])
        axes.set(title=title, xscale="log", xlim=(PRDS[0], PRDS[-1]), ylim=(0, 8))
        ticks = [2, 5, 10, TARGET, 40]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.grid(axis="y", color="0.92")
    for axes in cells[len(results) :]:
        axes.axis("off")
    legend = cells[0].get_legend_handles_labels()
    cells[len(results)].legend(*legend, loc="center", frameon=False, fontsize=11, handlelength=3)
    figure.supxlabel("PRD, %")
    figure.supylabel("Bits a sample (lower is better)")
    save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="store_true", help="skip the curves")
    arguments = parser.parse_args()
    # The ends of the curves are meant to be poor.
    warnings.simplefilter("ignore", vibzip.VibzipWarning)
    print(f"Bits a sample (and the true PRD) at PRD {TARGET}:")
    header = ["Recording", "Best peer", "`mdct`, trained", "`mdct`, no model", "`aedcst`"]
    print_table(header, rows(THE_TEN))
    if not arguments.table:
        plot({source.name: curves(source) for source in THE_TEN}, PLOT)
        print(f"\nThe curves are in {PLOT}")


if __name__ == "__main__":
    main()
