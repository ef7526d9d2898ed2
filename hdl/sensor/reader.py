"""The SPI reader: it starts the sensor, reads each sample, and says when it cannot."""

import math
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import count, register
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.streams import WORD, source
from vibzip.hdl.sensor.script import LONGEST, PATIENCE_BITS, Op, script
from vibzip.model.sensors.reports import Fault
from vibzip.model.sensors.sensors import Sensor

FAULT = range(len(Fault))


def sensor_pins(sensor: Sensor) -> dict[str, Any]:
    return {
        "sck": Out(1, init=bool(sensor.spi_mode)),
        "mosi": Out(1),
        "miso": In(1),
        "cs_n": Out(1, init=1),
        "ready": In(1),
    }


class Reader(wiring.Component):
    """Runs the sensor's `script`, and starts it again after any fault.

    `tick` pulses for each sample. If `live` is high then, its three counts follow on `o` before
    the next. While there is a `fault`, `tick` goes on at the nominal rate. It does not pulse
    between reset and the first sample or fault.

    A sample that is half a period late is SILENT, and 64 equal ones in a row are STUCK. One
    register is checked after each sample, so up to eight samples may precede a fault that has
    spoiled them. A fault lasts until a sample differs from the one before.

    The clock is the fastest that the sensor takes, and `miso` is read just before it falls. Two
    block RAMs: the script, and the last sample's bits.
    """

    def __init__(self, sensor: Sensor, range_g: int, clock_hz: float) -> None:
        self._sensor, self._steps = sensor, script(sensor, range_g)
        self._half_bit = math.ceil(clock_hz / sensor.spi_hz / 2)
        self._period = round(clock_hz / sensor.rate)
        super().__init__(
            {
                **sensor_pins(sensor),
                "tick": Out(1),
                "live": Out(1),
                "fault": Out(FAULT),
                "o": source(WORD, always_ready=True),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.steps = steps = ram(12, LONGEST, [x | op << 8 for x, op in self._steps])
        port, place = steps.read_port(), Signal(range(LONGEST))
        m.d.comb += port.addr.eq(place)
        operand, op = port.data[:8], port.data[8:]

        def doing(*ops: Op) -> Any:
            return op.matches(*map(int, ops))

        # A step that moves no byte lasts a bit, or until it is `blocked` no more.
        fetching, blocked, ends = Signal(init=1), Signal(), Signal()
        divider, phase, moves = Signal(range(self._half_bit)), Signal(4), op[3]
        turns = ~fetching & ~blocked & (divider == self._half_bit - 1)
        with m.If(~fetching & ~blocked):
            count(m, divider, self._half_bit - 1)
        m.d.comb += ends.eq(turns & phase[0] & (~moves | phase[1:].all()))
        m.d.sync += fetching.eq(ends)
        with m.If(turns):
            m.d.sync += phase.eq(Mux(ends, 0, phase + 1))

        # The pins lag by a cycle, in which the step is still on the ROM's output.
        bit = register(m, operand.bit_select(~phase[1:], 1))
        with m.If(~fetching):
            m.d.sync += [
                self.cs_n.eq(~moves & ~doing(Op.HOLD)),
                self.sck.eq(Mux(moves, phase[0], bool(self._sensor.spi_mode))),
                self.mosi.eq(operand.bit_select(~phase[1:], 1) & doing(Op.SEND)),
            ]
        sampling = register(m, turns & phase[0], reset=True)
        keeps = sampling & doing(Op.KEEP, Op.EMIT)
        differs = self._counts(m, keeps, phase[1:], operand[:3])
        m.d.sync += self.o.valid.eq(sampling & fetching & doing(Op.EMIT) & self.live)

        ready, pending = Signal(), Signal()
        m.submodules.synchroniser = FFSynchronizer(self.ready, ready)
        wrong, changed, heard = Signal(), Signal(), Signal()
        patience, restarts, sampled = Signal(PATIENCE_BITS + 1), Signal(), Signal()
        lively = ends & doing(Op.JUDGE) & changed
        tick, late = self._time(m, sampled, lively & ~self.live)
        gives_up = register(m, patience[-1] | late)
        m.d.comb += blocked.eq(
            doing(Op.WAIT) & ~patience[-1] | doing(Op.AWAIT) & ~pending & ~gives_up
        )

        with m.If(tick):
            m.d.sync += patience.eq(patience + 1)
        with m.If(keeps & differs):
            m.d.sync += changed.eq(1)
        with m.If(sampling & doing(Op.EXPECT_IDENTITY, Op.EXPECT_SETUP) & (bit != self.miso)):
            m.d.sync += wrong.eq(1)
            m.d.sync += self.fault.eq(Mux(op[0], Fault.WRONG_SETUP, Fault.WRONG_IDENTITY))
        with m.If(ends):
            m.d.sync += place.eq(Mux(doing(Op.JUMP), operand, place + 1))
            m.d.comb += restarts.eq(doing(Op.PAUSE) & wrong | doing(Op.AWAIT) & gives_up)
            with m.If(doing(Op.WAIT)):
                m.d.sync += [patience.eq(0), pending.eq(0), heard.eq(0)]
            with m.If(doing(Op.AWAIT) & gives_up):
                m.d.sync += self.fault.eq(Mux(heard & patience[-1], Fault.STUCK, Fault.SILENT))
            with m.Elif(doing(Op.AWAIT)):
                m.d.comb += sampled.eq(1)
                m.d.sync += [pending.eq(0), heard.eq(1), changed.eq(0)]
        with m.If(lively):
            m.d.sync += [self.live.eq(1), self.fault.eq(Fault.NONE), patience.eq(0)]
        with m.If(restarts):
            m.d.sync += [place.eq(0), self.live.eq(0), wrong.eq(0)]
        with m.If(ready & ~register(m, ready)):
            m.d.sync += pending.eq(1)
        m.d.comb += self.tick.eq(tick & (self.live | self.fault.any()))
        return m

    def _counts(self, m: Module, keeps: Any, bit: Any, byte: Any) -> Any:
        """Shift `miso` into `o`. Gives whether it differs from the last sample's same bit."""
        word = Signal(len(self.o.payload), reset_less=True)
        with m.If(keeps):
            m.d.sync += word.eq(Cat(self.miso, word))
        swapped = self._sensor.byte_order == "little"
        m.d.comb += self.o.payload.eq(word.rotate_left(8) if swapped else word)

        attrs = {"ram_style": "block", "no_rw_check": 1}
        m.submodules.last = last = memory.Memory(shape=1, depth=64, init=[], attrs=attrs)
        read, write = last.read_port(), last.write_port()
        # `bit` has moved on by the cycle that `keeps`, so the read, a cycle sooner, looks ahead.
        m.d.comb += [read.addr.eq(Cat((bit + 1)[:3], byte)), write.addr.eq(Cat(bit, byte))]
        m.d.comb += [write.data.eq(self.miso), write.en.eq(keeps)]
        return read.data != self.miso

    def _time(self, m: Module, sampled: Any, revives: Any) -> tuple[Any, Any]:
        """A pulse for each sample, read or missed; and whether a live sensor's is overdue."""
        half, odd = divmod(self._period, 2)
        timer, halves, tick = Signal(range(half + 1)), Signal(2), Signal()
        m.d.sync += [timer.eq(timer + 1), tick.eq(0)]
        halfway = timer == Mux(halves[0] & odd, half, half - 1)
        with m.If(halfway):
            m.d.sync += [timer.eq(0), halves.eq(halves + 1)]
        with m.If(self.live & sampled | revives):
            m.d.sync += [timer.eq(0), halves.eq(0), tick.eq(self.live)]
        with m.Elif(~self.live & halves[1]):
            m.d.sync += [halves.eq(0), tick.eq(1)]
        return tick, halves.all()
