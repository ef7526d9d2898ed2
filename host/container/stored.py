"""One channel of one segment, as each family of codecs keeps it in a .vibz file."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from vibzip.host.codecs import hybrid
from vibzip.host.codecs.reconstruction import Verdict, blocks_of, reconstruct
from vibzip.host.container import container
from vibzip.model.codecs import raw, rle
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.dsp.blocks import block_count
from vibzip.model.errors import InputError
from vibzip.model.format1 import parsing
from vibzip.model.format1.models import Tuned
from vibzip.model.format1.synthesis import synthesise
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.scaling import Scaling
from vibzip.model.stream.segments import Segment
from vibzip.model.stream.statistics import Statistics

_HEAD = struct.Struct("<BQHH")
Decoded = tuple[np.ndarray, Verdict | None]
"""A segment's counts, of any type, and the decoder's verdict on them."""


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


@dataclass
class Coded:
    """Of the papers' codecs, which the host codes a second time. Here all coding is undone."""

    head: Head
    scaling: Scaling
    levels: np.ndarray

    @classmethod
    def from_wire(cls, segment: Segment, geometry: Geometry) -> Self:
        scaling, packed = Scaling.split(segment.content)
        levels, saturated = rle.unpack(
            packed, block_count(segment.length, geometry.block), geometry.size
        )
        head = Head(segment.channel, segment.position, segment.length, saturated)
        return cls(head, scaling, levels)

    @classmethod
    def from_entry(cls, head: Head, content: bytes, geometry: Geometry) -> Self:
        scaling, code = Scaling.split(content[_HEAD.size :])
        levels = hybrid.decode(code, block_count(head.length, geometry.block) * geometry.size)
        return cls(head, scaling, levels.reshape(-1, geometry.size))

    def to_entry(self) -> bytes:
        return _HEAD.pack(*self.head) + self.scaling.to_bytes() + hybrid.encode(self.levels)

    def counts(self, model: Model) -> np.ndarray:
        """As floats."""
        assert isinstance(model, MatrixModel)
        return blocks_of(model, self.levels).ravel()[: self.head.length]

    @classmethod
    def decode(cls, segments: Sequence[Self], model: Model) -> list[Decoded]:
        assert isinstance(model, MatrixModel)
        found = (reconstruct(model, each.levels, each.scaling.energy) for each in segments)
        return [
            (counts.ravel()[: each.head.length], verdict)
            for each, (counts, verdict) in zip(segments, found, strict=True)
        ]


@dataclass
class Verbatim(ABC):
    """Of a codec whose segments are stored as they arrived, and carry their own statistics."""

    head: Head
    geometry: Geometry
    scaling: BinaryScaling
    packed: bytes
    """What the codec itself produced."""

    @classmethod
    def from_wire(cls, segment: Segment, geometry: Geometry) -> Self:
        head = Head(segment.channel, segment.position, segment.length, saturated=0)
        return cls(head, geometry, *BinaryScaling.split(segment.content))

    @classmethod
    def from_entry(cls, head: Head, content: bytes, geometry: Geometry) -> Self:
        if not head.length:
            raise InputError("a segment holds no samples")
        return cls(head, geometry, *BinaryScaling.split(content[_HEAD.size :]))

    def to_entry(self) -> bytes:
        return _HEAD.pack(*self.head) + self.scaling.to_bytes() + self.packed

    @classmethod
    @abstractmethod
    def decode(cls, segments: Sequence[Self], model: Model) -> list[Decoded]: ...

    @abstractmethod
    def statistics(self) -> Statistics:
        """Without the model, and quickly: it is asked of every segment when a file is opened."""


class RawSegment(Verbatim):
    @classmethod
    def decode(cls, segments: Sequence[Self], model: Model) -> list[Decoded]:
        return [(raw.unpack(each.packed, each.head.length), None) for each in segments]

    def statistics(self) -> Statistics:
        return Statistics.of(raw.unpack(self.packed, self.head.length))


class TunedSegment(Verbatim):
    @classmethod
    def decode(cls, segments: Sequence[Self], model: Model) -> list[Decoded]:
        assert isinstance(model, Tuned)
        decoded: list[Decoded] = []
        for bits, group in groupby(segments, lambda each: parsing.frame_bits(each.packed)):
            alike = [(each.packed, each.head.length) for each in group]
            parsed = parsing.parse_all(alike, model)
            counts, starts = synthesise(parsed, model), (parsed.bounds << bits).tolist()
            for start, (_, length) in zip(starts, alike, strict=False):
                decoded.append((counts[start : start + length], None))
        return decoded

    def statistics(self) -> Statistics:
        return parsing.statistics(self.packed, self.head.length)

    @property
    def holds_prd(self) -> bool:
        """Tuning 0, in the top half of the first byte, is the default quality."""
        return self.packed[0] >> 4 != 0


Stored = Coded | Verbatim
_FAMILIES: dict[Transform, type[Stored]] = {
    Transform.AEDCST: Coded,
    Transform.MATRIX: Coded,
    Transform.SIGNS: Coded,
    Transform.RAW: RawSegment,
    Transform.MDCT: TunedSegment,
    Transform.FOLDED: TunedSegment,
}


def family(geometry: Geometry) -> type[Stored]:
    """The class of a codec's stored segments."""
    return _FAMILIES[geometry.transform]


def from_wire(segment: Segment, geometry: Geometry) -> Stored:
    return family(geometry).from_wire(segment, geometry)


def has_statistics(geometry: Geometry) -> bool:
    return issubclass(family(geometry), Verbatim)


def as_verbatim(head: Head, entry: bytes, geometry: Geometry) -> Verbatim | None:
    """The segment, if it is of a codec whose segments carry statistics."""
    kind = family(geometry)
    return kind.from_entry(head, entry, geometry) if issubclass(kind, Verbatim) else None
