"""Finds the reader of a record, and the codec of a stream, in either version of the format."""

from vibzip.host.codecs.counts import CountsCodec
from vibzip.model.codecs.interface import Codec
from vibzip.model.codecs.serialised import BUILT_IN
from vibzip.model.format1 import codecs as old_codecs
from vibzip.model.format1 import description as old
from vibzip.model.stream import description as new
from vibzip.model.stream.description import Description, Record

_BUILT_IN_TRANSFORMS = {model.geometry.transform for model in BUILT_IN.values()}


def read_record(content: bytes) -> Record:
    return (old if content[:1] == bytes([old.VERSION]) else new).read_record(content)


def codec_of(description: Description) -> Codec:
    geometry = description.geometry
    if geometry.transform not in _BUILT_IN_TRANSFORMS:
        from vibzip.host.codecs.papers import PapersCodec  # sparse recovery is slow to import

        return PapersCodec(geometry)
    if description.version == old.VERSION:
        return old_codecs.CODECS[geometry.transform](geometry)
    return CountsCodec(geometry)
