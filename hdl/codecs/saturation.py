"""Marks the blocks in which a value went too far."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from vibzip.hdl.lib.logic import at_most, count, register
from vibzip.hdl.lib.memory import RunOff
from vibzip.hdl.lib.streams import WORD, fires, sink, source


class SaturationFlags(wiring.Component):
    """Passes words unchanged, and gives `fixed.exceeds` of every `size` of them on `flags`.

    About `depth` flags, a power of two, may wait for their blocks to reach the packer. One word a
    cycle, but for blocks of one word.
    """

    def __init__(self, size: int, limit: int, depth: int) -> None:
        self._size, self._limit, self._depth = size, limit, depth
        super().__init__({"i": sink(WORD), "o": source(WORD), "flags": source(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = RunOff(1, self._depth)
        wiring.connect(m, queue.o, wiring.flipped(self.flags))
        advance = ~self.o.valid | self.o.ready
        m.d.comb += self.i.ready.eq(advance & queue.room)
        with m.If(advance):
            m.d.sync += [
                self.o.valid.eq(self.i.valid & queue.room),
                self.o.payload.eq(self.i.payload),
            ]

        index, at_end = Signal(range(self._size)), Signal(init=self._size == 1)
        with m.If(fires(self.i)):
            count(m, index, self._size - 1)
            if self._size > 1:
                m.d.sync += at_end.eq(index == self._size - 2)
        m.d.comb += queue.reserve.eq(fires(self.i) & at_end)

        # A word is judged in its first cycle at `o`.
        word, seen = self.o.payload, Signal()
        fresh = register(m, fires(self.i), reset=True)
        beyond = ~at_most(word[:-1] ^ word[-1].replicate(len(word) - 1), self._limit)
        verdict = seen | register(m, fresh & beyond, reset=True)
        m.d.comb += [queue.i.valid.eq(register(m, queue.reserve, 2, reset=True))]
        m.d.comb += queue.i.payload.eq(verdict)
        m.d.sync += seen.eq(verdict & ~queue.i.valid)
        return m
