"""The compiled sensor node against simulated sensors. Short segments save simulated time."""

from dataclasses import dataclass
from itertools import pairwise

import pytest

from vibzip.model.codecs.loading import station_for
from vibzip.model.codecs.raw import Raw
from vibzip.model.format1 import generic
from vibzip.model.sensors.reports import Fault
from vibzip.model.sensors.sensors import SENSORS
from vibzip.model.sensors.station import Station
from vibzip.model.stream import commands, node, packets
from vibzip.model.stream.commands import Command, Opcode
from vibzip.model.tuned.firmware.program import LIMITED
from vibzip.model.tuned.setup import Cap, Setup
from vibzip.sim.listening import NOTE, Listener, looped, noise, place_of, raw_counts, sealed
from vibzip.sim.runtime.board import SimulatedBoard, board_library
from vibzip.sim.runtime.virtual_node import simulated_clock
from vibzip.sim.sensors.sensors import Condition, SimulatedSensor

IIS3DWB = SENSORS["iis3dwb"]
USUAL = station_for(IIS3DWB)
PAYLOAD = packets.payload_size(packets.DEFAULT_SIZE)
COUNTS, VALUES = noise(USUAL, 50_021, share=1.0)
FIFO_SAMPLES = 5460


@dataclass(frozen=True, eq=False, kw_only=True)
class Brisk(Station):
    length: int

    @property
    def segment_length(self):
        return self.length


def brisk(setup, length):
    return Brisk(**USUAL.values() | {"setup": setup}, length=length)


class Rig(Listener):
    def __init__(self, values=VALUES, *, built=USUAL, wired=None, error=0.0, **library):
        super().__init__()
        clock_hz = library.pop("clock_hz", simulated_clock(built.sensor))
        self.sensor = SimulatedSensor(wired or built.sensor.name, values, error)
        compiled = board_library(built, clock_hz, print, **library)
        self.board = SimulatedBoard(compiled, clock_hz, self.sensor)

    def run(self, seconds):
        self.feed(self.board.run(seconds))

    def until(self, condition, step=0.002, most=6.0):
        end = self.board.seconds + most
        while not condition():
            assert self.board.seconds < end
            self.run(step)

    def send(self, queue, first=0):
        baud, self.board.baud = self.board.baud, 20e6
        for packet in sealed(queue, first):
            answered = len(self.acknowledgements)
            self.board.write(packet)
            self.until(lambda answered=answered: len(self.acknowledgements) > answered, 1e-4)
        self.board.baud = baud

    def load(self, station, payload=PAYLOAD):
        self.send([commands.start_station(station, payload), *commands.configure(station)])
        assert self.acknowledgements[-1].started
        return self

    def collect(self, more):
        wanted = len(self.segments) + more
        self.until(lambda: len(self.segments) >= wanted)

    def slips(self):
        """How far each raw segment's position is from the truth, by the first one's."""
        places = [place_of(raw_counts(each), COUNTS) - each[0].position for each in self.segments]
        half = len(COUNTS) // 2
        return [(place - places[0] + half) % len(COUNTS) - half for place in places]


@pytest.fixture(scope="module")
def first_sample():
    """Which of the sensor's samples is the first of a stream, if its clock is 4% fast."""
    rig = Rig(error=0.04).load(brisk(Raw(), 64))
    rig.collect(1)
    return place_of(raw_counts(rig.segments[0]), COUNTS)


def assert_golden(rig, station, first, payload=PAYLOAD):
    feed = []
    for (position, length), report in zip(rig.spans, rig.reports, strict=False):
        feed.append(station.description.to_bytes() + report.to_bytes())
        feed.append(node.Samples(looped(COUNTS, first + position, length), [NOTE] * 3))
    expected = list(node.run(station.setup, feed, payload))
    assert rig.bodies[: len(expected)] == expected


def is_limited(segment):
    return any(channel.content[-1] & LIMITED for channel in segment)


def test_it_streams_full_scale_noise_from_a_fast_sensor_at_power_up(first_sample):
    rig = Rig(error=0.04)
    rig.collect(1)
    rig.until(lambda: len(rig.reports) == 2)
    assert rig.spans == [(0, USUAL.segment_length)] and not rig.sensor.violations
    assert_golden(rig, USUAL, first_sample)
    assert rig.reports[1].rate == pytest.approx(1.04 * IIS3DWB.rate, rel=2e-5)
    assert rig.reports[1] == USUAL.report(rig.board.clock_hz, rig.reports[1].ticks)


def test_a_loaded_station_with_a_cap_in_small_packets(first_sample):
    payload = packets.payload_size(64)
    setup = Setup(model=generic.mdct(256), rate=IIS3DWB.rate, cap=Cap(200_000, 3, payload, 66))
    station = brisk(setup, 2048)
    rig = Rig(error=0.04).load(station, payload)
    rig.collect(2)
    assert_golden(rig, station, first_sample, payload)
    assert max(len(packets.seal(body)) for body in rig.bodies) == 64


def test_a_slow_clock_is_measured():
    rig = Rig(error=-0.04).load(brisk(Raw(), 1088))
    rig.board.baud = 3e6
    rig.until(lambda: len(rig.reports) == 2)
    assert rig.reports[1].rate == pytest.approx(0.96 * IIS3DWB.rate, rel=2e-5)


def test_another_sensor_is_reported():
    rig = Rig(wired="adxl345").load(brisk(Raw(), 1024))
    rig.run(0.15)
    assert rig.faults == [Fault.WRONG_IDENTITY] * 3 and not rig.segments
    assert [record.position for record in rig.items] == [1024, 2048, 3072]


@pytest.mark.parametrize(
    ("condition", "fault"),
    [
        (Condition.UNPLUGGED, Fault.WRONG_IDENTITY),
        (Condition.FROZEN, Fault.STUCK),
        (Condition.READY_CUT, Fault.SILENT),
        (Condition.WRITE_PROTECTED, Fault.WRONG_SETUP),
    ],
)
def test_a_fault_is_a_gap_and_the_node_recovers(condition, fault):
    rig = Rig().load(brisk(Raw(), 512))
    rig.board.baud = 3e6
    rig.collect(1)
    rig.sensor.suffer(condition)
    if condition == Condition.WRITE_PROTECTED:
        rig.sensor.upset(0x10, 0xA6)  # the low-pass
    rig.run(0.12)
    assert rig.faults[-2:] == [fault] * 2 and len(rig.segments) == 2
    assert rig.spans[1][1] < 256
    del rig.items[rig.items.index(rig.segments[1][0]) :]

    rig.sensor.suffer(Condition.WELL)
    rig.collect(1)
    assert rig.spans[1][0] % 512 == 0 and rig.spans[1][1] == 512
    assert abs(rig.slips()[1]) <= 2 and not rig.reports[-1].dropped


def test_raw_comes_in_bursts_and_cts_loses_only_whole_tails():
    rig = Rig().load(brisk(Raw(), 8192))
    rig.board.cts = True
    rig.run(0.7)
    rig.board.cts, rig.board.baud = False, 1.5e6
    rig.collect(1)
    rig.board.baud = 400e3
    rig.until(lambda: len(rig.reports) == 2)
    rig.run(0.32)
    rig.board.baud = 10e6
    rig.collect(1)
    assert rig.slips() == [0, 0] and not rig.faults
    assert [position for position, _ in rig.spans] == [0, 3 * 8192]
    assert all(FIFO_SAMPLES < length < 8192 for _, length in rig.spans)
    assert [report.dropped for report in rig.reports[:2]] == [0, 3]


def test_after_cts_a_tuned_segment_holds_the_right_samples(first_sample):
    rig = Rig(error=0.04).load(brisk(USUAL.setup, 8192))
    rig.board.cts = True
    rig.run(0.4)
    rig.board.cts = False
    rig.collect(2)
    (_, length), (position, _) = rig.spans
    assert FIFO_SAMPLES < length < 8192 and rig.reports[1].dropped == position // 8192
    for channels in rig.segments:
        for each in channels:
            counts = looped(COUNTS, first_sample + each.position, each.length)[:, each.channel]
            assert int.from_bytes(each.content[-17:-11], "little") == (counts**2).sum()


@pytest.mark.parametrize(
    "clock_hz",
    [simulated_clock(IIS3DWB), pytest.param(12e6, marks=pytest.mark.slow, id="the bare crystal")],
)
def test_quality_falls_before_any_drop_and_comes_back(clock_hz):
    rig = Rig(error=0.04, clock_hz=clock_hz).load(brisk(USUAL.setup, 8192))
    rig.board.baud = 160_000
    rig.collect(3)
    assert all(map(is_limited, rig.segments))
    rig.board.baud = commands.BAUD
    rig.until(lambda: not is_limited(rig.segments[-1]), most=3)
    assert all(sum(a) == b[0] for a, b in pairwise(rig.spans)) and not rig.reports[-1].dropped


def test_an_incomplete_load_stops_the_stream_until_a_whole_one():
    station = brisk(Raw(), 512)
    rig = Rig().load(station)
    rig.board.baud = 3e6
    rig.collect(1)
    *loads, commit = commands.configure(station)
    first = len(loads) + 2
    damaged = bytearray(*sealed(loads[:1], first))
    damaged[9] ^= 4
    rig.board.write(damaged)
    rig.send([*commands.samples(COUNTS[:9]), commands.note(0, b"x")], first)
    rig.collect(1)
    assert rig.spans == [(0, 512), (512, 512)] and rig.slips() == [0, 0]

    rig.send([*loads[1:], commit], first + 2)
    flashes = rig.board.led[0]
    rig.run(0.32)
    assert not rig.acknowledgements[-1].started and rig.board.led[0] > flashes
    assert len(rig.segments) == 3 and set(rig.faults) == {Fault.UNLOADED}
    rig.load(station).collect(1)
    assert rig.spans == [(0, 512)] and not rig.faults


def test_the_host_can_still_feed_it():
    setup = Setup(model=generic.mdct(128), rate=12_800)
    feed = [b"a record", node.Samples(COUNTS[:1100, :2], [b"a", b"bc"])] * 2
    rig, expected = Rig(), list(node.run(setup, feed, PAYLOAD))
    rig.run(0.07)
    stray = Command(Opcode.COMMIT, bytes(2))
    rig.send([commands.start(2, PAYLOAD), stray, *commands.load(setup), *node.to_commands(feed)])
    rig.until(lambda: len(rig.bodies) >= len(expected))
    assert rig.bodies == expected


def test_counters_wrap_and_a_level_ready_survives_a_reboot():
    sensor, origin = SENSORS["adxl345"], (1 << 32) - 1000
    built = Brisk(**station_for(sensor, Raw()).values(), length=2048)
    counts, values = noise(built, 20_011)
    rig = Rig(values, built=built, clock_hz=800e3, origin=(origin, 0xFFFF))
    rig.board.cts = True
    rig.run(0.2)
    rig.board.reboot()
    rig.run(2.2)
    rig.board.cts = False
    rig.collect(5)
    assert [report.dropped for report in rig.reports[:5]] == [0xFFFF] * 3 + [1] * 2
    assert [position - origin for position, _ in rig.spans] == [0, 2048, 4096, 8192, 10240]
    places = {place_of(raw_counts(each), counts) - each[0].position for each in rig.segments}
    assert len(places) == 1 and not rig.sensor.violations
