"""A design on a board's clock and pins."""

import math
from typing import Any

from amaranth import ClockDomain, Elaboratable, Module, Signal
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import io

from vibzip.constraints.boards import Board
from vibzip.constraints.wiring import INPUTS, Part
from vibzip.hdl.sensor.node import SerialSensorNode
from vibzip.hdl.top.clocking import Clocking
from vibzip.hdl.top.core import ExercisedCore
from vibzip.hdl.top.node import SerialNode

Design = SerialNode | SerialSensorNode | ExercisedCore
_SENSOR = ("cs_n", "sck", "mosi", "miso", "ready")
_FLASH_BITS = 3
"""The LED is lit for an eighth of each beat, as a sensor node's is."""


class Top(Elaboratable):
    """A sensor node heeds its CTS pin only if `cts`. Without `heartbeat`, a `SerialNode` saves the
    cells of a counter and keeps the LED lit."""

    def __init__(
        self, board: Board, design: Design, *, cts: bool = False, heartbeat: bool = True
    ) -> None:
        self._board, self.design, self._cts, self._heartbeat = board, design, cts, heartbeat

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = ClockDomain()
        m.submodules.clocking = Clocking(self._board)
        m.submodules.design = design = self.design
        wiring = self._board.wiring
        for part, value in wiring.ties:
            _attach(m, part.resource, _request(platform, part), value)

        if isinstance(design, ExercisedCore):
            led = design.parity
        else:
            signals = {"rx": design.rx, "tx": design.tx}
            if isinstance(design, SerialSensorNode):
                signals |= {name: getattr(design, name) for name in _SENSOR + ("cts",) * self._cts}
                if "radio_tx" in wiring.headers:
                    signals["radio_tx"] = design.tx
                led = design.led
            else:
                led = self._beat(m) if self._heartbeat else 1
            uart = None if "rx" in wiring.headers else platform.request("uart", dir="-")
            for name, value in signals.items():
                on_header = name in wiring.headers
                port = self._header(platform, name) if on_header else getattr(uart, name)
                _attach(m, name, port, value)
        _attach(m, "led", _request(platform, wiring.led), led)
        return m

    def _header(self, platform: Any, name: str) -> Any:
        pin, pull = self._board.wiring.headers[name], INPUTS.get(name)
        if self._board.is_ice40:
            attributes = Attrs(IO_STANDARD="SB_LVCMOS", PULLUP=int(bool(pull)))
        else:
            attributes = Attrs(IO_TYPE="LVCMOS33", PULLMODE=(pull or "none").upper())
        pins = Pins(pin.number, dir="i" if pull else "o", conn=pin.connector)
        platform.add_resources([Resource(name, 0, pins, attributes)])
        return platform.request(name, dir="-")

    def _beat(self, m: Module) -> Any:
        timer, lit = Signal(round(math.log2(self._board.clock_hz)), reset_less=True), Signal()
        m.d.sync += [timer.eq(timer + 1), lit.eq(timer[-_FLASH_BITS:].all())]
        return lit


def _request(platform: Any, part: Part) -> Any:
    resource = platform.request(part.resource, dir="-")
    return getattr(resource, part.signal) if part.signal else resource


def _attach(m: Module, name: str, port: Any, value: Any) -> None:
    is_input = name in INPUTS
    m.submodules[name] = buffer = io.Buffer("i" if is_input else "o", port)
    m.d.comb += value.eq(buffer.i) if is_input else buffer.o.eq(value)
