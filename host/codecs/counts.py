"""`mdct`, `aedcst` and `raw`, whose segments are a `BinaryScaling` and then the coded counts.

Each segment says itself whether it is lapped or raw, so one stream may hold both kinds.
"""

import numpy as np

from vibzip.host.codecs import synthesis
from vibzip.model.codecs import raw
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.interface import (
    FULL_SCOPE,
    Codec,
    Decoded,
    Quality,
    Scope,
    Stored,
    Summary,
)
from vibzip.model.codecs.lapped import layout
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.codecs.serialised import BUILT_IN
from vibzip.model.errors import InputError
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.statistics import Statistics


def _split(content: bytes) -> tuple[BinaryScaling, bytes, bool]:
    """The scaling, the rest, and whether that is lapped."""
    scaling, packed = BinaryScaling.split(content)
    if not packed:
        raise InputError("a segment is too short for its header")
    return scaling, packed, bool(packed[0] & layout.LAPPED)


class CountsCodec(Codec):
    @property
    def scope(self) -> Scope:
        return getattr(BUILT_IN[self.geometry.codec], "scope", FULL_SCOPE)

    def built_in(self, fingerprint: bytes) -> Model | None:
        return None if fingerprint else BUILT_IN[self.geometry.codec]

    def salvage(self, content: bytes) -> tuple[bytes, int]:
        try:
            scaling, packed, lapped = _split(content)
        except InputError:  # cut even before that
            return b"", 0
        kept, length = layout.salvage(packed) if lapped else raw.salvage(packed)
        return scaling.to_bytes() + kept, length

    def overlaps(self, segment: Stored) -> tuple[int, int]:
        _, packed, lapped = _split(segment.content)
        before, after = layout.overlaps(packed) if lapped else (0, 0)
        return before // 2, after // 2

    def quality(self, segment: Stored) -> Quality:
        return Quality(min(_split(segment.content)[1][0] >> raw.QUALITY_SHIFT, Quality.UNKNOWN))

    def summary(self, segment: Stored) -> Summary:
        scaling, packed, lapped = _split(segment.content)
        if not lapped:
            return scaling.summary(Statistics.of(raw.unpack(packed, segment.length), packed[0] & 3))
        statistics = layout.statistics(packed, segment.length)
        return scaling.summary(statistics) if statistics else Summary()

    def decode(self, segment: Stored, model: Model, unit: float, samples: np.ndarray) -> Decoded:
        scaling, packed, lapped = _split(segment.content)
        if not lapped:
            scaling.restore(raw.unpack(packed, segment.length), unit, samples)
            return Decoded()
        if not isinstance(model, Lapped):
            raise InputError("a segment is not of this model")
        return synthesis.synthesise(
            packed, model, unit * scaling.unit, unit * scaling.offset, samples
        )
