"""A sensor's reader, and a whole `raw` sensor node, at their pins against a sensor of sensors.cc.

The bench's clock stands for one of `clock_hz`. The UART at our end is cocotbext-uart's.
"""

import logging
from collections.abc import Callable
from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, Timer
from cocotbext.uart import UartSink, UartSource

from vibzip.model.codecs.raw import Raw
from vibzip.model.sensors import sensors
from vibzip.model.sensors.reports import Fault
from vibzip.model.sensors.station import GRID_STEP, Station
from vibzip.model.stream import commands, packets
from vibzip.sim.benches.driver import PERIOD_NS, start
from vibzip.sim.benches.node import check
from vibzip.sim.benches.pipes import Streams
from vibzip.sim.listening import Listener, noise, place_of, raw_counts, sealed
from vibzip.sim.sensors.sensors import Condition, SimulatedSensor
from vibzip.sim.stimuli import settings


def raw_station(name: str, range_g: int) -> Station:
    sensor = sensors.sensor(name)
    return Station(sensor=sensor, range_g=range_g, setup=Raw(), fingerprint=b"\1" * 8)


class _Brisk(Station):
    @property
    def segment_length(self) -> int:
        return GRID_STEP


def _ns(seconds: float) -> int:
    return max(round(seconds * settings()["clock_hz"]), 1) * PERIOD_NS


async def _wire(dut: Any, sensor: SimulatedSensor) -> None:
    pins, second = (dut.cs_n, dut.sck, dut.mosi), _ns(1)

    def step() -> float:
        now = get_sim_time("ns") / second
        dut.miso.value, dut.ready.value, later = sensor.step(now, *(int(p.value) for p in pins))
        return later - now

    # A task for each pin is several times faster than `First`.
    async def follow(pin: Any) -> None:
        while True:
            await pin.value_change
            step()

    for pin in (dut.cs_n, dut.sck):
        cocotb.start_soon(follow(pin))
    while True:
        await Timer(_ns(step()), "ns")


async def _power_up(dut: Any, **inputs: int) -> tuple[Station, SimulatedSensor, np.ndarray]:
    station = raw_station(settings()["sensor"], settings()["range_g"])
    counts, values = noise(station, 1000)
    sensor = SimulatedSensor(station.sensor.name, values)
    await start(dut, idle=(), miso=1, ready=0, **inputs)
    cocotb.start_soon(_wire(dut, sensor))
    return station, sensor, counts


@cocotb.test(timeout_time=50, timeout_unit="ms")
async def reads_every_sample(dut: Any) -> None:
    _, sensor, counts = await _power_up(dut)
    words: list[int] = []
    while len(words) < 3 * 24:
        await RisingEdge(dut.o__valid)
        await RisingEdge(dut.clk)
        words.append(dut.o__payload.value.to_signed())
    place_of(np.reshape(words, (-1, 3)), counts)
    assert not sensor.violations and dut.fault.value == Fault.NONE

    sensor.suffer(Condition.READY_CUT)
    await dut.fault.value_change
    assert dut.fault.value == Fault.SILENT


@cocotb.test(timeout_time=50, timeout_unit="ms")
async def streams_from_power_up(dut: Any) -> None:
    station, sensor, counts = await _power_up(dut, rx=1, cts=0)
    baud = 1e9 / PERIOD_NS / settings()["cycles"]
    source, sink, listener = UartSource(dut.rx, baud), UartSink(dut.tx, baud), Listener()
    for end in (source, sink):
        end.log.setLevel(logging.WARNING)

    async def listen(seconds: float = 0.001) -> int:
        await Timer(_ns(seconds), "ns")
        listener.feed(data := bytes(sink.read_nowait()))
        return len(data)

    while not listener.reports:
        await listen()
    assert listener.items[0].content.startswith(station.description.to_bytes())
    assert listener.reports == [station.report(settings()["clock_hz"])]

    dut.cts.value = 1
    await ClockCycles(dut.clk, 11 * settings()["cycles"])
    await listen(0)
    assert not await listen(0.002)
    dut.cts.value = 0

    # A load ends the segment.
    size = packets.payload_size(packets.SIZES[0])
    source.write_nowait(*sealed([next(commands.load(station))], first=1))
    while not listener.acknowledgements or not listener.segments:
        await listen()
    assert listener.spans[0][0] == 0 and listener.spans[0][1] > 50
    place_of(raw_counts(listener.segments[0]), counts)
    assert max(map(len, listener.bodies)) == 1 + size and not sensor.violations


@cocotb.test(timeout_time=200, timeout_unit="ms")
async def names_each_fault_and_recovers(dut: Any) -> None:
    """Of an IIS3DWB."""
    _, sensor, _ = await _power_up(dut)
    for condition, fault in (
        (Condition.UNPLUGGED, Fault.WRONG_IDENTITY),
        (Condition.FROZEN, Fault.STUCK),
        (Condition.WRITE_PROTECTED, Fault.WRONG_SETUP),
    ):
        await dut.live.rising_edge
        await ClockCycles(dut.tick, 10)
        assert dut.fault.value == Fault.NONE
        sensor.suffer(condition)
        if condition == Condition.WRITE_PROTECTED:
            sensor.upset(0x10, 0xA6)  # the low-pass
        await dut.live.falling_edge
        await Timer(_ns(0.02), "ns")
        assert dut.fault.value == fault and not dut.live.value
        sensor.suffer(Condition.WELL)


@cocotb.test(timeout_time=200, timeout_unit="ms")
async def is_loaded_and_then_fed_by_the_host(dut: Any) -> None:
    """Of a bare `SensorNode` with every channel."""
    built, sensor, counts = await _power_up(dut, i__valid=0, o__ready=1)
    station, size = _Brisk(**built.values()), packets.payload_size(packets.SIZES[0])
    pipe, listener = Streams(dut), Listener()

    async def until(condition: Callable[[], object]) -> None:
        while not condition():
            await Timer(_ns(0.005), "ns")
            listener.feed(pipe.take())

    async def obeys(*queue: commands.Command) -> bool:
        """Gives whether the last of them starts a stream."""
        answered = len(listener.acknowledgements)
        pipe.send(b"".join(sealed(queue, first=answered)))
        await until(lambda: len(listener.acknowledgements) == answered + len(queue))
        return listener.acknowledgements[-1].started

    begin, (*loads, commit) = commands.start_station(station, size), commands.configure(station)
    await until(lambda: listener.reports)
    assert not await obeys(begin, *loads[1:], commit)
    await until(lambda: listener.faults)
    assert set(listener.faults) == {Fault.UNLOADED} and not listener.segments

    assert await obeys(begin, *loads, commit)
    await obeys(*commands.samples(counts[:9]), commands.note(0, b"from the host, and so unheeded"))
    await until(lambda: len(listener.segments) >= 2)
    assert listener.spans[:2] == [(0, GRID_STEP), (GRID_STEP, GRID_STEP)] and not listener.faults
    place_of(np.concatenate([raw_counts(each) for each in listener.segments[:2]]), counts)

    sensor.suffer(Condition.READY_CUT)
    await until(lambda: len(listener.faults) >= 2)
    assert set(listener.faults) == {Fault.SILENT}
    await check(
        pipe, Raw(), np.resize(counts, (20, packets.MAX_CHANNELS)).astype(np.int16), 100, load=False
    )
