"""How a node's stream becomes a .vibz file."""

import math
import struct
from typing import BinaryIO, NamedTuple

import numpy as np

from vibzip.host.container import container, digest
from vibzip.host.container.container import RECORDING_MAGIC, Entry
from vibzip.host.container.journal import Stamp
from vibzip.host.container.stored import Stored, from_wire
from vibzip.host.container.tally import Tally
from vibzip.model.errors import InputError
from vibzip.model.stream.description import Description, split_record
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import POSITIONS, Segment

_END = struct.Struct("<QB")


class End(NamedTuple):
    """What only the writer of a file knew. The record stands here again, as a spare."""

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
        self._description, _ = split_record(record)
        self._chapter, self._size, self._entries = Tally(len(self._description.names)), 0, 0
        self._total = Tally(len(self._description.names))
        self.ended = False
        file.write(container.signature(RECORDING_MAGIC))
        if model:
            self._append(Entry.MODEL, model)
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
        if segment.kind == Kind.SEGMENT:
            stored = from_wire(segment, self._description.geometry)
            self.store(stored, stored.to_entry())
            return stored
        if split_record(segment.content)[0] != self._description:
            raise InputError("the stream holds more than one recording; capture each by itself")
        _, self.ended = Description.from_bytes(segment.content)
        return None

    def store(self, segment: Stored, entry: bytes) -> None:
        """`add`, for a segment whose entry is made already."""
        self._chapter.add(segment.head, segment)
        self._append(Entry.SEGMENT, entry)

    def finish(self, wire_bytes: int, prd: tuple[float, ...] = ()) -> tuple[Tally, End]:
        """Gives what a reader would find in the file."""
        end = End(wire_bytes, prd, self._record).to_bytes()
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
        stamp = Stamp(self.origin % POSITIONS, position, utc, segment.content)
        self._chapter.journal.add(stamp)
        self._append(Entry.REPORT, stamp.to_bytes())
        return None
