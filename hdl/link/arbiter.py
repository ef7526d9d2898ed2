"""Lets acknowledgements in between the encoder's packets."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from vibzip.hdl.lib.streams import BYTE, fires, sink, source


class Arbiter(wiring.Component):
    """Merges two streams of packets, a whole packet at a time. `urgent` goes first."""

    def __init__(self) -> None:
        super().__init__({"urgent": sink(BYTE), "i": sink(BYTE), "o": source(BYTE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        granted, urgent = Signal(), Signal()
        with m.If(~granted):
            m.d.sync += [granted.eq(self.urgent.valid | self.i.valid), urgent.eq(self.urgent.valid)]
        with m.Elif(fires(self.o) & self.o.payload.last):
            m.d.sync += granted.eq(0)
        for port, chosen in ((self.urgent, urgent), (self.i, ~urgent)):
            with m.If(chosen):
                m.d.comb += [self.o.valid.eq(port.valid & granted), self.o.payload.eq(port.payload)]
                m.d.comb += port.ready.eq(self.o.ready & granted)
        return m
