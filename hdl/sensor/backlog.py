"""The samples that wait for the encoder, and the count of those that could not."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.memory import single_port
from vibzip.hdl.lib.streams import SAMPLE, WORD, fires, sink, source
from vibzip.hdl.sizing.memories import SPRAM_WORDS
from vibzip.model.sensors.station import PRESSURES

_MISSED_BITS = 40
"""Enough for a link that is held for 238 days at 26,667 Hz."""


def _up_or_down(m: Module, counter: Signal, up: Any, down: Any) -> None:
    """One adder serves both ways."""
    with m.If(up ^ down):
        m.d.sync += counter.eq(counter + Cat(1, down.replicate(len(counter) - 1)))


class Backlog(wiring.Component):
    """A FIFO of 5,460 samples of three counts, behind which time is never lost.

    The counts on `i` are kept if, at their `tick`, they are `wanted` and there is room. Once one
    sample is missed, so are all until each has been taken from `missed` and the taker is `aligned`.
    The taker must empty the FIFO first, and update `aligned` as it takes.

    The count before a miss is marked `last`, so each is held back until the next one's fate is
    known. `o` may withdraw its offer, and gives a count every two cycles. `level` is how full the
    FIFO is. One bulk buffer.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "tick": In(1),
                "wanted": In(1),
                "aligned": In(1),
                "i": sink(WORD, always_ready=True),
                "o": source(SAMPLE),
                "missed": source(0),
                "stopped": Out(1, init=1),
                "empty": Out(1, init=1),
                "level": Out(range(PRESSURES)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        head, tail, used = (Signal(exact_log2(SPRAM_WORDS)) for _ in range(3))
        writes, reads = self.i.valid & ~self.stopped, fires(self.o)
        address = Mux(writes, head, tail)
        word = single_port(m, platform, SPRAM_WORDS, address, Cat(self.i.payload), writes)
        with m.If(writes):
            m.d.sync += head.eq(head + 1)
        with m.If(reads):
            m.d.sync += tail.eq(tail + 1)
        _up_or_down(m, used, writes, reads)

        several = used[1:].any()
        m.d.sync += [
            self.o.valid.eq(~writes & ~reads & (several | used[0] & self.stopped)),
            self.o.payload.last.eq(~several),
            self.empty.eq(~several & ~used[0]),
        ]
        m.d.comb += [self.o.payload.value.eq(word), self.level.eq(used[-len(self.level) :])]

        # From -1, so that the top bit says whether there are any.
        missed = Signal(_MISSED_BITS, init=(1 << _MISSED_BITS) - 1)
        full = register(m, used[2:].all())
        keeps = self.wanted & Mux(self.stopped, missed[-1] & self.aligned, ~full)
        with m.If(self.tick):
            m.d.sync += self.stopped.eq(~keeps)
        _up_or_down(m, missed, self.tick & ~keeps, fires(self.missed))
        m.d.comb += self.missed.valid.eq(~missed[-1])
        return m
