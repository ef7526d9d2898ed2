"""The `sync` domain of a board: its PLL if it uses one, and a reset that waits for it."""

from typing import Any

from amaranth import ClockSignal, Const, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from vibzip.constraints.boards import Board, Ecp5Pll, Ice40Pll

_SETTLING_BITS = 10
"""iCE40 block RAM reads zero for 3 µs after configuration; 1,024 cycles at 48 MHz are 21 µs."""


class Clocking(Elaboratable):
    def __init__(self, board: Board) -> None:
        self._board = board

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        crystal, locked = platform.request(platform.default_clk, dir="-"), Signal()
        if isinstance(pll := self._board.pll, Ice40Pll):
            m.submodules.pll = _ice40(pll, crystal, locked)
        else:
            m.submodules.crystal = buffer = io.Buffer("i", crystal)
            if pll:
                m.submodules.pll = _ecp5(pll, self._board, buffer.i, locked)
            else:
                m.d.comb += [ClockSignal().eq(buffer.i), locked.eq(1)]

        steady = Signal()
        m.submodules.lock = FFSynchronizer(locked, steady)
        timer = Signal(_SETTLING_BITS + 1, reset_less=True)
        resetting = Signal(init=1, reset_less=True)
        with m.If(~steady):
            m.d.sync += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.sync += timer.eq(timer + 1)
        m.d.sync += resetting.eq(~timer[-1])
        m.d.comb += ResetSignal().eq(resetting)
        return m


def _ice40(pll: Ice40Pll, crystal: Any, locked: Signal) -> Instance:
    # The crystal is on the PLL's own pad, which cannot also be an ordinary input.
    return Instance(
        "SB_PLL40_PAD",
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=pll.divr,
        p_DIVF=pll.divf,
        p_DIVQ=pll.divq,
        p_FILTER_RANGE=pll.filter_range,
        i_PACKAGEPIN=crystal.io,
        i_RESETB=Const(1),
        i_BYPASS=Const(0),
        o_PLLOUTGLOBAL=ClockSignal(),
        o_LOCK=locked,
    )


def _ecp5(pll: Ecp5Pll, board: Board, crystal: Any, locked: Signal) -> Instance:
    return Instance(
        "EHXPLLL",
        a_FREQUENCY_PIN_CLKI=f"{board.crystal_hz / 1e6:g}",
        a_FREQUENCY_PIN_CLKOP=f"{board.clock_hz / 1e6:g}",
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_CLKI_DIV=pll.input_divisor,
        p_CLKFB_DIV=pll.feedback_divisor,
        p_CLKOP_DIV=pll.output_divisor,
        p_CLKOP_CPHASE=pll.output_divisor // 2 - 1,
        p_CLKOP_ENABLE="ENABLED",
        p_FEEDBK_PATH="CLKOP",
        i_RST=Const(0),
        i_STDBY=Const(0),
        i_CLKI=crystal,
        i_CLKFB=ClockSignal(),
        o_CLKOP=ClockSignal(),
        o_LOCK=locked,
    )
