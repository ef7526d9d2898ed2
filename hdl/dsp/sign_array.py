"""A product with a ±1 matrix, which takes neither multipliers nor weight memory."""

from typing import Any

import numpy as np
from amaranth import Module, Mux, Signal, signed

from vibzip.hdl.dsp.systolic import Sweep, SystolicArray
from vibzip.hdl.lib.logic import linear_logic, register
from vibzip.hdl.lib.streams import WORD, writes_to
from vibzip.model.dsp import signs
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.stream.parameters import Table


class SignArray(SystolicArray):
    """W is `signs.matrix` of a loadable seed. Each lane is an adder, and the LFSR of its column.

    Biases must fit a word; then the sums need only as many bits as the block's length adds.
    """

    def __init__(self, seed: int, columns: int, biases: np.ndarray, shift: int, lanes: int) -> None:
        super().__init__(columns, biases, shift, lanes)
        self._seed = seed

    def _chain(self, m: Module, samples: list[Signal], sweep: Sweep, total: Any) -> Any:
        seed = Signal(signs.SEED_BITS, init=self._seed, reset_less=True)
        with m.If(writes_to(self.load, Table.SEED)):
            m.d.sync += seed.eq(self.load.payload.word)

        # The lanes take their columns' first states from here, one a cycle, as they do samples.
        takes = [register(m, sweep.beginning, reset=True)]
        for _ in samples[1:]:
            takes.append(register(m, takes[-1], reset=True))
        column, first_pass, dealing = Signal(signs.SEED_BITS), Signal(init=1), Signal()
        m.d.sync += dealing.eq(sweep.beginning | dealing & ~takes[-1])
        with m.If(sweep.beginning):
            m.d.sync += first_pass.eq(sweep.final)
        with m.If(sweep.beginning & first_pass):
            m.d.sync += column.eq(seed)
        with m.Elif(dealing):
            m.d.sync += column.eq(linear_logic(lambda s: signs.advance(s, signs.STRIDE), column))

        sum_shape = signed(signs.sum_bits(self._columns))
        total = total[: sum_shape.width]
        in_last_pass = self._columns - (self._passes - 1) * self._lanes
        for lane, (sample, take) in enumerate(zip(samples, takes, strict=True)):
            held, state = Signal(WORD, reset_less=True), Signal(signs.SEED_BITS, reset_less=True)
            m.d.sync += state.eq(Mux(take, column, linear_logic(signs.advance, state)))
            with m.If(take):
                # By now `first_pass` speaks of the next pass, so it says that this is the last.
                m.d.sync += held.eq(sample if lane < in_last_pass else Mux(first_pass, 0, sample))
            inverted = register(m, (held ^ state[0].replicate(WORD_BITS))[:WORD_BITS].as_signed())
            following = Signal(sum_shape, reset_less=True, name=f"total_{lane}")
            m.d.sync += following.eq(total + inverted + register(m, state[0]))
            total = following
        return total
