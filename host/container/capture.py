"""A capture of the wire as a .vibz file, so that there is one way to read either."""

import mmap
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from vibzip.host.codecs.versions import read_record
from vibzip.host.container.boot import Boot
from vibzip.host.container.journal import explain
from vibzip.host.container.writer import SensorWriter, Writer
from vibzip.host.output import PathLike
from vibzip.host.recording import release
from vibzip.model.errors import InputError
from vibzip.model.format1 import wire
from vibzip.model.stream import framing
from vibzip.model.stream.packets import DELIMITER, Kind
from vibzip.model.stream.segments import Segment

_CHUNK = 1 << 16


_Receiver = framing.Receiver | wire.Receiver


def _segments(capture: mmap.mmap, receiver: _Receiver, first: int = 0) -> Iterator[Segment]:
    for start in range(first, len(capture), _CHUNK):
        yield from receiver.feed(capture[start : start + _CHUNK])
        release(capture)
    yield from receiver.flush()


def _first_record(capture: mmap.mmap, path: PathLike) -> tuple[Segment, type[_Receiver]]:
    """The first that survives, which for a late listener may be some way in, and its format."""
    fault = f"{path} is neither a .vibz file nor a capture of a node's stream"
    receivers = framing.Receiver(), wire.Receiver()
    for start in range(0, len(capture), _CHUNK):
        for receiver in receivers:
            for segment in receiver.feed(capture[start : start + _CHUNK]):
                if segment.kind == Kind.RECORD:
                    return segment, type(receiver)
                fault = f"{path} is a capture cut too short to hold the description; capture more"
        release(capture)
    raise InputError(fault)


def store_capture(capture: mmap.mmap, path: PathLike) -> tuple[mmap.mmap, str | None]:
    """The file's bytes, and what is wrong with the capture, if anything."""
    record, kind = _first_record(capture, path)
    receiver = kind()
    with tempfile.TemporaryFile() as file:
        if read_record(record.content).report:
            # A listener joins in the middle of a packet, which is no damage.
            trial, joined = kind(), capture.find(DELIMITER) + 1
            list(trial.feed(capture[:joined]))
            segments = _segments(capture, receiver, joined if trial.damaged else 0)
            writer, whole = _store_boot(file, record, segments, path), True
        else:
            writer = Writer(file, record.content, model=None)
            for segment in _segments(capture, receiver):
                writer.add(segment)
            whole = writer.ended
        writer.finish(wire_bytes=len(capture))
        damage = "damaged" if receiver.damaged else None if whole else "cut short"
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
            if heard.kind == Kind.RECORD and read_record(heard.content).report:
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
