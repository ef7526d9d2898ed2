"""A node with a sensor. It streams from power-up, and needs no host."""

from typing import Any, NamedTuple

from amaranth import Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.streams import chain, sink, source
from vibzip.hdl.link.command_queue import CommandQueue
from vibzip.hdl.link.dispatcher import Dispatcher
from vibzip.hdl.link.framer import Framer
from vibzip.hdl.link.uart import Receiver, Transmitter
from vibzip.hdl.sensor.raw_encoder import RawEncoder
from vibzip.hdl.sensor.reader import Reader, sensor_pins
from vibzip.hdl.sensor.reporter import Reporter
from vibzip.hdl.sensor.scheduler import Scheduler
from vibzip.hdl.sensor.selector import Selector
from vibzip.hdl.sensor.stopwatch import Stopwatch
from vibzip.hdl.sizing import Size
from vibzip.hdl.top.node import add_link
from vibzip.hdl.tuned.encoder import TunedEncoder
from vibzip.model.codecs.raw import Raw
from vibzip.model.errors import InputError
from vibzip.model.sensors.reports import Fault
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import Station
from vibzip.model.stream import commands

_COMMAND_WINDOW_BITS = 9
"""Two of the longest commands, in two of an iCE40's block RAMs. The samples have the SPRAM."""


class Origin(NamedTuple):
    """Where a stream's counters start. Tests put them just below a wrap."""

    position: int = 0
    dropped: int = 0


_ZERO = Origin()


def _connect_pins(m: Module, outer: Any, inner: Any, pins: dict[str, Any]) -> None:
    for name, pin in pins.items():
        ours, theirs = getattr(outer, name), getattr(inner, name)
        m.d.comb += theirs.eq(ours) if pin.flow == In else ours.eq(theirs)


class SensorNode(wiring.Component):
    """The link's bytes in both directions, and the sensor's pins. `station` is built in.

    After a START without SENSOR_MODE it is a `Node`. `led` flashes briefly about once a second,
    and in a fault blinks evenly, four times as fast.
    """

    def __init__(
        self,
        station: Station,
        size: Size,
        clock_hz: float,
        payload_size: int,
        origin: Origin = _ZERO,
    ) -> None:
        if size.channels < len(AXES):
            raise InputError(f"a sensor has {len(AXES)} axes, so --channels must be at least that")
        self._station, self._clock_hz, self._origin = station, clock_hz, origin
        self._framer = Framer(size.channels, in_ram=size.crcs_in_ram, skips_from=origin.position)
        self.encoder: Any
        if isinstance(station.setup, Raw):
            self.encoder = RawEncoder(size.channels, self._framer)
        else:
            self.encoder = TunedEncoder(station.setup, size, self._framer)
        identity = commands.identity(station.geometry, size.channels, _COMMAND_WINDOW_BITS)
        self._dispatcher = Dispatcher(size.channels, identity, payload_size, has_sensor=True)
        super().__init__(
            {"i": sink(8), "o": source(8), **sensor_pins(station.sensor), "led": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        encoder, dispatcher, selector = self.encoder, self._dispatcher, Selector()
        queue = CommandQueue(_COMMAND_WINDOW_BITS, in_block_ram=True)
        add_link(m, self, queue, dispatcher, selector=selector, encoder=encoder)
        wiring.connect(m, dispatcher.samples, selector.host_samples)
        wiring.connect(m, dispatcher.notes, selector.host_notes)
        wiring.connect(m, dispatcher.load, selector.host_load)
        wiring.connect(m, selector.samples, encoder.i)
        wiring.connect(m, selector.notes, encoder.notes)
        wiring.connect(m, selector.load, encoder.load)

        halted, sensing = self._sense(m, selector), dispatcher.sensing
        m.d.comb += [
            selector.sensing.eq(sensing),
            selector.encoder_busy.eq(encoder.busy),
            dispatcher.busy.eq(Mux(sensing, dispatcher.loading & ~halted, selector.busy)),
        ]
        return m

    def _sense(self, m: Module, selector: Any) -> Any:
        """All from the sensor's pins to `selector`. Gives whether the host may load."""
        station, clock_hz, dispatcher = self._station, self._clock_hz, self._dispatcher
        sensor = station.sensor
        # A restart leaves the sensor running.
        restarted = ResetInserter(dispatcher.restart | ~dispatcher.sensing)
        m.submodules.reader = reader = Reader(sensor, station.range_g, clock_hz)
        m.submodules.stopwatch = stopwatch = Stopwatch(clock_hz / sensor.rate)
        m.submodules.scheduler = scheduler = restarted(Scheduler(station, self._origin.dropped))
        m.submodules.reporter = reporter = restarted(Reporter(station, clock_hz))

        _connect_pins(m, self, reader, sensor_pins(sensor))
        wiring.connect(m, reader.o, scheduler.i)
        wiring.connect(m, scheduler.o, selector.sensor_samples)
        wiring.connect(m, scheduler.skips, self._framer.skips)
        wiring.connect(m, reporter.o, selector.sensor_notes)
        for part in (scheduler, reporter):
            wiring.connect(m, dispatcher.load, part.load)
        for part in (scheduler, stopwatch):
            m.d.comb += [part.tick.eq(reader.tick), part.live.eq(reader.live)]
        m.d.comb += [
            scheduler.fault.eq(Mux(dispatcher.unloaded, Fault.UNLOADED, reader.fault)),
            scheduler.loading.eq(dispatcher.loading),
            scheduler.busy.eq(selector.busy),
            scheduler.reporting.eq(reporter.busy),
            reporter.start.eq(scheduler.reports),
            reporter.fault.eq(scheduler.reported),
            reporter.dropped.eq(scheduler.dropped),
            reporter.pressure.eq(scheduler.pressure),
            reporter.timed.eq(stopwatch.done),
            reporter.ticks.eq(stopwatch.cycles),
            stopwatch.taken.eq(reporter.taken),
            selector.budget.eq(reporter.budget),
        ]

        beat = Signal(range(round(sensor.rate)))
        with m.If(reader.tick):
            m.d.sync += beat.eq(beat + 1)
        m.d.comb += self.led.eq(register(m, Mux(scheduler.fault.any(), beat[-3], beat[-3:] == 0)))
        return scheduler.halted


class SerialSensorNode(wiring.Component):
    """A `SensorNode` behind a UART whose bits last `baud_cycles`.

    No byte begins from three cycles after `cts` rises until it falls.
    """

    def __init__(
        self, station: Station, size: Size, clock_hz: float, baud_cycles: int, payload_size: int
    ) -> None:
        self._node, self._cycles = SensorNode(station, size, clock_hz, payload_size), baud_cycles
        self._pins = {**sensor_pins(station.sensor), "led": Out(1)}
        self.encoder = self._node.encoder
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "cts": In(1), **self._pins})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._cycles)
        m.submodules.node = node = self._node
        m.submodules.transmitter = transmitter = Transmitter(self._cycles)
        held = Signal()
        m.submodules.synchroniser = FFSynchronizer(self.cts, held)
        chain(m, receiver, node)
        _connect_pins(m, self, node, self._pins)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            transmitter.i.payload.eq(node.o.payload),
            transmitter.i.valid.eq(node.o.valid & ~held),
            node.o.ready.eq(transmitter.i.ready & ~held),
            self.tx.eq(transmitter.tx),
        ]
        return m
