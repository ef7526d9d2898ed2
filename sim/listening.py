"""For tests of a sensor node: its stream taken apart, and the counts that it should hold."""

from collections.abc import Iterable

import numpy as np

from vibzip.model.codecs.raw import CLOSING_BYTE
from vibzip.model.format1.wire import Assembler
from vibzip.model.sensors.reports import REPORT_BYTES, Fault, Report
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import Station
from vibzip.model.stream import packets
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.commands import SEQUENCES, Acknowledgement, Command
from vibzip.model.stream.packets import KIND_MASK, Kind
from vibzip.model.stream.segments import Segment

NOTE = BinaryScaling().to_bytes()


def noise(station: Station, length: int, share: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
    """Uniform over `share` of the range: as counts, and in g with a part that is to be cut off."""
    scale = station.sensor.g_per_count(station.range_g)
    peak = min(int(share * station.range_g / scale), (1 << 15) - 1)
    counts = np.random.default_rng(length).integers(-peak, peak, (length, len(AXES)))
    return counts, (counts + 0.75 * bool(station.sensor.dropped_bits)) * scale


def sealed(queue: Iterable[Command], first: int = 0) -> list[bytes]:
    return [packets.seal(each.body(n % SEQUENCES)) for n, each in enumerate(queue, first)]


class Listener:
    """Keeps what a node has sent since it last acknowledged a start."""

    def __init__(self) -> None:
        self._splitter, self._assembler = packets.Splitter(), Assembler()
        self.bodies: list[bytes] = []
        self.acknowledgements: list[Acknowledgement] = []
        self.items: list[Segment] = []

    def feed(self, data: bytes) -> None:
        for body in self._splitter.feed(data):
            if body[0] & KIND_MASK == Kind.ACKNOWLEDGEMENT:
                self.acknowledgements.append(Acknowledgement.from_body(body))
                if self.acknowledgements[-1].started:
                    self.bodies, self.items = [], []
                continue
            self.bodies.append(body)
            if item := self._assembler.feed(body):
                self.items.append(item)
        assert not self._splitter.damaged

    @property
    def reports(self) -> list[Report]:
        records = (item for item in self.items if item.kind == Kind.RECORD)
        return [Report.from_bytes(record.content[-REPORT_BYTES:]) for record in records]

    @property
    def faults(self) -> list[Fault]:
        return [report.fault for report in self.reports if report.fault]

    @property
    def segments(self) -> list[list[Segment]]:
        """Each with all its channels."""
        found = [item for item in self.items if item.kind == Kind.SEGMENT]
        ends = range(len(AXES), len(found) + 1, len(AXES))
        return [found[end - len(AXES) : end] for end in ends]

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Each segment's position and length."""
        return [(first.position, first.length) for first, *_ in self.segments]


def raw_counts(channels: list[Segment]) -> np.ndarray:
    """Of one segment of every channel, in format 1's `raw`, as (samples, channels)."""
    for each in channels:
        assert each.content.startswith(NOTE)
        assert each.content[len(NOTE) + 2 * each.length :] == bytes([CLOSING_BYTE])
    rows = [np.frombuffer(each.content, "<i2", each.length, len(NOTE)) for each in channels]
    return np.stack(rows, 1)


def place_of(found: np.ndarray, counts: np.ndarray) -> int:
    """Where `found` stands in the looped `counts`. It must be there whole."""
    (place,) = np.flatnonzero((counts == found[0]).all(axis=1))
    np.testing.assert_array_equal(found, looped(counts, int(place), len(found)))
    return int(place)


def looped(counts: np.ndarray, first: int, length: int) -> np.ndarray:
    return counts.take(np.arange(first, first + length), axis=0, mode="wrap")
