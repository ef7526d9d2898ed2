"""From a level to the binary decisions that code it."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from vibzip.hdl.lib.logic import lookup
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.streams import PARAMETER, fires, sink, source, writes_to
from vibzip.model.format1.contexts import plain_bits
from vibzip.model.format1.layout import CONTEXTS, COST_BITS, PROBABILITY_BITS, RUNGS
from vibzip.model.jit.native import plain
from vibzip.model.stream.parameters import Table

LEVEL_BITS = 14
"""A coefficient is under 2^15 and a scale at most 15 · 2^11, so there are under 30,720 steps."""
LEVEL = data.StructLayout(
    {"level": LEVEL_BITS, "negative": 1, "odd": 1, "context": range(CONTEXTS)}
)
DECISION = data.StructLayout({"bit": 1, "even": 1, "probability": PROBABILITY_BITS})
"""At `even` odds, the probability means nothing."""


class Ladder(wiring.Component):
    """Makes the decisions of `range_coder.put_level`, and holds the table, which `load` replaces.

    While `i` is ready and not valid, `cost` is the table's for the level that stood on it a cycle
    ago. A cycle a level and a decision, and another for each rung climbed. One block RAM.
    """

    def __init__(self, table: np.ndarray) -> None:
        self._table = table
        super().__init__(
            {
                "i": sink(LEVEL),
                "o": source(DECISION),
                "cost": Out(COST_BITS),
                "load": sink(PARAMETER, always_ready=True),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.table = table = ram(
            PROBABILITY_BITS + COST_BITS, len(self._table), self._table.tolist()
        )
        read, write, load = table.read_port(), table.write_port(), self.load.payload
        m.d.comb += write.en.eq(writes_to(self.load, Table.ODDS))
        m.d.comb += [write.addr.eq(load.row), write.data.eq(load.word)]

        given, out = self.i.payload, self.o.payload
        busy, climbing, negative, nonzero = Signal(), Signal(), Signal(), Signal()
        rung, row = Signal(range(RUNGS), reset_less=True), Cat(given.odd, given.context)
        kept_row = Signal.like(row, reset_less=True)
        asked = Mux(given.level[len(rung) :].any(), RUNGS - 1, given.level[: len(rung)])
        entry = Mux(busy, Cat(rung, kept_row), Cat(Mux(self.i.valid, 0, asked), row))
        m.d.comb += [read.addr.eq(entry), Cat(out.probability, self.cost).eq(read.data)]

        # `above` has ones above the plain bits. That is -2^bits, so one sum compares and subtracts.
        rest, above = (Signal(LEVEL_BITS, reset_less=True) for _ in range(2))
        lowered = rest + above
        higher, signs = lowered[-1], above[0]
        m.d.comb += [self.i.ready.eq(~busy), out.even.eq(~climbing)]
        m.d.comb += out.bit.eq(Mux(climbing, higher, Mux(signs, negative, rest[0])))

        def go_on(flag: Any) -> None:
            m.d.sync += [busy.eq(flag), self.o.valid.eq(flag)]

        with m.If(fires(self.i)):
            masks = [-1 << plain(plain_bits)(context) for context in range(CONTEXTS)]
            m.d.sync += above.eq(lookup(m, given.context[1:], masks[::2], LEVEL_BITS))
            m.d.sync += [rest.eq(given.level), negative.eq(given.negative), kept_row.eq(row)]
            m.d.sync += [rung.eq(0), climbing.eq(1), nonzero.eq(0)]
            go_on(1)
        with m.Elif(~self.o.valid):
            m.d.sync += self.o.valid.eq(busy)
        with m.Elif(self.o.ready & climbing):
            with m.If(higher):
                m.d.sync += [rest.eq(lowered), nonzero.eq(1), self.o.valid.eq(0)]
                with m.If(rung == RUNGS - 1):
                    m.d.sync += above.eq(above << 1)
                with m.Else():
                    m.d.sync += rung.eq(rung + 1)
            with m.Else():
                m.d.sync += climbing.eq(0)
                go_on(~signs | nonzero)
        with m.Elif(self.o.ready):
            m.d.sync += [rest.eq(rest >> 1), above.eq(Cat(above[1:], 1))]
            m.d.sync += nonzero.eq(nonzero | rest[0])
            go_on(~signs & (~above[1] | nonzero | rest[0]))
        return m
