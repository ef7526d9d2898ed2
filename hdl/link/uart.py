"""A UART: eight data bits, no parity, one stop bit."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.streams import sink, source
from vibzip.model.errors import InputError

SMALLEST_DIVISOR = 8
_TOLERANCE = 0.02
"""Two ends may differ by about 4% before the stop bit is missed; this is our half."""


def divisor(clock_hz: float, baud: int) -> int:
    """The cycles in a bit."""
    cycles = round(clock_hz / baud) if baud > 0 else 0
    if cycles < SMALLEST_DIVISOR or abs(clock_hz / cycles / baud - 1) > _TOLERANCE:
        raise InputError(
            f"a {clock_hz / 1e6:g} MHz clock cannot make {baud} baud; choose a --baud that "
            f"divides it {SMALLEST_DIVISOR} times or more, such as 1000000"
        )
    return cycles


def _bit_timer(m: Module, cycles: int, hold: Any, first: int) -> Signal:
    """Pulses `first` cycles after `hold` was last high, and then every `cycles`."""
    timer, tick = Signal(range(cycles), init=first - 1), Signal()
    m.d.sync += [timer.eq(timer - 1), tick.eq(timer == 1)]
    with m.If(tick):
        m.d.sync += timer.eq(cycles - 1)
    with m.If(hold):
        m.d.sync += [timer.eq(first - 1), tick.eq(0)]
    return tick


class Transmitter(wiring.Component):
    """Sends each byte in 10 · `cycles` cycles, back to back."""

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"i": sink(8), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The bits to come, under a 1 that is the stop bit and also shows where they end.
        bits, idle = Signal(9), Signal(init=1)
        tick = _bit_timer(m, self._cycles, hold=0, first=self._cycles)
        m.d.sync += idle.eq(bits == 0)
        m.d.comb += self.i.ready.eq(tick & idle)
        with m.If(tick & ~idle):
            m.d.sync += [self.tx.eq(bits[0]), bits.eq(bits[1:])]
        with m.Elif(tick & self.i.valid):
            m.d.sync += [self.tx.eq(0), bits.eq(Cat(self.i.payload, 1))]
        return m


class Receiver(wiring.Component):
    """Samples each bit in its middle. A glitch, or a byte with no stop bit, gives nothing.

    A byte that has not been taken when the next one is complete is lost.
    """

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"rx": In(1, init=1), "o": source(8)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, previous = Signal(init=1), Signal(init=1)
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        m.d.sync += previous.eq(line)

        # Ones, into which the frame is shifted until its start bit reaches the far end.
        bits, receiving, begun = Signal(9), Signal(), Signal()
        tick = _bit_timer(m, self._cycles, hold=~receiving, first=self._cycles // 2)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(~receiving):
            m.d.sync += [receiving.eq(previous & ~line), bits.eq(-1), begun.eq(0)]
        with m.Elif(tick):
            m.d.sync += [bits.eq(Cat(bits[1:], line)), begun.eq(1)]
            with m.If(~begun & line):
                m.d.sync += receiving.eq(0)
            with m.If(~bits[0]):
                m.d.sync += receiving.eq(0)
                with m.If(line):
                    m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(bits[1:])]
        return m
