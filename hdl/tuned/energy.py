"""The sum of squares, and the two ways of reading it."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import select
from vibzip.hdl.lib.multiplier import LATENCY, multiply_add
from vibzip.hdl.lib.streams import WORD
from vibzip.hdl.tuned.unit import Unit
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.tuned import frames
from vibzip.model.tuned.frames import ENERGY_BITS, OCTAVE


class Energy(Unit):
    """Adds the square of `value` in each cycle of `counts`, and is `squaring` until it has.

    `drain` takes one cycle. `normalise` shifts by words and then by bits, in up to 19. One DSP.
    """

    OPERATIONS = (frames.normalise, frames.drain)

    def __init__(self) -> None:
        super().__init__({"value": In(WORD), "counts": In(1), "squaring": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        square = multiply_add(m, "squarer", self.value, self.value, 0)[:-1]
        stages = Signal(LATENCY)
        m.d.sync += stages.eq(Cat(self.counts, stages))
        m.d.comb += self.squaring.eq(stages[:-1].any())

        normalising, drains = self.performs(m, frames.normalise), self.starts(frames.drain)
        energy = Signal(ENERGY_BITS)
        top = energy[-WORD_BITS:]
        # The place that the top bit had before the shifts.
        word = Signal(range(ENERGY_BITS // WORD_BITS), init=ENERGY_BITS // WORD_BITS - 1)
        bit = Signal(range(WORD_BITS), init=WORD_BITS - 1)
        leaps = normalising & ~top.any() & word.any()
        normalised = normalising & (energy[-1] | ~bit.any())
        with m.If(normalised):
            m.d.sync += [energy.eq(0), word.eq(word.init), bit.eq(bit.init)]
        with m.Elif(drains | leaps):
            m.d.sync += [energy.eq(energy << WORD_BITS), word.eq(word - normalising)]
        with m.Elif(normalising):
            m.d.sync += [energy.eq(energy << 1), bit.eq(bit - 1)]
        with m.Elif(stages[-1]):
            m.d.sync += energy.eq(energy + square)

        logarithm = Cat(top[-1 - exact_log2(OCTAVE) : -1], bit, word)
        m.d.comb += self.done.eq(drains | normalised)
        m.d.comb += self.result.eq(select((drains, top), (normalising, logarithm)))
        return m
