"""What a .vibz file's entries hold, and how a node's stream becomes such a file."""

import struct
from typing import BinaryIO, NamedTuple

import numpy as np

from vibzip.host import container, hybrid
from vibzip.host.container import RECORDING_MAGIC, Entry
from vibzip.host.reconstruction import Verdict, reconstruct
from vibzip.model import rle
from vibzip.model.base import Geometry, Model
from vibzip.model.blocks import block_count
from vibzip.model.errors import InputError
from vibzip.model.packets import Kind
from vibzip.model.scaling import Scaling
from vibzip.model.segments import Description, Segment

_HEAD = struct.Struct("<BQHH")
_END = struct.Struct("<QB")


class Head(NamedTuple):
    """The start of a SEGMENT entry."""

    channel: int
    position: int
    length: int
    saturated: int
    """Blocks that saturated."""

    @classmethod
    def read(cls, data: container.Buffer, found: container.Found) -> "Head":
        if found.stop - found.start < _HEAD.size:
            raise InputError("a segment is too short for its header")
        return cls(*_HEAD.unpack_from(data, found.start))


class Coded(NamedTuple):
    """One channel of one segment, with all the entropy coding undone."""

    head: Head
    scaling: Scaling
    levels: np.ndarray

    @classmethod
    def from_wire(cls, segment: Segment, geometry: Geometry) -> "Coded":
        scaling, packed = Scaling.split(segment.content)
        levels, saturated = rle.unpack(
            packed, block_count(segment.length, geometry.block), geometry.size
        )
        head = Head(segment.channel, segment.position, segment.length, saturated)
        return cls(head, scaling, levels)

    @classmethod
    def from_entry(cls, head: Head, content: bytes, geometry: Geometry) -> "Coded":
        scaling, code = Scaling.split(content[_HEAD.size :])
        levels = hybrid.decode(code, block_count(head.length, geometry.block) * geometry.size)
        return cls(head, scaling, levels.reshape(-1, geometry.size))

    def to_entry(self) -> bytes:
        return _HEAD.pack(*self.head) + self.scaling.to_bytes() + hybrid.encode(self.levels)

    def samples(self, model: Model) -> tuple[np.ndarray, Verdict | None]:
        """The signal in the recording's own units, and the decoder's verdict on it."""
        counts, verdict = reconstruct(model, self.levels, self.scaling.energy)
        return self.scaling.restore(counts.ravel()[: self.head.length]), verdict


class End(NamedTuple):
    """What only the writer of a file knew. The description stands here again, as a spare."""

    wire_bytes: int
    prd: tuple[float, ...]
    """Against the original: all channels together, then each. Empty if there was no original."""
    description: Description

    def to_bytes(self) -> bytes:
        prd = np.array(self.prd, "<f4").tobytes()
        return (
            _END.pack(self.wire_bytes, len(self.prd)) + prd + self.description.to_bytes(final=True)
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "End":
        try:
            wire_bytes, count = _END.unpack_from(content)
            prd = np.frombuffer(content, "<f4", count, _END.size)
        except (struct.error, ValueError):
            raise InputError("the file's last entry is malformed") from None
        description, _ = Description.from_bytes(content[_END.size + prd.nbytes :])
        return cls(wire_bytes, tuple(prd.tolist()), description)


class Writer:
    """Appends a stream's segments to a .vibz file as they arrive."""

    def __init__(self, file: BinaryIO, description: Description, model: bytes | None) -> None:
        self._file, self._description = file, description
        self.ended = False
        file.write(container.signature(RECORDING_MAGIC))
        if model:
            file.write(container.entry(Entry.MODEL, model))
        file.write(container.entry(Entry.DESCRIPTION, description.to_bytes()))

    def add(self, segment: Segment) -> Coded | None:
        """Store a segment and return its levels, or take note of a record."""
        if segment.kind == Kind.SEGMENT:
            coded = Coded.from_wire(segment, self._description.geometry)
            self._file.write(container.entry(Entry.SEGMENT, coded.to_entry()))
            return coded
        description, self.ended = Description.from_bytes(segment.content)
        if description != self._description:
            raise InputError("the stream holds more than one recording; capture each by itself")
        return None

    def finish(self, wire_bytes: int, prd: tuple[float, ...] = ()) -> None:
        end = End(wire_bytes, prd, self._description)
        self._file.write(container.entry(Entry.END, end.to_bytes()))
        self._file.flush()
