"""A capture of the wire as a .vibz file, so that there is one way to read either."""

import mmap
import tempfile
from collections.abc import Iterator

from vibzip.host.archive import Writer
from vibzip.host.output import PathLike
from vibzip.model.errors import InputError
from vibzip.model.packets import Kind, Splitter
from vibzip.model.segments import Assembler, Description, Segment

_CHUNK = 1 << 16


def _segments(capture: mmap.mmap, splitter: Splitter) -> Iterator[Segment]:
    assembler = Assembler()
    for start in range(0, len(capture), _CHUNK):
        yield from filter(None, map(assembler.feed, splitter.feed(capture[start : start + _CHUNK])))


def _description(capture: mmap.mmap, path: PathLike) -> Description:
    """The first that survives, which for a listener that joined late may be some way in."""
    fault = f"{path} is neither a .vibz file nor a capture of a node's stream"
    for segment in _segments(capture, Splitter()):
        if segment.kind == Kind.RECORD:
            return Description.from_bytes(segment.content)[0]
        fault = f"{path} is a capture cut too short to hold the stream's description; capture more"
    raise InputError(fault)


def store_capture(capture: mmap.mmap, path: PathLike) -> tuple[mmap.mmap, str | None]:
    """The file's bytes, and what is wrong with the capture, if anything."""
    splitter = Splitter()
    with tempfile.TemporaryFile() as file:
        writer = Writer(file, _description(capture, path), model=None)
        for segment in _segments(capture, splitter):
            writer.add(segment)
        writer.finish(wire_bytes=len(capture))
        damage = "damaged" if splitter.damaged else None if writer.ended else "cut short"
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), damage
