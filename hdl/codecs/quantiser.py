"""Threshold, scale and round."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring

from vibzip.hdl.lib.logic import count, register
from vibzip.hdl.lib.memory import RunOff, ram
from vibzip.hdl.lib.multiplier import multiply_add
from vibzip.hdl.lib.streams import PARAMETER, WORD, fires, sink, source, writes_to
from vibzip.hdl.sizing.memories import QUANTISER_FIFO
from vibzip.model.dsp.fixed import SCALE_BITS, WORD_BITS
from vibzip.model.stream.parameters import Table


class Quantiser(wiring.Component):
    """o = 0 if |i| ≤ threshold, else (i · scale + 2^15) >> 16, as `fixed.quantise`.

    Each place in a block has a threshold and a scale of its own. A level is at most half of its
    input, so nothing saturates. One word a cycle. One DSP; three block RAMs on iCE40.
    """

    def __init__(self, thresholds: np.ndarray, scales: np.ndarray) -> None:
        self._tables = {Table.THRESHOLDS: thresholds, Table.SCALES: scales}
        self._size = len(scales)
        super().__init__(
            {"i": sink(WORD), "o": source(WORD), "load": sink(PARAMETER, always_ready=True)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.run_off = run_off = RunOff(WORD, QUANTISER_FIFO)
        wiring.connect(m, run_off.o, wiring.flipped(self.o))
        m.d.comb += [self.i.ready.eq(run_off.room), run_off.reserve.eq(fires(self.i))]

        index = Signal(range(self._size))
        with m.If(fires(self.i)):
            count(m, index, self._size - 1)
        threshold = register(m, self._parameter(m, Table.THRESHOLDS, index))
        scale = self._parameter(m, Table.SCALES, index)
        early = register(m, self.i.payload)
        rounded = multiply_add(m, "scaler", early, scale, 1 << SCALE_BITS - 1)

        # Inverting a negative word gives |i| - 1. Its sign, as a half, makes up for that.
        doubled = register(m, Cat(early[-1], early[:-1] ^ early[-1].replicate(WORD_BITS - 1)))
        keep = register(m, doubled > Cat(Const(0), threshold[:-1]), 2)
        m.d.comb += [
            run_off.i.payload.eq(register(m, Mux(keep, rounded[SCALE_BITS:], 0))),
            run_off.i.valid.eq(register(m, fires(self.i), 5, reset=True)),
        ]
        return m

    def _parameter(self, m: Module, table: Table, index: Signal) -> Any:
        m.submodules[table.name.lower()] = words = ram(
            WORD, self._size, self._tables[table].tolist()
        )
        write, read = words.write_port(), words.read_port()
        m.d.comb += [
            write.en.eq(writes_to(self.load, table)),
            write.addr.eq(self.load.payload.row),
            write.data.eq(self.load.payload.word),
            read.addr.eq(index),
        ]
        return read.data
