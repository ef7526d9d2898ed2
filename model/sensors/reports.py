"""What a node with a sensor says of itself, in a record before each segment or in its place.

Such a record is a `Description` of length 0, since the stream has no end, and then a `Report`.
"""

import enum
import struct
from typing import NamedTuple

from vibzip.model.errors import InputError

TIMED_SAMPLES = 1024
_FORMAT = struct.Struct("<BBBdIIHB")
REPORT_BYTES = _FORMAT.size
FIXED_BYTES = REPORT_BYTES - struct.calcsize("<IHB")
"""Those before `ticks`, which the bitstream fixes."""
_MOST_G_PER_COUNT = 1 << 20
"""Beyond any sensor, and small enough that samples and their energies stay finite at any gain."""


class Fault(enum.IntEnum):
    """Why a node sends no samples. It tries the sensor again by itself."""

    NONE = 0
    WRONG_IDENTITY = 1
    """The sensor is missing, miswired or of another kind."""
    WRONG_SETUP = 2
    """Its registers did not read back as they were written."""
    SILENT = 3
    """It signals no new samples."""
    STUCK = 4
    """It gives the same sample again and again."""
    UNLOADED = 5
    """A load of parameters has begun, and has not passed its checksum."""


class Report(NamedTuple):
    sensor: int
    """Its `code`."""
    range_g: int
    dropped_bits: int
    """The sensor's lowest, which were cut off to leave 16."""
    g_per_count: float
    """Of the 16 that are left."""
    clock_hz: int
    ticks: int
    """The clock's cycles in the latest TIMED_SAMPLES samples, or 0 if not yet measured."""
    dropped: int
    """Segments that a slow link cut short or cost altogether, counted modulo 2^16."""
    fault: Fault

    @property
    def rate(self) -> float | None:
        """The sensor's true one, against the crystal."""
        return self.clock_hz * TIMED_SAMPLES / self.ticks if self.ticks else None

    def to_bytes(self) -> bytes:
        return _FORMAT.pack(*self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Report":
        try:
            *fields, fault = _FORMAT.unpack(data)
            report = cls._make([*fields, Fault(fault)])
        except (struct.error, ValueError):
            raise InputError("the node's report is malformed, or from a later vibzip") from None
        if not (0 < report.g_per_count <= _MOST_G_PER_COUNT and report.clock_hz):
            raise InputError("the node's report is malformed")
        return report
