"""Format 1's `mdct`, `aedcst` and `raw` behind the codec interface, and its entries in a file."""

import struct
from abc import abstractmethod

import numpy as np

from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.interface import Codec, Decoded, Quality, Stored, Summary
from vibzip.model.codecs.raw import RAW, Raw
from vibzip.model.errors import InputError
from vibzip.model.format1 import generic, parsing
from vibzip.model.format1.models import Tuned
from vibzip.model.format1.synthesis import synthesise
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.statistics import Statistics

_HEAD = struct.Struct("<BQH")
_SATURATED_BYTES = 2


def read_entry(content: bytes, geometry: Geometry) -> Stored:
    """A segment's entry. The papers' codecs still store all that follows its head as they did."""
    if len(content) < _HEAD.size + _SATURATED_BYTES:
        raise InputError("a segment is too short for its header")
    start = _HEAD.size + _SATURATED_BYTES * (geometry.transform in CODECS)
    return Stored._make([*_HEAD.unpack_from(content), content[start:]])


class _Scaled(Codec):
    """A segment is a `BinaryScaling`, and then the codec's own bytes."""

    @abstractmethod
    def _statistics(self, packed: bytes, length: int) -> Statistics: ...

    @abstractmethod
    def _counts(self, packed: bytes, length: int, model: Model) -> np.ndarray: ...

    def summary(self, segment: Stored) -> Summary:
        scaling, packed = BinaryScaling.split(segment.content)
        return scaling.summary(self._statistics(packed, segment.length))

    def decode(self, segment: Stored, model: Model, unit: float, samples: np.ndarray) -> Decoded:
        scaling, packed = BinaryScaling.split(segment.content)
        scaling.restore(self._counts(packed, segment.length, model), unit, samples)
        return Decoded()


class RawCodec(_Scaled):
    """16-bit counts, and one byte that closes the segment."""

    def built_in(self, fingerprint: bytes) -> Model | None:
        return Raw() if serialised.fingerprint_of(Raw()) == fingerprint else None

    def quality(self, segment: Stored) -> Quality:
        return Quality.RAW

    def _statistics(self, packed: bytes, length: int) -> Statistics:
        return Statistics.of(self._counts(packed, length, Raw()))

    def _counts(self, packed: bytes, length: int, model: Model) -> np.ndarray:
        if len(packed) != 2 * length + 1:
            raise InputError(f"a segment does not hold the {length} samples that it should")
        return np.frombuffer(packed, "<i2", length)


class TunedCodec(_Scaled):
    def built_in(self, fingerprint: bytes) -> Model | None:
        is_mdct = self.geometry.transform == Transform.MDCT
        model = generic.mdct(self.geometry.block) if is_mdct else generic.folded()
        return model if serialised.fingerprint_of(model) == fingerprint else None

    def quality(self, segment: Stored) -> Quality:
        # Tuning 0, in the top half of the first byte, is the default quality.
        packed = BinaryScaling.split(segment.content)[1]
        return Quality.PRD if packed[:1] >= b"\x10" else Quality.DEFAULT

    def _statistics(self, packed: bytes, length: int) -> Statistics:
        return parsing.statistics(packed, length)

    def _counts(self, packed: bytes, length: int, model: Model) -> np.ndarray:
        if not isinstance(model, Tuned):
            raise InputError("a segment is not of this model")
        return synthesise(parsing.parse(packed, length, model), model)[:length]


CODECS: dict[Transform, type[Codec]] = {
    RAW.transform: RawCodec,
    Transform.MDCT: TunedCodec,
    Transform.FOLDED: TunedCodec,
}
