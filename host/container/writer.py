"""How a node's stream becomes a .vibz file."""

import math
import struct
import zlib
from typing import BinaryIO, NamedTuple

import numpy as np

from vibzip.host.codecs.versions import codec_of, read_record
from vibzip.host.container import container, digest
from vibzip.host.container.container import RECORDING_MAGIC, Entry
from vibzip.host.container.journal import Stamp
from vibzip.host.container.stored import from_wire, to_entry
from vibzip.host.container.tally import Tally
from vibzip.model.codecs.interface import Stored, Summary
from vibzip.model.errors import InputError
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import POSITIONS, Segment

MANY = "the stream holds more than one recording; capture each by itself"
_WORTH_A_SPARE = 1 << 12
"""A file of fewer bytes does without a second copy of its description."""
_END = struct.Struct("<QB")


class End(NamedTuple):
    """What only the writer of a file knew. The record may stand here again, as a spare."""

    wire_bytes: int
    prd: tuple[float, ...]
    """Against the original: all channels together, then each. Empty if it was not measured."""
    record: bytes

    def to_bytes(self) -> bytes:
        prd = np.array(self.prd, "<f4").tobytes()
        return _END.pack(self.wire_bytes, len(self.prd)) + prd + self.record

    @classmethod
    def from_bytes(cls, content: bytes) -> "End":
        try:
            wire_bytes, count = _END.unpack_from(content)
            prd = np.frombuffer(content, "<f4", count, _END.size)
        except (struct.error, ValueError):
            raise InputError("the file's last entry is malformed") from None
        return cls(wire_bytes, tuple(prd.tolist()), content[_END.size + prd.nbytes :])


class Writer:
    """Appends a stream's segments to a .vibz file as they arrive."""

    def __init__(self, file: BinaryIO, record: bytes, model: bytes | None) -> None:
        self._file, self._record = file, record
        self._description = read_record(record).description
        self.codec = codec_of(self._description)
        self._chapter, self._size, self._entries = Tally(len(self._description.names)), 0, 0
        self._total = Tally(len(self._description.names))
        self.ended = False
        file.write(container.signature(RECORDING_MAGIC))
        if model:
            self._append(Entry.PACKED_MODEL, zlib.compress(model))
        self.model_bytes = self._size
        self._append(Entry.DESCRIPTION, record)

    def _append(self, kind: Entry, content: bytes) -> None:
        self._size += self._file.write(container.entry(kind, content))
        self._entries += 1
        if digest.is_due(self._size, self._entries):
            summary = digest.to_bytes(self._size, self._chapter)
            self._file.write(container.entry(Entry.DIGEST, summary))
            self._total.merge(self._chapter)
            self._chapter, self._size, self._entries = Tally(len(self._description.names)), 0, 0

    def add(self, segment: Segment) -> Stored | None:
        """Store a segment and return it, or take note of a record."""
        if segment.kind == Kind.RECORD:
            description, _, self.ended = read_record(segment.content)
            if description != self._description:
                raise InputError(MANY)
            return None
        if segment.tag not in (None, self._description.tag):
            raise InputError(MANY)
        if stored := from_wire(segment, self.codec):
            self.store(stored)
        return stored

    def store(self, segment: Stored, summary: Summary | None = None) -> None:
        """`add`, for a segment that is ready for the file."""
        self._chapter.add(segment, self.codec, summary)
        self._append(Entry.SEGMENT, to_entry(segment, self._description.tag))

    def finish(self, wire_bytes: int, prd: tuple[float, ...] = ()) -> tuple[Tally, End]:
        """Gives what a reader would find in the file."""
        spare = self._total.extent or self._size >= _WORTH_A_SPARE
        end = End(wire_bytes, prd, self._record if spare else b"").to_bytes()
        self._append(Entry.END, end)
        self._file.flush()
        self._total.merge(self._chapter)
        return self._total, End.from_bytes(end)


class SensorWriter(Writer):
    """For a part of a sensor's stream, whose samples it counts from the position `origin`."""

    def __init__(self, file: BinaryIO, record: bytes, model: bytes | None, origin: int) -> None:
        super().__init__(file, record, model)
        self.origin = origin

    def add(self, segment: Segment, utc: float = math.nan) -> Stored | None:
        position = segment.position - self.origin
        if segment.kind == Kind.SEGMENT:
            return super().add(segment._replace(position=position)) if position >= 0 else None
        if abs(position) > POSITIONS:
            raise InputError(MANY)
        stamp = Stamp(self.origin % POSITIONS, position, utc, segment.content)
        self._chapter.journal.add(stamp)
        self._append(Entry.REPORT, stamp.to_bytes())
        return None
