"""`mdct`, `aedcst` and `raw`, whose segments are a `BinaryScaling` and then the coded counts.

Each segment says itself whether it is lapped or raw, so one stream may hold both kinds.
"""

from collections.abc import Iterator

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
from vibzip.model.codecs.lapped.bitstream import layout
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

    def frames(self, segment: Stored) -> Iterator[tuple[range, int]]:
        """The samples and the bytes of each frame, which show how the bit rate varies."""
        _, packed, lapped = _split(segment.content)
        samples, place = range(segment.position, segment.stop), layout.HEADER_BYTES
        rest = len(segment.content)
        while lapped and (first := place + layout.FRAME_LENGTH_BYTES) < len(packed):
            stop = first + int.from_bytes(packed[place:first], "little")
            length = layout.Header.read(packed).block << packed[first] % layout.CLOSES
            if length >= len(samples) or not first < stop < len(packed):
                break
            yield samples[:length], stop - place
            samples, rest, place = samples[length:], rest - (stop - place), stop
        # The last stands for the segment's header and trailer too.
        yield samples, rest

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
