"""The sensor node's stages under cocotb and Verilator."""

import pytest

from vibzip.hdl.sensor.node import SensorNode
from vibzip.hdl.sensor.reader import Reader
from vibzip.hdl.sensor.reporter import Reporter
from vibzip.hdl.sensor.scheduler import Scheduler
from vibzip.hdl.sensor.stopwatch import Stopwatch
from vibzip.hdl.sizing import Size
from vibzip.model.stream import packets
from vibzip.sim.benches.sensor.sensor_node import raw_station
from vibzip.sim.verilator import run_bench

STATION = raw_station("iis3dwb", 2)


def test_scheduler():
    run_bench(Scheduler(STATION, first_dropped=0xFFFF), "sensor.scheduler", first_dropped=0xFFFF)


def test_reporter():
    run_bench(Reporter(STATION, 24e6), "sensor.reporter", clock_hz=24e6)


def test_stopwatch():
    run_bench(Stopwatch(250), "sensor.stopwatch", period=250)


@pytest.mark.slow
def test_the_readers_faults():
    settings = {"sensor": "iis3dwb", "range_g": 2, "clock_hz": 6e6}
    reader = Reader(STATION.sensor, 2, 6e6)
    run_bench(reader, "sensor.sensor_node", tests=["names_each_fault_and_recovers"], **settings)


@pytest.mark.slow
def test_a_node_under_a_hosts_commands():
    settings = {"sensor": "iis3dwb", "range_g": 2, "clock_hz": 6e6}
    size = Size(packets.MAX_CHANNELS)
    node = SensorNode(STATION, size, 6e6, packets.payload_size(packets.DEFAULT_SIZE))
    run_bench(node, "sensor.sensor_node", tests=["is_loaded_and_then_fed_by_the_host"], **settings)
