"""One DSP block."""

from typing import Any

from amaranth import ClockSignal, Const, Instance, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.streams import WORD
from vibzip.model.dsp.fixed import SUM_BITS

SUM = signed(SUM_BITS)
LATENCY = 3


class MultiplyAdd(wiring.Component):
    """total = a · b + addend, three cycles after `a` and `b` and one after `addend`.

    `a` is taken only while `take` is high, and is kept otherwise. It cannot stall and has no reset,
    which lets every register be the DSP block's own.

    Unless it `adds`, `addend` is ignored and the total comes a cycle sooner. That is not for iCE40.
    """

    def __init__(self, *, adds: bool = True) -> None:
        self._adds = adds
        ports = {"a": In(WORD), "take": In(1, init=1), "b": In(WORD), "addend": In(SUM)}
        super().__init__({**ports, "total": Out(SUM)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        device = getattr(platform, "device", "")
        if device == "iCE40UP5K":
            assert self._adds
            m.submodules.dsp = self._sb_mac16()
            return m
        kept = Signal(WORD, reset_less=True)
        a = Mux(self.take, self.a, kept)
        m.d.sync += kept.eq(a)
        if device.startswith("LFE5"):
            product = Signal(SUM)
            m.submodules.dsp = _mult18x18d(a, self.b, product)
        else:
            product = register(m, kept * register(m, self.b))
        total = register(m, (product + self.addend)[:SUM_BITS]) if self._adds else product
        m.d.comb += self.total.eq(total)
        return m

    def _sb_mac16(self) -> Instance:
        """Yosys infers this block's registers only for some widths, and nextpnr does not time the
        paths through it, so a register left outside would go unnoticed."""
        unused = ["BHOLD", "CHOLD", "DHOLD", "CI", "ACCUMCI", "SIGNEXTIN"]
        unused += [
            name + half
            for name in ("IRST", "ORST", "OLOAD", "ADDSUB", "OHOLD")
            for half in ("TOP", "BOT")
        ]
        return Instance(
            "SB_MAC16",
            p_A_SIGNED=Const(1),
            p_B_SIGNED=Const(1),
            p_A_REG=Const(1),
            p_B_REG=Const(1),
            p_TOP_8x8_MULT_REG=Const(1),
            p_BOT_8x8_MULT_REG=Const(1),
            p_PIPELINE_16x16_MULT_REG1=Const(1),
            # Each half adds its part of the product (2) to C or D (1), the top with the bottom's
            # carry (3), and shows its output register (1).
            p_TOPADDSUB_LOWERINPUT=Const(2, 2),
            p_BOTADDSUB_LOWERINPUT=Const(2, 2),
            p_TOPADDSUB_UPPERINPUT=Const(1),
            p_BOTADDSUB_UPPERINPUT=Const(1),
            p_TOPADDSUB_CARRYSELECT=Const(3, 2),
            p_TOPOUTPUT_SELECT=Const(1, 2),
            p_BOTOUTPUT_SELECT=Const(1, 2),
            i_CLK=ClockSignal(),
            i_CE=Const(1),
            i_A=self.a,
            i_AHOLD=~self.take,
            i_B=self.b,
            i_C=self.addend[16:],
            i_D=self.addend[:16],
            o_O=self.total,
            **{f"i_{name}": Const(0) for name in unused},
        )


def _mult18x18d(a: Any, b: Any, product: Signal) -> Instance:
    """With its input and output registers. Inferred, it gets none, and with most of the device's
    multipliers in use the routes to and from the fabric's do not fit in 10 ns."""
    operands = {
        f"i_{name}{bit}": word[min(bit, len(word) - 1)]
        for name, word in (("A", a), ("B", b))
        for bit in range(18)
    }
    return Instance(
        "MULT18X18D",
        p_REG_INPUTA_CLK="CLK0",
        p_REG_INPUTB_CLK="CLK0",
        p_REG_OUTPUT_CLK="CLK0",
        # The default, in Lattice's own model of the block, runs these registers at half the clock.
        p_CLK0_DIV="DISABLED",
        p_GSR="DISABLED",
        i_CLK0=ClockSignal(),
        i_CE0=Const(1),
        i_RST0=Const(0),
        i_SIGNEDA=Const(1),
        i_SIGNEDB=Const(1),
        i_SOURCEA=Const(0),
        i_SOURCEB=Const(0),
        **operands,
        **{f"o_P{bit}": wire for bit, wire in enumerate(product)},
    )


def multiply_add(m: Module, name: str, a: Any, b: Any, addend: Any, take: Any = 1) -> Signal:
    """Add a `MultiplyAdd` to `m`, and return its total. With no `addend`, that is the product."""
    m.submodules[name] = block = MultiplyAdd(adds=addend is not None)
    m.d.comb += [block.a.eq(a), block.take.eq(take), block.b.eq(b)]
    m.d.comb += block.addend.eq(0 if addend is None else addend)
    return block.total
