"""What the matrix products share: a chain of lanes through which the rows' sums travel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

from vibzip.hdl.lib.logic import at_most, count, register
from vibzip.hdl.lib.memory import RunOff, ram
from vibzip.hdl.lib.streams import PARAMETER, WORD, fires, sink, source, writes_to
from vibzip.hdl.sizing.cycles import block_cycles, pass_cycles
from vibzip.hdl.sizing.memories import fifo_depth
from vibzip.model.dsp.fixed import MAX_SHIFT, SUM_BITS, WORD_BITS, WORD_MAX, WORD_MIN
from vibzip.model.stream.parameters import Table


class Sweep(NamedTuple):
    """What the first lane is doing. Each further lane does the same a cycle later."""

    beginning: Any
    """High with a pass's first row. The first lane takes its sample in the next cycle."""
    active: Any
    """High with every row."""
    final: Any
    """High throughout a block's last pass."""


class SystolicArray(wiring.Component):
    """o = saturate((W·i + b) >> shift): `columns` words in, `rows` words out, as `fixed.dense`.

    Each lane holds one sample still while all the rows stream past it, and adds its term to the sum
    that its neighbour hands over. After such a pass the partial sums wait in RAM for the next
    samples. So a sample is read once, there is no adder tree, and any number of lanes works.

    `block_cycles` cycles a block. The sums cannot wrap for a valid model. `load` may be
    used only while no block is in hand.

    `shifts` spares most of the shifter and all of the saturation. They are the four at most that
    can be loaded, and the user sees to it that every result fits a word.
    """

    def __init__(
        self, columns: int, biases: np.ndarray, shift: int, lanes: int, shifts: Sequence[int] = ()
    ) -> None:
        self._rows, self._columns, self._lanes = len(biases), columns, lanes
        self._biases, self._shift, self._shifts = biases, shift, shifts
        self._passes, self._period = -(-columns // lanes), pass_cycles(self._rows, lanes)
        self._row_bits = ceil_log2(self._period)
        self.cycles_per_block = block_cycles(self._rows, columns, lanes)
        super().__init__(
            {"i": sink(WORD), "o": source(WORD), "load": sink(PARAMETER, always_ready=True)}
        )

    def _chain(self, m: Module, samples: list[Signal], sweep: Sweep, total: Any) -> Any:
        """Add every lane's term to `total`, which is three cycles behind `sweep`, a lane a cycle.

        A short last pass leaves old samples in some lanes, which must add nothing.
        """
        raise NotImplementedError

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.run_off = run_off = RunOff(WORD, fifo_depth(self._rows), burst=self._rows)
        wiring.connect(m, run_off.o, wiring.flipped(self.o))

        row, number = Signal(self._row_bits), Signal(range(self._passes))
        running, beginning, ending = Signal(), Signal(), Signal()
        samples, gathered = self._gather(m, taken=beginning)

        # Every pass waits for room, though only the last one uses it: that costs no throughput.
        begin = gathered & ~beginning & run_off.room & (~running | ending)
        m.d.sync += [beginning.eq(begin), ending.eq(running & (row == self._period - 2))]
        m.d.sync += row.eq(Mux(running & ~ending, row + 1, 0))
        with m.If(ending):
            count(m, number, self._passes - 1)
        m.d.sync += running.eq(begin | running & ~ending)
        active = running if self._period == self._rows else running & at_most(row, self._rows - 1)
        final = number == self._passes - 1
        m.d.sync += run_off.reserve.eq(beginning & final)

        # The lower half holds the partial sums; the first pass reads the upper half, the biases.
        half, biases = 1 << self._row_bits, self._biases.astype(np.uint32).tolist()
        m.submodules.sums = sums = ram(SUM_BITS, 2 * half, [0] * half + biases)
        read = sums.read_port()
        m.d.comb += read.addr.eq(register(m, Cat(row, number == 0)))
        partial = register(m, read.data.as_signed())
        total = self._chain(m, samples, Sweep(beginning, active, final), partial)

        valid = register(m, active, self._lanes + 3, reset=True)
        self._write_sums(m, sums, total, valid)
        shift = Signal(range(MAX_SHIFT + 1), init=self._shift, reset_less=True)
        with m.If(writes_to(self.load, Table.SHIFT)):
            m.d.sync += shift.eq(self.load.payload.word)
        if self._shifts:
            by_low_bits = {each % 4: total[each:] for each in self._shifts}
            result, cycles = Array(by_low_bits.get(low, 0) for low in range(4))[shift[:2]], 3
        else:
            result, cycles = _shift_and_saturate(m, total, shift), 7
        m.d.comb += [
            run_off.i.payload.eq(result),
            run_off.i.valid.eq(register(m, active & final, self._lanes + cycles, reset=True)),
        ]
        return m

    def _gather(self, m: Module, taken: Signal) -> tuple[list[Signal], Signal]:
        """Collect a pass's samples. The lanes take them one a cycle, just ahead of the next."""
        samples = [Signal(WORD, reset_less=True, name=f"sample_{n}") for n in range(self._lanes)]
        turn, column = Signal(self._lanes, init=1), Signal(range(self._columns))
        gathered, at_last_column = Signal(), Signal()
        m.d.comb += self.i.ready.eq(~gathered)
        for lane, sample in enumerate(samples):
            with m.If(turn[lane] & ~gathered):
                m.d.sync += sample.eq(self.i.payload)
        with m.If(taken):
            m.d.sync += gathered.eq(0)
        with m.If(fires(self.i)):
            m.d.sync += [turn.eq(turn << 1), at_last_column.eq(column == self._columns - 2)]
            m.d.sync += column.eq(Mux(at_last_column, 0, column + 1))
            with m.If(turn[-1] | at_last_column):
                m.d.sync += [turn.eq(1), gathered.eq(1)]
        return samples, gathered

    def _write_sums(self, m: Module, sums: Any, total: Any, valid: Any) -> None:
        write, row = sums.write_port(granularity=WORD_BITS), Signal(self._row_bits)
        halves = Cat(writes_to(self.load, table) for table in (Table.BIASES_LOW, Table.BIASES_HIGH))
        loading, load = register(m, halves), register(m, self.load.payload)
        with m.If(valid):
            count(m, row, self._rows - 1)
            m.d.comb += [write.en.eq(0b11), write.addr.eq(row), write.data.eq(total)]
        with m.Else():
            m.d.comb += [
                write.en.eq(loading),
                write.addr.eq(Cat(load.row[: self._row_bits], Const(1))),
                write.data.eq(load.word.replicate(2)),
            ]


def _shift_and_saturate(m: Module, total: Any, shift: Signal) -> Signal:
    """Four cycles."""
    coarse = register(m, total >> Cat(Const(0, 2), shift[2:]))
    fine = register(m, coarse >> shift[:2])
    top = fine[WORD_BITS - 1 :]
    fits, negative = register(m, top.all() | ~top.any()), register(m, fine[-1])
    limit = Mux(negative, WORD_MIN, WORD_MAX)
    return register(m, Mux(fits, register(m, fine[:WORD_BITS].as_signed()), limit))
