"""The activation function."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import data, memory, wiring

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.streams import WORD, SkidBuffer, sink, source
from vibzip.model.dsp.tanh import FRACTION_BITS, OFFSET_BITS, PIECE_BITS, SLOPE_BITS, pieces

_PIECE = data.StructLayout({"start": FRACTION_BITS, "droop": SLOPE_BITS})
_INPUT_BITS = PIECE_BITS + OFFSET_BITS


class Tanh(wiring.Component):
    """o = tanh(i), as `tanh.tanh`, with 12 fraction bits on both sides.

    One word a cycle. One block RAM and no DSP.
    """

    def __init__(self) -> None:
        super().__init__({"i": sink(WORD), "o": source(WORD)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.skid = skid = SkidBuffer(WORD)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        init = [{"start": int(s), "droop": int(d)} for s, d in zip(*pieces(), strict=True)]
        m.submodules.table = table = memory.Memory(shape=_PIECE, depth=len(init), init=init)
        piece = table.read_port()

        advance = skid.i.ready
        m.d.comb += [self.i.ready.eq(advance), piece.en.eq(advance)]
        with m.If(advance):
            x = register(m, self.i.payload)
            magnitude = register(m, ((x ^ x[-1].replicate(len(x))) + x[-1])[: len(x)])
            beyond = magnitude[_INPUT_BITS:].any()
            clamped = register(m, magnitude[:_INPUT_BITS] | beyond.replicate(_INPUT_BITS))
            offset = register(m, clamped[:OFFSET_BITS], 2)
            start, droop = register(m, piece.data.start), register(m, piece.data.droop)
            # Shifts and adds, since a `*` would be given a DSP block.
            terms = [Mux(bit, offset, 0) for bit in droop]
            low, high = (register(m, terms[n] + (terms[n + 1] << 1)) for n in (0, 2))
            sag = register(m, (low + (high << 2))[SLOPE_BITS:][:OFFSET_BITS])
            line = register(m, (start + offset)[: FRACTION_BITS + 1], 2)
            y = register(m, (line - sag)[:FRACTION_BITS])
            negative = register(m, x[-1], 7)
            result = register(m, (Cat(y, 0) ^ negative.replicate(len(y) + 1)) + negative)
            valid = register(m, self.i.valid, 9, reset=True)
        m.d.comb += [
            piece.addr.eq(clamped[OFFSET_BITS:]),
            skid.i.payload.eq(result[: len(y) + 1].as_signed()),
            skid.i.valid.eq(valid),
        ]
        return m
