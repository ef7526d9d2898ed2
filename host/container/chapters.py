"""Cuts a .vibz file into chapters, by its digests where it can and by reading where it must."""

from collections.abc import Iterator
from typing import NamedTuple

from vibzip.host.codecs.versions import codec_of
from vibzip.host.container import container, digest
from vibzip.host.container.container import SIGNATURE_BYTES, Buffer, Entry, Found
from vibzip.host.container.journal import Stamp
from vibzip.host.container.stored import SEGMENT_KINDS, from_entry
from vibzip.host.container.tally import Tally
from vibzip.host.container.writer import End
from vibzip.host.recording import release
from vibzip.model.codecs.interface import Summary
from vibzip.model.stream.description import Description

LONG_FILE = 1 << 26
"""A shorter one is read whole in a moment, so all its damage is known as soon as it is open."""


class Part(NamedTuple):
    """Bytes of a file, and the digest that closes them, unless they have to be read."""

    place: range
    digest: Found | None


class Chapter(NamedTuple):
    place: range
    tally: Tally
    sound: bool = True
    end: End | None = None


def parts(data: Buffer, channels: int) -> list[Part]:
    """All the file's entries, in order. A digest counts only if it leads to the one before."""
    backwards, reached = [], len(data)
    found = container.last_entry(data, Entry.DIGEST, reached) if reached > LONG_FILE else None
    while found:
        content = digest.from_bytes(found.content, channels)
        start = found.extent.start - (content[0] if content else 0)
        before = container.last_entry(data, Entry.DIGEST, max(start, 0))
        if content and start == (before.extent.stop if before else SIGNATURE_BYTES):
            backwards.append(Part(range(found.extent.stop, reached), None))
            backwards.append(Part(range(start, found.extent.stop), found))
            found, reached = before, start
        else:
            found = container.last_entry(data, Entry.DIGEST, found.extent.start)
        release(data)
    backwards.append(Part(range(SIGNATURE_BYTES, reached), None))
    if backwards[0].digest is None and not backwards[0].place and len(backwards) > 1:
        # The END entry fell into the last chapter, and no digest holds what it says.
        backwards[1] = backwards[1]._replace(digest=None)
    return [part for part in reversed(backwards) if part.place]


def chapters(
    data: Buffer, part: Part, description: Description, statistics: bool = True
) -> Iterator[Chapter]:
    channels = len(description.names)
    if part.digest:
        content = digest.from_bytes(part.digest.content, channels)
        assert content
        release(data)
        yield Chapter(part.place, content[1])
        return
    codec = codec_of(description)
    start, tally, end, sound_bytes, count = part.place.start, Tally(channels), None, 0, 0
    for found in container.entries(data, part.place):
        if digest.is_due(sound_bytes, count):
            place = range(start, found.extent.start)
            yield Chapter(place, tally, sound_bytes == len(place), end)
            start, tally, sound_bytes, count = place.stop, Tally(channels), 0, 0
            release(data)
        sound_bytes += len(found.extent) * found.whole
        count += found.kind != Entry.DIGEST
        if found.kind in SEGMENT_KINDS:
            if segment := from_entry(found, codec, description.tag):
                tally.add(segment, codec, None if statistics else Summary())
        elif found.kind == Entry.REPORT:
            tally.journal.add(Stamp.from_bytes(found.content))
        elif found.kind == Entry.END:
            end = End.from_bytes(found.content)
    place = range(start, part.place.stop)
    yield Chapter(place, tally, sound_bytes == len(place), end)


def is_true(data: Buffer, part: Part, description: Description) -> bool:
    """Whether a part is sound, and holds what its digest says."""
    assert part.digest
    place = range(part.place.start, part.digest.extent.start)
    chapter = next(chapters(data, Part(place, None), description))
    release(data)
    said = part.digest.content
    return chapter.sound and digest.to_bytes(len(chapter.place), chapter.tally) == said
