"""A design on a board's clock and pins."""

from typing import Any

from amaranth import ClockDomain, Elaboratable, Module
from amaranth.lib import io

from vibzip.constraints.boards import Board
from vibzip.hdl.clocking import Clocking
from vibzip.hdl.core import ExercisedCore
from vibzip.hdl.node import SerialNode


class Top(Elaboratable):
    def __init__(self, board: Board, design: SerialNode | ExercisedCore) -> None:
        self._board, self._design = board, design

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = ClockDomain()
        m.submodules.clocking = Clocking(self._board)
        m.submodules.design = design = self._design
        if isinstance(design, SerialNode):
            uart = platform.request("uart", dir="-")
            m.submodules.rx = rx = io.Buffer("i", uart.rx)
            m.submodules.tx = tx = io.Buffer("o", uart.tx)
            m.d.comb += [design.rx.eq(rx.i), tx.o.eq(design.tx)]
        else:
            m.submodules.led = led = io.Buffer("o", platform.request("led", dir="-"))
            m.d.comb += led.o.eq(design.parity)
        return m
