"""A segment's entry in a .vibz file."""

import struct

from vibzip.host.container.container import Entry, Found
from vibzip.model.codecs.interface import Codec, Stored
from vibzip.model.errors import InputError
from vibzip.model.format1 import codecs as format1
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import LONGEST_SEGMENT, Segment

MIXED = "it holds segments of more than one recording"
SEGMENT_KINDS = Entry.SEGMENT, Entry.OLD_SEGMENT
_HEAD = struct.Struct("<B6sI3s")


def from_wire(segment: Segment, codec: Codec) -> Stored | None:
    """As a file keeps it. None if its end was lost, and nothing before that can be decoded."""
    assert segment.kind == Kind.SEGMENT
    content, length = segment.content, segment.length
    if length > LONGEST_SEGMENT:
        raise InputError("a segment is longer than the format allows")
    content, length = (codec.store(content, length), length) if length else codec.salvage(content)
    return Stored(segment.channel, segment.position, length, content) if length else None


def to_entry(segment: Stored, tag: int) -> bytes:
    position, length = segment.position.to_bytes(6, "little"), segment.length.to_bytes(3, "little")
    return _HEAD.pack(segment.channel, position, tag, length) + segment.content


def from_entry(found: Found, codec: Codec, tag: int) -> Stored | None:
    """None as for `from_wire`. `tag` is the recording's."""
    if found.kind == Entry.OLD_SEGMENT:
        segment = format1.read_entry(found.content, codec.geometry)
    elif len(found.content) < _HEAD.size:
        raise InputError("a segment is too short for its header")
    else:
        channel, position, own_tag, length = _HEAD.unpack_from(found.content)
        if own_tag != tag:
            raise InputError(MIXED)
        place = int.from_bytes(position, "little"), int.from_bytes(length, "little")
        segment = Stored(channel, *place, found.content[_HEAD.size :])
    if not 0 < segment.length <= LONGEST_SEGMENT:
        raise InputError("a segment holds no samples, or more than the format allows")
    if found.whole:
        return segment
    content, length = codec.salvage(segment.content)
    return (
        segment._replace(length=length, content=content) if 0 < length <= segment.length else None
    )
