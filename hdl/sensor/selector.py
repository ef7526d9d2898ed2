"""Gives the encoder to the sensor or to the host."""

from typing import Any

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.streams import PARAMETER, PIECE, SAMPLE, WORD, fires, sink, source
from vibzip.model.stream.parameters import Table
from vibzip.model.tuned.firmware.words import Word


class Selector(wiring.Component):
    """While `sensing`, passes on the sensor's samples and notes, and discards the host's.

    It then also loads `budget` in the cycle after the encoder takes a sample. The firmware reads
    that word several times for a frame, and this is when it is sure to be doing something else.

    A sample waits here for at least a cycle, so `busy` is the encoder's or that of a sample which
    has not yet shown in it.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "sensing": In(1),
                "budget": In(WORD),
                "sensor_samples": sink(SAMPLE),
                "sensor_notes": sink(PIECE),
                "host_samples": sink(SAMPLE),
                "host_notes": sink(PIECE),
                "host_load": sink(PARAMETER, always_ready=True),
                "samples": source(SAMPLE),
                "notes": source(PIECE),
                "load": source(PARAMETER, always_ready=True),
                "encoder_busy": In(1),
                "busy": Out(1, init=1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def choose(sensor: Any, host: Any, ready: Any) -> tuple[Any, Any]:
            m.d.comb += [sensor.ready.eq(ready), host.ready.eq(ready | self.sensing)]
            valid = Mux(self.sensing, sensor.valid, host.valid)
            return valid, Mux(self.sensing, sensor.payload, host.payload)

        valid, note = choose(self.sensor_notes, self.host_notes, self.notes.ready)
        m.d.comb += [self.notes.valid.eq(valid), self.notes.payload.eq(note)]

        samples = self.samples
        free = ~samples.valid | samples.ready
        valid, sample = choose(self.sensor_samples, self.host_samples, free)
        with m.If(free):
            m.d.sync += [samples.valid.eq(valid), samples.payload.eq(sample)]
        taken = register(m, fires(samples), reset=True)
        m.d.sync += self.busy.eq(samples.valid | taken | self.encoder_busy)

        budgets = taken & self.sensing
        budget = Cat(self.budget, Const(Word.BUDGET.value, 8), Const(Table.SETTINGS.value, 8))
        m.d.comb += [
            self.load.valid.eq(budgets | self.host_load.valid),
            self.load.payload.eq(Mux(budgets, budget, self.host_load.payload)),
        ]
        return m
