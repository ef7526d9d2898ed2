"""The running means of magnitudes, and the context that they give."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.model.format1.layout import (
    CONTEXTS,
    FIRST_NEIGHBOURS,
    MAGNITUDE_BITS,
    MEAN_BITS,
    MEAN_FRACTION_BITS,
    NEIGHBOUR_SHIFT,
)


class Contexts(wiring.Component):
    """`contexts.context` and both uses of `contexts.follow`, which take turns on one adder.

    - `clears` starts the neighbours' mean afresh.
    - `blends` mixes it with `history`, and from the next cycle `context` is that of the mixture.
    - `follows` moves it toward `magnitude`.
    - `learns` moves `history` toward `magnitude` by `shift`, into `later`, which spoils `context`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                **{name: In(1) for name in ("clears", "blends", "follows", "learns")},
                "blend": In(2),
                "shift": In(2),
                "history": In(MEAN_BITS),
                "magnitude": In(MAGNITUDE_BITS),
                "context": Out(range(CONTEXTS)),
                "later": Out(MEAN_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        neighbours, mixture = (Signal(MEAN_BITS, reset_less=True) for _ in range(2))
        mean = Mux(self.follows, neighbours, self.history)
        goal = Mux(self.blends, neighbours, Cat(Const(0, MEAN_FRACTION_BITS), self.magnitude))
        shift = Mux(self.blends, self.blend, Mux(self.follows, NEIGHBOUR_SHIFT, self.shift))
        moved = mean + (goal - mean >> shift)
        with m.If(self.clears):
            m.d.sync += neighbours.eq(FIRST_NEIGHBOURS)
        with m.Elif(self.follows):
            m.d.sync += neighbours.eq(moved)
        with m.If(self.blends | self.learns):
            m.d.sync += mixture.eq(moved)

        half_octave = mixture[0]
        for top in range(1, MEAN_BITS):
            half_octave = Mux(mixture[top], Cat(mixture[top - 1], Const(top)), half_octave)
        m.d.comb += [self.context.eq(half_octave), self.later.eq(mixture)]
        return m
