"""Levels to bytes, with runs of zeros shortened."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring

from vibzip.hdl.lib.logic import count, register
from vibzip.hdl.lib.streams import BYTE, WORD, SkidBuffer, sink, source
from vibzip.model.codecs.rle import (
    LEVEL_BITS,
    LONGEST_RUN,
    PREFIX,
    PREFIX_BITS,
    RUN,
    RUN_UNIT,
    SATURATED,
)


class RlePacker(wiring.Component):
    """Blocks of `size` levels to the bytes of `rle.pack`; `last` marks each block's final byte.

    Takes one flag from `saturated` as each block begins. Keeps nothing from block to block, so it
    serves every channel. One cycle a level, one more for each byte that is not a level's own, and
    one a block. No RAM and no DSP.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        super().__init__({"i": sink(WORD), "saturated": sink(1), "o": source(BYTE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.inlet = inlet = SkidBuffer(WORD)
        m.submodules.outlet = outlet = SkidBuffer(BYTE)
        wiring.connect(m, wiring.flipped(self.i), inlet.i)
        wiring.connect(m, outlet.o, wiring.flipped(self.o))

        # The bytes that must go before the level in hand, lowest bit first.
        extras, has_extras = Signal(4), Signal()
        advance = Signal()
        m.d.comb += advance.eq(outlet.i.ready & ~has_extras)

        flagged, saturated, index = Signal(), Signal(), Signal(range(self._size))
        m.d.comb += [self.saturated.ready.eq(~flagged), inlet.o.ready.eq(advance & flagged)]
        with m.If(~flagged):
            m.d.sync += [flagged.eq(self.saturated.valid), saturated.eq(self.saturated.payload)]

        def overflows(value: Any, bits: int) -> Any:
            return value[bits - 1 :].any() & ~value[bits - 1 :].all()

        zeros, triples, mark = Signal(range(RUN_UNIT)), Signal(PREFIX_BITS), Signal()
        with m.If(advance):
            arriving, ending = inlet.o.valid & flagged, index == self._size - 1
            with m.If(arriving):
                count(m, index, self._size - 1)
                m.d.sync += [flagged.eq(~ending), saturated.eq(0)]
            x, run_bits = inlet.o.payload, LONGEST_RUN.bit_length()
            forced = index[:run_bits].all() if len(index) > run_bits else 0
            valid, last = register(m, arriving, reset=True), register(m, ending)
            send = register(m, arriving & (x.any() | ending | forced), reset=True)
            marked = register(m, arriving & saturated, reset=True)
            wide = register(m, overflows(x, LEVEL_BITS))
            wider = register(m, overflows(x, LEVEL_BITS + PREFIX_BITS))

            needed = Cat(mark | marked, triples.any(), wider, wide)
            m.d.sync += has_extras.eq(send & needed.any())
            m.d.sync += [extras.eq(needed), mark.eq((mark | marked) & ~send)]
            with m.If(send):
                m.d.sync += [zeros.eq(0), triples.eq(0)]
            with m.Elif(valid):
                count(m, zeros, RUN_UNIT - 1)
                m.d.sync += triples.eq(triples + (zeros == RUN_UNIT - 1))
            level, run, rest = register(m, x, 2), register(m, triples), register(m, zeros)
            sending, final = register(m, send, reset=True), register(m, last)

        prefix = Const(PREFIX >> PREFIX_BITS, 8 - PREFIX_BITS)
        choices = [
            SATURATED,
            RUN | run,
            Cat(level[LEVEL_BITS + PREFIX_BITS :], prefix),
            Cat(level[LEVEL_BITS:][:PREFIX_BITS], prefix),
        ]
        out = outlet.i.payload
        m.d.comb += [outlet.i.valid.eq(sending), out.last.eq(final & ~has_extras)]
        with m.If(~has_extras):
            m.d.comb += out.data.eq(Cat(level[:LEVEL_BITS], rest))
        for place, byte in enumerate(choices):
            with m.Elif(extras[place]):
                m.d.comb += out.data.eq(byte)
                with m.If(outlet.i.ready):
                    m.d.sync += [extras[place].eq(0), has_extras.eq(extras[place + 1 :].any())]
        return m
