"""The DCT-IV's arithmetic: its twiddles, and a complex butterfly on two multipliers.

Both work in slots of four cycles, which `phase` counts, and make one real product a cycle.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import lookup, register
from vibzip.hdl.lib.multiplier import SUM, multiply_add
from vibzip.hdl.lib.streams import WORD
from vibzip.model.dsp.dct4 import (
    COSINES,
    DROPPED_BITS,
    FEWEST_BITS,
    FRACTION_BITS,
    QUARTER,
    TWIDDLE_BITS,
    tilts,
)
from vibzip.model.dsp.fixed import WORD_BITS

VALUE = signed(WORD_BITS + FRACTION_BITS)


class Twiddles(wiring.Component):
    """Gives cos, -sin, sin and cos of `angle`, or with `conjugate` cos, sin, sin and -cos.

    `angle` has `largest` steps to two right angles. It is read from phase 3 to the next phase 2,
    and `factor` follows two cycles behind. With `tilted`, the factors are instead those of
    `dct4.tilts(bits)` for the first operand, or with `second` for the second.
    """

    def __init__(self, largest: int) -> None:
        self._largest = largest
        flags = {name: In(1) for name in ("conjugate", "tilted", "second")}
        ports = {"phase": In(2), "angle": In(range(largest)), "bits": In(4), **flags}
        super().__init__({**ports, "factor": Out(WORD)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        steps = self._largest // 2
        init = COSINES[: QUARTER : QUARTER // steps].tolist()
        m.submodules.cosines = cosines = memory.Memory(shape=TWIDDLE_BITS, depth=steps, init=init)
        read = cosines.read_port()

        within, obtuse = self.angle[:-1], self.angle[-1]
        sine = ~self.phase[1]
        mirrored = sine ^ obtuse
        m.d.comb += read.addr.eq((within ^ mirrored.replicate(len(within))) + mirrored)
        # The table stops one short of the right angle, which keeps its size a power of two.
        right_angle = register(m, mirrored & (within == 0))
        flipped = self.phase == Mux(self.conjugate, 2, 0)
        negative = register(m, flipped ^ (obtuse & ~sine))

        sizes = range(FEWEST_BITS, exact_log2(self._largest) + 1)
        by_low_bits = {bits % 8: tilts(bits) for bits in sizes}
        entries = [value for low in range(8) for value in by_low_bits.get(low, [0] * 4)]
        tilt = register(m, lookup(m, Cat(sine, self.second, self.bits[:3]), entries, TWIDDLE_BITS))

        size = Mux(self.tilted, tilt, Mux(right_angle, 0, read.data))
        m.d.comb += self.factor.eq(register(m, (size ^ negative.replicate(WORD_BITS)) + negative))
        return m


class Butterfly(wiring.Component):
    """a ± w·b, rounded and halved as in `dct4.transform`, with w's four factors from `Twiddles`.

    Counting from a phase 0, `word` is b's real and imaginary parts in cycles 1 and 3 and a's in 6
    and 8, and `factor` is read in cycles 1 to 4. `result` is the real parts of the sum and of the
    difference in cycles 7 and 8, and their imaginary parts in 9 and 10.

    With `alone`, both results are w·b. With `whole`, they are rounded at the last whole bit.
    """

    def __init__(self) -> None:
        flags = {name: In(1) for name in ("halve", "alone", "whole")}
        ports = {"phase": In(2), "word": In(VALUE), "factor": In(WORD), **flags}
        super().__init__({**ports, "result": Out(VALUE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        odd = self.phase[0]
        a = Signal(VALUE, reset_less=True)
        with m.If(~odd):
            m.d.sync += a.eq(Mux(self.alone, 0, self.word))

        # The real part's product is ready a cycle before the imaginary's, and each is used twice.
        product = self._product(m)
        kept = Signal(VALUE, reset_less=True)
        with m.If(self.phase != 1):
            m.d.sync += kept.eq(product)
        minus = register(m, odd & ~self.alone)
        term = (Mux(self.phase == 3, product, kept) ^ minus.replicate(len(kept))).as_signed()
        # The bit below the operands carries one in, without a second adder.
        carry = minus | self.halve
        total = (Cat(carry, a).as_signed() + Cat(carry, term[: len(a)]).as_signed())[1:]
        m.d.comb += self.result.eq(Mux(self.halve, total[1:], total))
        return m

    def _product(self, m: Module) -> Any:
        """The parts of w·b, in cycles 7 and 8.

        The two multipliers form a ring two cycles long, and each part goes round it twice.
        """
        odd, addend = self.phase[0], Signal(SUM)
        fraction, whole = self.word[:FRACTION_BITS], self.word[FRACTION_BITS:]
        partial = multiply_add(m, "times_whole", whole, self.factor, addend, odd)
        coarse = register(m, self.factor[FRACTION_BITS:].as_signed())
        total = multiply_add(m, "times_fraction", register(m, fraction), coarse, partial, ~odd)
        rounding = Mux(self.whole, 1 << TWIDDLE_BITS - 1, ~self.halve << DROPPED_BITS - 1)
        m.d.comb += addend.eq(Mux(register(m, self.phase[1]), rounding, total))
        return total[DROPPED_BITS:][: VALUE.width]
