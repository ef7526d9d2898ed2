"""A capture of the wire as a .vibz file, so that there is one way to read either."""

import mmap
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from vibzip.host.container.boot import Boot
from vibzip.host.container.journal import explain
from vibzip.host.container.writer import SensorWriter, Writer
from vibzip.host.output import PathLike
from vibzip.host.recording import release
from vibzip.model.errors import InputError
from vibzip.model.stream.description import split_record
from vibzip.model.stream.packets import DELIMITER, Kind, Splitter, unseal
from vibzip.model.stream.segments import Assembler, Segment

_CHUNK = 1 << 16


def _segments(capture: mmap.mmap, splitter: Splitter, first: int = 0) -> Iterator[Segment]:
    assembler = Assembler()
    for start in range(first, len(capture), _CHUNK):
        yield from filter(None, map(assembler.feed, splitter.feed(capture[start : start + _CHUNK])))
        release(capture)


def _first_record(capture: mmap.mmap, path: PathLike) -> Segment:
    """The first that survives, which for a listener that joined late may be some way in."""
    fault = f"{path} is neither a .vibz file nor a capture of a node's stream"
    for segment in _segments(capture, Splitter()):
        if segment.kind == Kind.RECORD:
            return segment
        fault = f"{path} is a capture cut too short to hold the stream's description; capture more"
    raise InputError(fault)


def store_capture(capture: mmap.mmap, path: PathLike) -> tuple[mmap.mmap, str | None]:
    """The file's bytes, and what is wrong with the capture, if anything."""
    splitter, record = Splitter(), _first_record(capture, path)
    with tempfile.TemporaryFile() as file:
        if split_record(record.content)[1]:
            # A listener joins in the middle of a packet, which is no damage.
            joined = capture.find(DELIMITER)
            segments = _segments(capture, splitter, 0 if unseal(capture[:joined]) else joined)
            writer, whole = _store_boot(file, record, segments, path), True
        else:
            writer = Writer(file, record.content, model=None)
            for segment in _segments(capture, splitter):
                writer.add(segment)
            whole = writer.ended
        writer.finish(wire_bytes=len(capture))
        damage = "damaged" if splitter.damaged else None if whole else "cut short"
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), damage


def _store_boot(
    file: BinaryIO, record: Segment, segments: Iterator[Segment], path: PathLike
) -> Writer:
    """A sensor's stream, from its first segment on."""
    boot, writer, reached = Boot(record), None, 0
    for heard in segments:
        if not (segment := boot.place(heard)):
            if writer:
                raise InputError(
                    f"{path} holds more than one recording: the node started again about "
                    f"{reached / boot.description.rate:.0f} s in; vibzip record gives each a file"
                )
            if heard.kind == Kind.RECORD and split_record(heard.content)[1]:
                boot = Boot(heard)
            continue
        if not writer and segment.kind == Kind.SEGMENT:
            writer = SensorWriter(file, boot.record.content, None, segment.position)
            writer.add(boot.record)
        if writer:
            writer.add(segment)
            reached = max(reached, segment.position + segment.length - writer.origin)
    if not writer:
        cause = explain(fault) if (fault := boot.report.fault) else "capture more"
        raise InputError(f"{path} holds no samples: {cause}")
    return writer
