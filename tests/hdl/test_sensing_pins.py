from dataclasses import replace

import pytest

from vibzip.hdl.sensor.node import SerialSensorNode
from vibzip.hdl.sensor.reader import Reader
from vibzip.hdl.sizing import Size
from vibzip.model.sensors.sensors import SENSORS
from vibzip.model.stream import packets
from vibzip.sim.benches.sensor.sensor_node import raw_station
from vibzip.sim.verilator import run_bench


@pytest.mark.parametrize(
    ("sensor", "range_g", "clock_hz", "bit_cycles"),
    [("adxl355", 4, 2e6, 4), ("adxl345", 16, 1.8e6, 6)],
)
def test_the_reader_at_the_sensors_pins(sensor, range_g, clock_hz, bit_cycles):
    # A slow clock saves idle cycles. A bit has as many as it does at 24 MHz.
    slowed = replace(SENSORS[sensor], spi_hz=clock_hz / bit_cycles)
    reader = Reader(slowed, range_g, clock_hz)
    settings = {"sensor": sensor, "range_g": range_g, "clock_hz": clock_hz}
    run_bench(reader, "sensor.sensor_node", tests=["reads_every_sample"], **settings)


def test_a_node_at_all_its_pins():
    settings = {"sensor": "iis3dwb", "range_g": 2, "clock_hz": 6e6, "cycles": 8}
    payload_size = packets.payload_size(64)
    node = SerialSensorNode(raw_station("iis3dwb", 2), Size(3), 6e6, 8, payload_size)
    run_bench(node, "sensor.sensor_node", tests=["streams_from_power_up"], **settings)
