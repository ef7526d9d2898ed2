"""The firmware's busiest routines in logic, for a device that has cells to spare."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import at_most, lookup, register, select
from vibzip.hdl.tuned.unit import Unit
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.jit.native import plain
from vibzip.model.tuned.firmware.logarithms import LARGEST_POWER, bend, log, power, straighten
from vibzip.model.tuned.frames import OCTAVE

_FRACTION_BITS = exact_log2(OCTAVE)


class Logarithms(Unit):
    """`straighten`, of a 16-bit number, is done two cycles after its start; the others after four.

    The controller holds the argument meanwhile, so the pipelines need no control. No DSP or RAM.
    """

    OPERATIONS = (straighten, log, power)

    def __init__(self) -> None:
        super().__init__({})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        x = self.argument.as_signed()
        straightening, logging, raising = (self.performs(m, each) for each in self.OPERATIONS)
        halfway = register(m, self.starts(log, power), 2, reset=True) | self.starts(straighten)
        m.d.sync += self.done.eq(register(m, halfway, reset=True))

        allowed = Mux(at_most(self.argument, LARGEST_POWER), self.argument, LARGEST_POWER)
        held = register(m, allowed[: LARGEST_POWER.bit_length()])
        rough = Mux(logging, _rough_logarithm(m, self.argument), x[:WORD_BITS].as_signed())
        fraction = Mux(raising, held, -rough)[:_FRACTION_BITS]
        bends = [plain(bend)(each) for each in range(OCTAVE)]
        bent = register(m, lookup(m, fraction, bends, range(max(bends) + 1)))

        straight = register(m, rough + bent)
        mantissa = register(m, (Cat(held[:_FRACTION_BITS], 1) - bent)[: _FRACTION_BITS + 1])
        raised = register(
            m, (mantissa << held[_FRACTION_BITS:])[_FRACTION_BITS : len(x) + _FRACTION_BITS]
        )
        positive = register(m, ~x[-1] & x.any())
        m.d.comb += self.result.eq(
            select(
                (straightening | logging & positive, straight),
                (logging & ~positive, -OCTAVE),
                (raising & ~x[-1], raised),
            )
        )
        return m


def _rough_logarithm(m: Module, value: Any) -> Any:
    """The place of the top bit, and the bits after it. Two cycles."""
    place = Cat()
    for shifts in ((16, 8), (4, 2, 1)):
        for shift in shifts:
            found = value[-shift:].any()
            value, place = Mux(found, value, (value << shift)[: len(value)]), Cat(found, place)
        value, place = register(m, value), register(m, place)
    return Cat(value[-1 - _FRACTION_BITS : -1], place)
