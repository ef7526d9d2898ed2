"""What is known of a compressed recording."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Span(NamedTuple):
    """Samples `start` up to `stop` of a channel, which is counted from 1."""

    channel: int
    start: int
    stop: int


def intact(gaps: Iterable[Span], length: int) -> list[range]:
    """The stretches that lie in none of the gaps, of whichever channel."""
    runs, reached = [], 0
    for gap in sorted(gaps, key=lambda gap: gap.start):
        runs.append(range(reached, gap.start))
        reached = max(reached, gap.stop)
    return [run for run in (*runs, range(reached, length)) if run]


class Estimate(NamedTuple):
    """The PRD that the decoder, without the original, puts on those samples of a channel."""

    channel: int
    start: int
    stop: int
    prd: float


class SegmentInfo(NamedTuple):
    """What one segment says of itself, as `Info` does of a channel."""

    channel: int
    start: int
    stop: int
    rms: float
    mean: float
    peak: float
    clipped: int
    prd: float | None
    limited: bool


class Outage(NamedTuple):
    """A fault that a sensor node reported. Times are seconds into the recording."""

    fault: str
    start: float
    end: float | None
    """None if the recording ends first."""
    utc: str | None
    meaning: str


@dataclass(frozen=True)
class SensorInfo:
    """What a node with a sensor reported, and when the host heard it."""

    name: str
    range_g: int
    dropped_bits: int
    """The sensor's lowest, which were cut off to leave 16."""
    g_per_count: float
    nominal_rate: float
    rate_measured: bool
    """If not, the recording's rate is the nominal one, which may be some percent off."""
    start_utc: str | None
    """Of the first sample, by the host's clock, in ISO 8601. A capture has none."""
    first_sample: int
    """Its number since the node started, which says how the files of a recording join."""
    dropped_segments: int
    """Those that the node cut short or left out, since the link was too slow."""
    faults: tuple[Outage, ...]


@dataclass(frozen=True)
class Info:
    samples: int
    """In each channel."""
    channels: int
    rate: float
    """Of a sensor, as the node measured it."""
    names: tuple[str, ...]
    units: tuple[str, ...]
    codec: str
    model: str
    """The trained model's fingerprint, or "" if there is none."""
    wire_bytes: int | None
    """What the node sent, framing and all. Unknown for a file whose end is missing."""
    payload_bytes: int
    """As stored, less the model."""
    prd: float | None
    """From the segments' statistics. The papers' codecs have none: theirs is measured against the
    original while encoding, and is unknown for a capture."""
    channel_prd: tuple[float | None, ...]
    saturated_blocks: int
    gaps: tuple[Span, ...]
    damage: str | None
    rms: tuple[float | None, ...] = ()
    """Of each channel's input, about its mean and in its units. This and the fields below come
    from the segments' statistics. None stands for a channel of which nothing is left."""
    mean: tuple[float | None, ...] = ()
    peak: tuple[float | None, ...] = ()
    """The largest magnitude."""
    clipped: tuple[int, ...] = ()
    """Samples at either end of their 16 or 24 bits."""
    limited: tuple[Span, ...] = ()
    """Where the cap on the bit rate lowered the quality."""
    sensor: SensorInfo | None = None
    unchecked_bytes: int = 0
    """Of a long file: those that were taken on their digests' word. Decoding checks them."""

    @property
    def bits_per_sample(self) -> float | None:
        """At the UART pin."""
        return self.wire_bytes and 8 * self.wire_bytes / (self.samples * self.channels)
