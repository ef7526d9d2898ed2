"""What is known of a compressed recording."""

from dataclasses import dataclass
from typing import NamedTuple


class Gap(NamedTuple):
    """Samples `start` up to `stop` of a channel, which is counted from 1, are missing."""

    channel: int
    start: int
    stop: int


class Estimate(NamedTuple):
    """The PRD that the decoder, without the original, puts on those samples of a channel."""

    channel: int
    start: int
    stop: int
    prd: float


@dataclass(frozen=True)
class Info:
    samples: int
    """In each channel."""
    channels: int
    rate: float
    names: tuple[str, ...]
    units: tuple[str, ...]
    codec: str
    model: str
    """The model's fingerprint."""
    wire_bytes: int | None
    """What the node sent, framing and all. Unknown for a file whose end is missing."""
    payload_bytes: int
    """As stored, less the model."""
    prd: float | None
    """Measured against the original while encoding. Unknown for a capture."""
    channel_prd: tuple[float, ...]
    saturated_blocks: int
    gaps: tuple[Gap, ...]
    damage: str | None

    @property
    def bits_per_sample(self) -> float | None:
        """At the UART pin."""
        return self.wire_bytes and 8 * self.wire_bytes / (self.samples * self.channels)
