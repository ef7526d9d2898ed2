"""The record with which a stream describes itself."""

import enum
import math
import struct
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from vibzip.model.errors import InputError
from vibzip.model.sensors.reports import Report
from vibzip.model.stream.geometry import Geometry
from vibzip.model.stream.packets import MAX_CHANNELS
from vibzip.model.stream.segments import POSITION_BYTES, POSITIONS

LONGEST_LABEL = 255
DESCRIPTION_INTERVAL = 10
"""Segments of a channel from one description to the next."""
MALFORMED = "the stream's description is malformed"
UNKNOWN_FORMAT = "the stream has a format that this vibzip does not know; upgrade it"
_HEAD = struct.Struct(f"<B?3sId{POSITION_BYTES}s")
_OPTIONAL = 128
"""A reader skips an unknown field from this kind on, and refuses one below it."""


class _Field(enum.IntEnum):
    CHANNEL = 1
    UNIT = 2
    MODEL = 3
    REPORT = 4


@dataclass(frozen=True)
class Description:
    """What a listener needs, beside the model, to make a recording of the segments."""

    geometry: Geometry
    model: bytes
    """The trained model's fingerprint, or nothing."""
    tag: int
    """Tells this recording from any other. Every one of its segments carries it."""
    rate: float
    length: int
    """Samples a channel in the whole recording, or 0 for a sensor's stream, which has no end."""
    names: tuple[str, ...]
    units: tuple[str, ...]

    version: ClassVar[int] = 2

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

    def to_bytes(self, *, final: bool = False, report: Report | None = None) -> bytes:
        """A record's content. The final one ends the stream."""
        length = self.length.to_bytes(POSITION_BYTES, "little")
        head = _HEAD.pack(
            self.version, final, self.geometry.to_bytes(), self.tag, self.rate, length
        )
        fields = [(_Field.MODEL, self.model)] * bool(self.model)
        for name, unit in zip(self.names, self.units, strict=True):
            fields += [(_Field.CHANNEL, name.encode())] + [(_Field.UNIT, unit.encode())] * bool(
                unit
            )
        fields += [(_Field.REPORT, report.to_bytes())] if report else []
        return head + b"".join(bytes([kind, len(value)]) + value for kind, value in fields)


class Record(NamedTuple):
    description: Description
    report: Report | None
    """Only a stream without an end has one."""
    final: bool


def read_record(content: bytes) -> Record:
    if content[:1] != bytes([Description.version]):
        raise InputError(UNKNOWN_FORMAT)
    names, units, model, report = list[str](), list[str](), b"", None
    try:
        _, final, geometry, tag, rate, digits = _HEAD.unpack_from(content)
        place = _HEAD.size
        while place < len(content):
            kind, size = content[place], content[place + 1]
            (value,), place = struct.unpack_from(f"{size}s", content, place + 2), place + 2 + size
            if kind == _Field.CHANNEL:
                names.append(value.decode())
                units.append("")
            elif kind == _Field.UNIT:
                units[-1] = value.decode()
            elif kind == _Field.MODEL:
                model = value
            elif kind == _Field.REPORT:
                report = Report.from_bytes(value)
            elif kind < _OPTIONAL:
                raise InputError(UNKNOWN_FORMAT)
    except (struct.error, UnicodeDecodeError, IndexError):
        raise InputError(MALFORMED) from None
    if bool(report) == bool(length := int.from_bytes(digits, "little")):
        raise InputError(MALFORMED)
    fields = Geometry.from_bytes(geometry), model, tag, rate, length, tuple(names), tuple(units)
    return Record(Description(*fields), report, final)
