"""Synthesise, place and route each inner loop alone, and print its size and highest clock."""

import argparse
import json
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from bench.budget import loops
from bench.output import print_table
from vibzip.constraints.boards import BOARDS
from vibzip.hdl.flow import flow, synthesis
from vibzip.hdl.flow.dsp_check import require_registered_dsps
from vibzip.hdl.flow.tools import convert, run_tool

_SEEDS = 1, 2, 3
_DEVICES = {
    "UP5K": ("icebreaker", flow._ICE40, 24, "--up5k --package=sg48 --detailed-timing-report"),
    "25F": ("ulx3s-25f", flow._ECP5, 100, "--25k --package=CABGA381 --speed=6"),
}
"""A board that has it, its family, the clock to aim at in MHz, and nextpnr's options."""


def spreads(tables: int, states: int) -> list[list[int]]:
    """Random tANS tables in which every symbol occurs. Synthesis cannot simplify them."""
    rng, symbols = random.Random(0), range(loops.SYMBOLS)
    weights = ([rng.random() ** 8 for _ in symbols] for _ in range(tables))
    drawn = ([*symbols, *rng.choices(symbols, each, k=states - len(symbols))] for each in weights)
    return [rng.sample(spread, states) for spread in drawn]


def costs() -> list[list[list[int]]]:
    """Random 5-bit rate costs for `AddCompareSelect`."""
    rng = random.Random(0)
    return [[rng.choices(range(32), k=4) for _ in range(16)] for _ in range(loops.CONTEXTS)]


_CASES: list[tuple[str, str, Callable[[], Any]]] = [
    ("tANS, 19 × 64 states, 2 ways", "UP5K", lambda: loops.TansEncoder(spreads(19, 64), 2)),
    ("tANS, 38 × 256 states, 2 ways", "25F", lambda: loops.TansEncoder(spreads(38, 256), 2)),
    ("tANS, 38 × 256 states, 4 ways", "25F", lambda: loops.TansEncoder(spreads(38, 256), 4)),
    ("Add-compare-select, 8 ways", "UP5K", lambda: loops.AddCompareSelect(costs(), 8)),
    ("Add-compare-select, 4 ways", "UP5K", lambda: loops.AddCompareSelect(costs(), 4)),
    ("Add-compare-select, 8 ways", "25F", lambda: loops.AddCompareSelect(costs(), 8)),
    ("Add-compare-select, 4 ways", "25F", lambda: loops.AddCompareSelect(costs(), 4)),
    ("Butterfly, 20 × 16 bits", "UP5K", loops.SerialButterfly),
    ("Butterfly, 24 × 18 bits", "25F", loops.ParallelButterfly),
]


class Harness(wiring.Component):
    """Join all of a loop's ports to two pins, so that synthesis keeps all of its logic.

    It costs one flip-flop and at most one LUT for each bit of a port.
    """

    def __init__(self, loop: Any) -> None:
        ports = list(loop.signature.flatten(loop))
        self._loop = loop
        self._inputs = Cat(value for _, member, value in ports if member.flow == In)
        self._outputs = Cat(value for _, member, value in ports if member.flow == Out)
        self.bits = len(self._inputs) + len(self._outputs)
        super().__init__({"i": In(1), "o": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.loop = self._loop
        source, sink = (Signal(len(x), reset_less=True) for x in (self._inputs, self._outputs))
        # Without the XOR, synthesis would merge the loop's delay registers into this chain.
        m.d.sync += source.eq(Cat(self.i, source ^ self.i.replicate(len(source))))
        m.d.sync += sink.eq(sink << 1 ^ self._outputs)
        m.d.comb += [self._inputs.eq(source), self.o.eq(sink[-1])]
        return m


def measure(loop: Any, device: str, work: Path) -> list[object]:
    """Build `loop` in the folder `work`, and give the figures of its row."""
    name, family, clock_mhz, options = _DEVICES[device]
    board, top = BOARDS[name], Harness(loop)
    script = synthesis.ice40("top") if board.is_ice40 else synthesis.ecp5("top")
    work.mkdir(parents=True, exist_ok=True)
    convert(top, f"{script}; write_json top.json", work, board.platform())
    dsps = require_registered_dsps(json.loads((work / "top.json").read_bytes()))
    untimed_ns = flow._DSP_OUTPUT_NS if dsps and board.is_ice40 else 0
    call = [family.package.replace("yowasp", "run"), *options.split(), f"--freq={clock_mhz}"]
    call += ["--json=top.json", "--report=report.json", "--log=nextpnr.log", "--timing-allow-fail"]
    limits = []
    for seed in _SEEDS:
        run_tool(family.package, [*call, f"--seed={seed}"], work)
        report = json.loads((work / "report.json").read_bytes())
        limits.append(f"{flow.achieved_mhz(report, clock_mhz, untimed_ns):.0f}")
    used = {ours: report["utilization"][its]["used"] for its, ours in family.resources.items()}
    sizes = [used["cells"], used.get("flip_flops", ""), top.bits, dsps, used["block_ram"]]
    return [*sizes, ", ".join(limits)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the netlists and logs")
    keep = parser.parse_args().keep
    header = ["Loop", "Device", "Cells", "Flip-flops", "Harness", "DSPs", "Block RAMs", "Fmax, MHz"]
    with tempfile.TemporaryDirectory() as temporary:
        rows = (
            [name, device, *measure(make(), device, Path(keep or temporary, str(number)))]
            for number, (name, device, make) in enumerate(_CASES)
        )
        print_table(header, rows)


if __name__ == "__main__":
    main()
