"""Where the cycles go: to each stream of the paper's encoder, and each operation of a tuned one."""

import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from bench.gateware_cases import Case, loaded, signals
from bench.output import print_table
from vibzip.hdl.top.core import Core
from vibzip.sim.runtime.compiled import Simulation, compile_design
from vibzip.sim.runtime.cores import run_core

_BRIEF = "brief operations"
_LONG = "receive", "scan", "transform", "measure", "normalise", "search", "choose"


class Probed(wiring.Component):
    """A core whose first encoder is watched."""

    def __init__(self, core: Core) -> None:
        self._core, self._encoder = core, core.encoders[0]
        if hasattr(self._encoder, "controller"):
            self.names = [*_LONG, _BRIEF, "firmware"]
        else:
            stages = pairwise([*self._encoder.stages, "framer"])
            self.names = [f"{a} → {b}, {how}" for a, b in stages for how in ("moves", "is held up")]
        super().__init__({**core.signature.members, "probes": Out(len(self.names))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        wiring.connect(m, wiring.flipped(self.i), core.i)
        wiring.connect(m, core.o, wiring.flipped(self.o))
        if hasattr(self._encoder, "controller"):
            flags = self._operations(m)
        else:
            streams = [stage.o for stage in self._encoder.stages.values()]
            flags = [o.valid & taken for o in streams for taken in (o.ready, ~o.ready)]
        m.d.sync += self.probes.eq(Cat(flags))
        return m

    def _operations(self, m: Module) -> list[Any]:
        controller = self._encoder.controller
        begun = Signal.like(controller.start)
        running = controller.start | begun
        m.d.sync += begun.eq(running & ~controller.done.replicate(len(begun)))
        flags = {
            op.__name__: flag for op, flag in zip(self._encoder.operations, running, strict=True)
        }
        flags.pop("begin")  # a wait for samples, once they have run out
        long = [flags.pop(name) for name in _LONG]
        return [*long, Cat(flags.values()).any(), ~running.any()]


def profile(case: Case, folder: Path) -> dict[str, float]:
    """Cycles for each of one encoder's samples, on vibration."""
    model, (_, width) = loaded(case.codec), case.plan()
    design, library = Probed(Core(model, *width)), folder / "probed.so"
    compile_design(design, library, mostly_idle=model.geometry.is_tuned)
    segments = signals(width.channels)["vibration"]
    cycles = run_core(library, model, segments, width.encoders)
    tallies = np.append(Simulation(library).tallies(len(design.names)), cycles)
    per_sample = tallies * width.encoders / segments.size
    return dict(zip([*design.names, "**in all**"], per_sample, strict=True))


def main() -> None:
    for codec in ("paper", "aedcst"):
        columns = {}
        for board in ("icebreaker", "ulx3s-25f"):
            with tempfile.TemporaryDirectory() as folder:
                columns[board] = profile(Case(codec, board), Path(folder))
        names = columns["icebreaker"]
        rows = ([name, *(f"{each[name]:.2f}" for each in columns.values())] for name in names)
        print_table([f"Cycles a sample, {codec}", *columns], rows)


if __name__ == "__main__":
    main()
