"""What a sensor node's reports come to over time: the true rate, dropped segments and faults."""

import math
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from vibzip.host.codecs.versions import read_record
from vibzip.host.container.info import Outage, SensorInfo
from vibzip.model.errors import InputError
from vibzip.model.sensors.reports import TIMED_SAMPLES, Fault, Report
from vibzip.model.sensors.sensors import SENSORS, Sensor
from vibzip.model.stream.description import Description

if TYPE_CHECKING:
    from vibzip.host.container.tally import Run

DROPPED_COUNTS = 1 << 16
MEANINGS = {
    Fault.WRONG_IDENTITY: (
        "the sensor is missing, miswired or of another kind",
        "check its power and SPI wires, and the --sensor of the build",
    ),
    Fault.WRONG_SETUP: (
        "the sensor's set-up did not read back as it was written",
        "shorten its SPI wires, and check its supply",
    ),
    Fault.SILENT: ("the sensor signals no new samples", "check its data-ready wire and its power"),
    Fault.STUCK: (
        "the sensor gives the same sample again and again",
        "check its data wire, or replace it",
    ),
    Fault.UNLOADED: (
        "the node's parameters are not wholly loaded",
        "run vibzip record over a two-way link, or switch the node off and on",
    ),
}
"""Each fault's cause and cure."""
_FULL_SCALE = 0.99
_STAMP = struct.Struct("<Qqd")


class Stamp(NamedTuple):
    """A record of a sensor's stream, as a file keeps it."""

    origin: int
    """The node's position at the file's first sample."""
    position: int
    """The record's, from there."""
    utc: float
    """When it arrived, in seconds since 1970. NaN if that is unknown."""
    record: bytes

    def to_bytes(self) -> bytes:
        return _STAMP.pack(*self[:-1]) + self.record

    @classmethod
    def from_bytes(cls, content: bytes) -> "Stamp":
        if len(content) < _STAMP.size:
            raise InputError("the node's report is malformed")
        return cls._make([*_STAMP.unpack_from(content), content[_STAMP.size :]])


class Change(NamedTuple):
    position: int
    utc: float
    fault: Fault


@dataclass
class Journal:
    origin: int = 0
    ticks: int = 0
    """The sum of `timings` measurements."""
    timings: int = 0
    counter: int = 0
    """The node's count of dropped segments in the first report."""
    dropped: int = 0
    """Since then."""
    changes: list[Change] = field(default_factory=list)
    """The first report, and each whose fault is not that of the one before."""

    def add(self, stamp: Stamp) -> None:
        if not (report := read_record(stamp.record).report):
            raise InputError("the node's report is malformed")
        # During a fault the measurement is an old one.
        ticks = 0 if report.fault else report.ticks
        change = Change(stamp.position, stamp.utc, report.fault)
        self.merge(Journal(stamp.origin, ticks, int(ticks > 0), report.dropped, 0, [change]))

    def merge(self, later: "Journal") -> None:
        if not later.changes:
            return
        if not self.changes:
            self.origin, self.counter = later.origin, later.counter
        between = (later.counter - self.counter - self.dropped) % DROPPED_COUNTS
        self.dropped += between + later.dropped
        self.ticks, self.timings = self.ticks + later.ticks, self.timings + later.timings
        same = bool(self.changes) and self.changes[-1].fault == later.changes[0].fault
        self.changes += later.changes[same:]

    def rate(self, description: Description, report: Report) -> float:
        """The measured one, or else the nominal."""
        if not (self.ticks and self.timings):
            return description.rate
        return report.clock_hz * TIMED_SAMPLES * self.timings / self.ticks

    def _outages(self, rate: float, present: Sequence["Run"]) -> Iterator[Outage]:
        stops, cleared = [run.stop for run in present], -math.inf
        for (reported, utc, fault), following in zip_longest(self.changes, self.changes[1:]):
            if fault:
                # A fault is reported at the end of its segment. It began when the samples ceased.
                runs = bisect_right(stops, reported)
                began = max(stops[runs - 1], cleared, reported - rate) if runs else reported
                end, when = following and following.position / rate, utc - (reported - began) / rate
                yield Outage(fault.name.lower(), began / rate, end, iso(when), MEANINGS[fault][0])
            cleared = following.position if following and fault else reported

    def info(
        self, description: Description, report: Report, present: Sequence["Run"]
    ) -> SensorInfo:
        """`present` is the samples of one channel."""
        rate, changes = self.rate(description, report), self.changes
        return SensorInfo(
            name=sensor.name if (sensor := sensor_of(report)) else f"sensor {report.sensor}",
            range_g=report.range_g,
            dropped_bits=report.dropped_bits,
            g_per_count=report.g_per_count,
            nominal_rate=description.rate,
            rate_measured=bool(self.ticks and self.timings),
            start_utc=iso(changes[0].utc - changes[0].position / rate) if changes else None,
            first_sample=self.origin,
            dropped_segments=self.dropped,
            faults=tuple(self._outages(rate, present)),
        )


def sensor_of(report: Report) -> Sensor | None:
    return next((sensor for sensor in SENSORS.values() if sensor.code == report.sensor), None)


def clips(clipped: int, peak: float, range_g: int) -> bool:
    """A sensor of under 16 bits stops short of the counts that a node takes for clipped."""
    return clipped > 0 or peak >= _FULL_SCALE * range_g


def explain(fault: Fault) -> str:
    return "; ".join(MEANINGS[fault])


def iso(utc: float) -> str | None:
    """None of a time that is unknown or absurd."""
    if not (math.isfinite(utc) and 0 <= utc < 1 << 34):
        return None
    text = datetime.fromtimestamp(utc, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")
