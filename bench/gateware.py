"""The encoder's speed on each device: cycles from simulation, the clock from place and route."""

import argparse
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import vibzip
from bench.gateware_cases import CODECS, Case, loaded, signals, trained
from bench.output import print_table
from vibzip.hdl.flow.build import Build
from vibzip.hdl.flow.flow import Flow
from vibzip.hdl.sizing import SHARERS, Width
from vibzip.hdl.top.core import Core
from vibzip.model.tuned.setup import Setup
from vibzip.sim.runtime.compiled import compile_design
from vibzip.sim.runtime.cores import run_core

MACS_A_SAMPLE = {"paper": 5663 / 80, "aedcst": 5663 / 80, "cs": CODECS["cs"]["measurements"]}
"""Of the codecs that have a MAC array. Both `aedcst` go by the first paper's count."""
MILLION_MACS = {"icebreaker": 8 * 48, "ulx3s-25f": 28 * 125, "ulx3s-85f": 156 * 125}
"""A second, with every multiplier always busy at the best clock of a bare array."""
THREE_AXES = 3 * 26_667
_PAPER_SEEDS = 3


class Cycles(NamedTuple):
    vibration: float
    noise: float
    """Both for each sample of one encoder."""
    latency: int


@cache
def _cycles(codec: str, width: Width) -> Cycles:
    model = loaded(codec)
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "core.so")
        compile_design(Core(model, *width), library, mostly_idle=model.geometry.is_tuned)
        inputs = signals(width.channels)
        hop = model.frame if isinstance(model, Setup) else model.geometry.block
        vibration, noise = (
            run_core(library, model, each, width.encoders) * width.encoders / each.size
            for each in inputs.values()
        )
        latency = run_core(library, model, inputs["vibration"][:1, :hop], width.encoders)
    return Cycles(vibration, noise, latency)


def cycles(case: Case) -> Cycles:
    """Tuned encoders meet only within a group, so one group stands for all."""
    _, width = case.plan()
    if trained(case.codec).geometry.is_tuned:
        width = width._replace(encoders=min(width.encoders, SHARERS))
    return _cycles(case.codec, width)


def built(case: Case, folder: Path) -> tuple[Build, list[float]]:
    """And the highest clock of each placement."""
    model, folder = trained(case.codec), folder / "-".join(map(str, case))
    result = vibzip.build(
        case.board, folder, model=model, core=not case.smallest, smallest=case.smallest
    )
    limits, (board, width) = list(result.seeds_mhz), case.plan()
    flow = Flow(board, model.geometry, width, folder / "work")
    while case.codec == "paper" and not case.smallest and len(limits) < _PAPER_SEEDS:
        limits.append(flow.place(seed=len(limits) + 1).fmax_mhz)
    return result, limits


def _resources(result: Build) -> list[str]:
    return [f"{result.utilisation[key]['used']:,}" for key in ("cells", "dsp", "block_ram")]


def widest_row(case: Case, folder: Path) -> list[str]:
    (result, limits), taken, (_, width) = built(case, folder), cycles(case), case.plan()
    speeds = [width.encoders * result.clock_mhz / each for each in (taken.vibration, taken.noise)]
    macs = MACS_A_SAMPLE.get(case.codec)
    return [
        str(trained(case.codec).geometry),
        case.board,
        f"{width.encoders} × {width.size.lanes}",
        f"{result.clock_mhz:g} ({', '.join(f'{limit:.0f}' for limit in limits)})",
        *(f"{speed:.3g}" for speed in speeds),
        f"{speeds[0] * macs / MILLION_MACS[case.board]:.0%}" if macs else "",
        f"{taken.latency / result.clock_mhz:,.0f}",
        *_resources(result),
    ]


def smallest_row(case: Case, folder: Path) -> list[str]:
    (result, _), taken = built(case, folder), cycles(case)
    return [
        str(trained(case.codec).geometry),
        f"{taken.vibration:.1f}",
        f"{taken.noise:.1f}",
        f"{max(taken.vibration, taken.noise) * THREE_AXES / 1e6:.2f}",
        *_resources(result),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--codecs", nargs="+", choices=CODECS, default=list(CODECS))
    parser.add_argument("--boards", nargs="*", choices=MILLION_MACS, default=list(MILLION_MACS))
    parser.add_argument("--no-smallest", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the builds and their logs")
    given = parser.parse_args()
    resources = ["Cells", "DSPs", "Block RAMs"]
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.keep or Path(temporary)
        header = ["Codec", "Board", "Encoders × lanes", "Clock (limits), MHz", "MS/s", "On noise"]
        header += ["Of the limit", "Latency, µs", *resources]
        cases = (Case(codec, board) for codec in given.codecs for board in given.boards)
        print_table(header, (widest_row(case, folder) for case in cases))
        if not given.no_smallest:
            header = ["Codec", "Cycles a sample", "On noise", "Lowest clock, MHz", *resources]
            cases = (Case(codec, "icebreaker", smallest=True) for codec in given.codecs)
            print_table(header, (smallest_row(case, folder) for case in cases))


if __name__ == "__main__":
    main()
