"""Format 1's record: a fixed head, the names and units, and for a sensor its report."""

import struct
from dataclasses import dataclass

from vibzip.model.errors import InputError
from vibzip.model.sensors.reports import REPORT_BYTES, Report
from vibzip.model.stream import description
from vibzip.model.stream.description import MALFORMED, UNKNOWN_FORMAT, Record
from vibzip.model.stream.geometry import Geometry

VERSION = 1
_HEAD = struct.Struct("<B?3s8sIdQ")


@dataclass(frozen=True)
class Description(description.Description):
    """Its `model` is a fingerprint even if nothing was trained, and its segments have no tag."""

    version = VERSION

    def to_bytes(self, *, final: bool = False, report: Report | None = None) -> bytes:
        fields = self.geometry.to_bytes(), self.model, self.tag, self.rate, self.length
        labels = "\0".join(self.names + self.units).encode()
        return _HEAD.pack(VERSION, final, *fields) + labels + (report.to_bytes() if report else b"")


def read_record(content: bytes) -> Record:
    if content[:1] != bytes([VERSION]):
        raise InputError(UNKNOWN_FORMAT)
    try:
        _, final, geometry, model, tag, rate, length = _HEAD.unpack_from(content)
        labels = tuple(content[_HEAD.size : None if length else -REPORT_BYTES].decode().split("\0"))
    except (struct.error, UnicodeDecodeError):
        raise InputError(MALFORMED) from None
    if len(labels) % 2:
        raise InputError(MALFORMED)
    names, units = labels[: len(labels) // 2], labels[len(labels) // 2 :]
    found = Description(Geometry.from_bytes(geometry), model, tag, rate, length, names, units)
    return Record(found, None if length else Report.from_bytes(content[-REPORT_BYTES:]), final)
