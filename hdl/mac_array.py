"""The dense layer: a systolic chain of multiply-accumulate lanes."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

from vibzip.hdl.memory import RunOff, at_most, ram
from vibzip.hdl.multiplier import multiply_add
from vibzip.hdl.streams import PARAMETER, WORD, count, fires, register, sink, source
from vibzip.model.aedcst import MAX_SHIFT, SUM_BITS, WEIGHT_BITS, WORD_BITS, WORD_MAX
from vibzip.model.commands import Table

_FEEDBACK_CYCLES = 3
"""Beside one for each lane, from reading a row's partial sum to being able to read its update."""


class MacArray(wiring.Component):
    """o = saturate((W·i + b) >> shift): `columns` words in, `rows` words out, as `aedcst.dense`.

    Each lane holds one sample still while all the rows stream past it, and adds its product to the
    sum that its neighbour hands over. After such a pass the partial sums wait in RAM for the next
    samples. So a sample is read once, there is no adder tree, and each lane is exactly one DSP
    block with its own registers and its own weight RAM.

    Any number of lanes up to rows - 3 works. ⌈columns / lanes⌉ · rows cycles a block. The 32-bit
    sums cannot wrap for a valid `Model`. `load` may be used only while no block is in hand, and
    takes the weights whole and in order.
    """

    def __init__(self, weights: np.ndarray, biases: np.ndarray, shift: int, lanes: int) -> None:
        self._rows, self._columns = weights.shape
        if not 1 <= lanes <= self._rows - _FEEDBACK_CYCLES:
            raise ValueError(f"lanes must be from 1 to {self._rows - _FEEDBACK_CYCLES}")
        self._weights, self._biases, self._shift, self._lanes = weights, biases, shift, lanes
        self._passes = -(-self._columns // lanes)
        self._row_bits = ceil_log2(self._rows)
        self.cycles_per_block = self._passes * self._rows
        super().__init__(
            {"i": sink(WORD), "o": source(WORD), "load": sink(PARAMETER, always_ready=True)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.run_off = run_off = RunOff(WORD, 4 << self._row_bits, burst=self._rows)
        wiring.connect(m, run_off.o, wiring.flipped(self.o))

        row, sweep = Signal(self._row_bits), Signal(range(self._passes))
        running, beginning, at_last_row = Signal(), Signal(), Signal()
        samples, gathered = self._gather(m, taken=beginning)

        # Every pass waits for room, though only the last one uses it: that costs no throughput.
        begin = gathered & ~beginning & run_off.room & (~running | at_last_row)
        m.d.sync += [beginning.eq(begin), at_last_row.eq(running & (row == self._rows - 2))]
        m.d.sync += row.eq(Mux(running & ~at_last_row, row + 1, 0))
        with m.If(at_last_row):
            count(m, sweep, self._passes - 1)
        m.d.sync += running.eq(begin | running & ~at_last_row)
        final = sweep == self._passes - 1
        m.d.sync += run_off.reserve.eq(beginning & final)

        # The lower half holds the partial sums; the first pass reads the upper half, the biases.
        half, biases = 1 << self._row_bits, self._biases.astype(np.uint32).tolist()
        m.submodules.sums = sums = ram(SUM_BITS, 2 * half, [0] * half + biases)
        read = sums.read_port()
        m.d.comb += read.addr.eq(register(m, Cat(row, sweep == 0)))
        total = register(m, read.data.as_signed())

        table = self.load.payload.address[self._row_bits :]
        writes = self._weight_writes(m, table)
        address, take = Cat(row, sweep), beginning
        for lane, sample in enumerate(samples):
            weight = self._weight(m, lane, address, *writes)
            address, take = register(m, address), register(m, take)
            total = multiply_add(m, f"lane_{lane}", sample, weight, total, take)

        # `address` has passed every lane; the last lane's sum is three cycles behind it.
        valid = register(m, running, self._lanes + 3, reset=True)
        late = register(m, address, 2)
        done_row = register(m, late[: self._row_bits])
        done_final = register(m, late[self._row_bits :] == self._passes - 1)
        self._write_sums(m, sums, table, total, done_row, valid)

        shift = Signal(range(MAX_SHIFT + 1), init=self._shift, reset_less=True)
        with m.If(register(m, self.load.valid & (table == Table.SHIFT))):
            m.d.sync += shift.eq(writes[2])
        m.d.comb += run_off.i.payload.eq(_shift_and_saturate(m, total, shift))
        m.d.comb += run_off.i.valid.eq(register(m, valid & done_final, 4, reset=True))
        return m

    def _gather(self, m: Module, taken: Signal) -> tuple[list[Signal], Signal]:
        """Collect a pass's samples. The lanes take them one a cycle, just ahead of the next ones.

        A short last pass leaves old samples in some lanes, where they meet weights of zero.
        """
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

    def _weight_writes(self, m: Module, table: Any) -> tuple[Any, Any, Any]:
        """A loaded word's lanes (one-hot), its address in that lane, and the word itself.

        Columns are dealt to the lanes as they come, which spares a division by their number.
        """
        load = register(m, self.load.payload)
        row = load.address[: self._row_bits]
        valid = register(m, self.load.valid & at_most(table, self._columns - 1))
        lanes, sweep = Signal(self._lanes, init=1), Signal(range(self._passes))
        with m.If(valid & register(m, self.load.payload.address[: self._row_bits].all())):
            m.d.sync += [lanes.eq(lanes.rotate_left(1)), sweep.eq(sweep + lanes[-1])]
        with m.If(register(m, self.load.valid & (table == self._columns))):
            m.d.sync += [lanes.eq(1), sweep.eq(0)]
        return Mux(valid, lanes, 0), Cat(row, sweep), load.word

    def _weight(self, m: Module, lane: int, address: Any, lanes: Any, place: Any, word: Any) -> Any:
        contents = np.zeros((self._passes, 1 << self._row_bits), int)
        own = self._weights[:, lane :: self._lanes].T
        contents[: len(own), : self._rows] = own
        weights = ram(signed(WEIGHT_BITS), contents.size, contents.ravel().tolist())
        m.submodules[f"weights_{lane}"] = weights
        write, read = weights.write_port(), weights.read_port()
        m.d.comb += [write.en.eq(lanes[lane]), write.addr.eq(place), write.data.eq(word)]
        m.d.comb += read.addr.eq(address)
        return read.data

    def _write_sums(
        self, m: Module, sums: Any, table: Any, total: Any, row: Any, valid: Any
    ) -> None:
        write = sums.write_port(granularity=WORD_BITS)
        halves = Cat(table == Table.BIASES_LOW, table == Table.BIASES_HIGH)
        loading = register(m, Mux(self.load.valid, halves, 0))
        load = register(m, self.load.payload)
        with m.If(valid):
            m.d.comb += [write.en.eq(0b11), write.addr.eq(row), write.data.eq(total)]
        with m.Else():
            m.d.comb += [
                write.en.eq(loading),
                write.addr.eq(Cat(load.address[: self._row_bits], Const(1))),
                write.data.eq(load.word.replicate(2)),
            ]


def _shift_and_saturate(m: Module, total: Any, shift: Signal) -> Signal:
    """Four cycles."""
    coarse = register(m, total >> Cat(Const(0, 2), shift[2:]))
    fine = register(m, coarse >> shift[:2])
    top = fine[WORD_BITS - 1 :]
    fits, negative = register(m, top.all() | ~top.any()), register(m, fine[-1])
    limit = Mux(negative, -WORD_MAX - 1, WORD_MAX)
    return register(m, Mux(fits, register(m, fine[:WORD_BITS].as_signed()), limit))
