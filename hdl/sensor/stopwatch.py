"""Measures the sensor's true rate against the clock."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.model.sensors.reports import TIMED_SAMPLES


class Stopwatch(wiring.Component):
    """Counts the cycles in TIMED_SAMPLES `tick`s, all of them `live`.

    Then it is `done`, and holds `cycles` until that is `taken`, which saves a second register.
    `period` is the nominal one; the reader gives up on a sample before twice that.
    """

    def __init__(self, period: float) -> None:
        cycles = range(round(2 * period * TIMED_SAMPLES))
        super().__init__(
            {"tick": In(1), "live": In(1), "taken": In(1), "done": Out(1), "cycles": Out(cycles)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        samples, running = Signal(exact_log2(TIMED_SAMPLES) + 1), Signal()
        m.d.comb += self.done.eq(samples[-1])
        with m.If(self.tick):
            m.d.sync += running.eq(1)
        with m.If(running & ~self.done):
            m.d.sync += self.cycles.eq(self.cycles + 1)
            with m.If(self.tick):
                m.d.sync += samples.eq(samples + 1)
        with m.If(self.taken | ~self.live & ~self.done):
            m.d.sync += [samples.eq(0), running.eq(0), self.cycles.eq(0)]
        return m
