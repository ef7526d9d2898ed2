"""The record with which a stream describes itself."""

import math
import struct
from dataclasses import dataclass

from vibzip.model.errors import InputError
from vibzip.model.sensors.reports import REPORT_BYTES, Report
from vibzip.model.stream.geometry import Geometry
from vibzip.model.stream.packets import MAX_CHANNELS
from vibzip.model.stream.segments import POSITIONS

FORMAT_VERSION = 1
LONGEST_LABEL = 255
DESCRIPTION_INTERVAL = 10
"""Segments of a channel from one description to the next."""


@dataclass(frozen=True)
class Description:
    """What a listener needs, beside the model, to make a recording of the segments."""

    geometry: Geometry
    model: bytes
    """The model's fingerprint."""
    tag: int
    """A checksum of the recording's start, which tells two that are otherwise alike apart."""
    rate: float
    length: int
    """Samples a channel in the whole recording, or 0 for a sensor's stream, which has no end."""
    names: tuple[str, ...]
    units: tuple[str, ...]

    _HEAD = struct.Struct("<B?3s8sIdQ")

    def __post_init__(self) -> None:
        if not 1 <= len(self.names) <= MAX_CHANNELS:
            raise InputError(
                f"{len(self.names)} channels: a stream holds 1 to {MAX_CHANNELS}; "
                "choose some with --channel"
            )
        if not 0 < self.rate < math.inf:
            raise InputError(f"the sample rate must be above zero, not {self.rate}")
        if not 0 <= self.length < POSITIONS:
            raise InputError(f"a stream cannot hold {self.length} samples")
        for label in self.names + self.units:
            if "\0" in label or len(label.encode()) > LONGEST_LABEL:
                raise InputError(
                    f"the name or unit {label[:20]!r} holds a NUL or is over {LONGEST_LABEL} bytes"
                )

    def to_bytes(self, *, final: bool = False) -> bytes:
        """A record's content. The final one ends the stream."""
        head = (
            FORMAT_VERSION,
            final,
            self.geometry.to_bytes(),
            self.model,
            self.tag,
            self.rate,
            self.length,
        )
        return self._HEAD.pack(*head) + "\0".join(self.names + self.units).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "tuple[Description, bool]":
        """The description in a record, and whether that is the final one."""
        if content[:1] != bytes([FORMAT_VERSION]):
            raise InputError("the stream has a format that this vibzip does not know; upgrade it")
        try:
            _, final, geometry, *fields = cls._HEAD.unpack_from(content)
            labels = tuple(content[cls._HEAD.size :].decode().split("\0"))
        except (struct.error, UnicodeDecodeError):
            raise InputError("the stream's description is malformed") from None
        model, tag, rate, length = fields
        if len(labels) % 2:
            raise InputError("the stream's description is malformed")
        names, units = labels[: len(labels) // 2], labels[-(len(labels) // 2) :]
        return cls(Geometry.from_bytes(geometry), model, tag, rate, length, names, units), final


def split_record(content: bytes) -> tuple[Description, Report | None]:
    """What any record holds. Only that of an open-ended stream has a report."""
    head = Description._HEAD.size
    if any(content[head - 8 : head]):
        return Description.from_bytes(content)[0], None
    description, _ = Description.from_bytes(content[:-REPORT_BYTES] or content)
    return description, Report.from_bytes(content[-REPORT_BYTES:])
