"""A recording through an encoder, modelled, simulated or real, into a .vibz file."""

import heapq
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vibzip.host import model_file, progress, threads
from vibzip.host.codecs.versions import codec_of
from vibzip.host.container.index import info_of
from vibzip.host.container.info import Info
from vibzip.host.container.stored import from_wire
from vibzip.host.container.writer import Writer
from vibzip.host.encoding.encoders import Checked, Encoder, RawEncoder, Task
from vibzip.host.encoding.lapped import LappedEncoder
from vibzip.host.encoding.options import Options
from vibzip.host.encoding.scan import scan
from vibzip.host.formats.checks import to_recording
from vibzip.host.output import PathLike, replacing, require_distinct, require_no_recording
from vibzip.host.recording import Recording, release, required_rate
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.codecs.interface import Stored, Summary
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.format1.upgrade import upgraded
from vibzip.model.metrics import Metrics, pooled_prdn, summarise
from vibzip.model.stream import framing, packets
from vibzip.model.stream.commands import BAUD
from vibzip.model.stream.description import DESCRIPTION_INTERVAL, Description
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import Segment

_TAGGED_PLACES, _TAGGED_ROWS = 32, 128
_JOB_SAMPLES = 1 << 17


@dataclass(frozen=True)
class Encoded:
    info: Info
    paper: Metrics
    """The first paper's five metrics, of the file as stored."""
    quality: str | None = None
    """For `mdct` and `aedcst`: what was asked for and what was checked, in words."""
    checked: Checked | None = None
    """None if the diagnosis was not checked."""
    blocks: tuple[int, ...] = ()
    """Each channel's block size, where `encode` chose it."""


class _Kept(NamedTuple):
    """A segment, with all the work on it that need not wait for the one before."""

    segment: Segment
    stored: Stored | None = None
    summary: Summary | None = None
    finding: Any = None


def encode(
    signal: Recording | ArrayLike,
    path: PathLike,
    *,
    model: Model | PathLike | None = None,
    codec: str | None = None,
    prd: float | None = None,
    snr: float | None = None,
    bitrate: float | None = None,
    block: int | None = None,
    segment: float | None = None,
    board: str | None = None,
    rate: float | None = None,
    packet: int = packets.DEFAULT_SIZE,
    device: str = "model",
    baud: int = BAUD,
    verify: bool = False,
    wire: PathLike | None = None,
    show_progress: bool = False,
) -> Encoded:
    """Compress a recording, or an array of the shape (samples,) or (samples, channels), to `path`.

    Give a `model`, or else a `codec`: "mdct" (the default), "aedcst" or "raw". NaN marks a gap.

    "mdct" and "aedcst" choose their `block`, and use finer steps until the diagnostic checks pass.
    `snr` also keeps their noise that many dB under the spectrum. With a `prd`, or a model that was
    trained for one, they hold that error instead. No second of their stream takes more bits than
    `bitrate`. With a `board`, they use that board's settings, and neither choose nor check. A
    `segment`, in seconds, is the most that a lost packet can cost.

    `device` is "model" for the integer model, "sim" for the compiled gateware, or a serial port or
    pyserial URL. `verify` checks those against their own model. `wire` also saves the packets.
    """
    require_distinct(path, wire, model if isinstance(model, str | os.PathLike) else None)
    require_no_recording(path, wire)
    options = Options(prd, snr, bitrate, block, segment, board, packet)
    recording, chosen = to_recording(signal, rate), model_file.choose_model(model, codec)
    with ExitStack() as stack:
        file = stack.enter_context(replacing(path))
        capture = stack.enter_context(replacing(wire)) if wire else None
        if device == "model":
            chosen = upgraded(chosen)
            encoder = _encoder(chosen, _describe(recording, chosen, options), options)
            encoder.prepare(scan(recording.samples))
            stream = _modelled(encoder, capture)
        else:
            from vibzip.host.encoding import devices  # the firmware is slow to import

            encoder, sent = devices.run(recording, chosen, options, device, baud, verify, capture)
            stream = ((_keep(encoder, each), size) for each, size in stack.enter_context(sent))
        stack.enter_context(closing(stream))
        shown = progress.bar("Encoding", recording.samples.size, "sample", show_progress)
        advance, record = stack.enter_context(shown), encoder.description.to_bytes()
        trained = serialised.to_bytes(encoder.model) if encoder.description.model else None
        writer, wire_bytes = Writer(file, record, trained), 0
        for kept, size in stream:
            if kept.stored:
                writer.store(kept.stored, kept.summary)
                encoder.note(kept.segment, kept.finding)
            else:
                writer.add(kept.segment)
                release(recording.samples)
            wire_bytes += size
            advance(kept.segment.length)
        errors = encoder.distortions()
        prds = [pooled_prdn(errors), *(pooled_prdn([error]) for error in errors)] if errors else []
        total, end = writer.finish(wire_bytes, tuple(prds))
        info = info_of(record, total, end, file.tell() - writer.model_bytes)
    metrics = summarise(errors or total.sums, info.payload_bytes)
    return Encoded(info, metrics, *encoder.conclude(info))


def _describe(recording: Recording, model: Model, options: Options) -> Description:
    samples, name = recording.samples, serialised.fingerprint_of(model) * model.is_trained
    # From all over the recording, since many begin with the same silence.
    places = range(0, len(samples), -(-len(samples) // _TAGGED_PLACES))
    rows = np.concatenate([samples[n : n + _TAGGED_ROWS] for n in places]).astype("<f8")
    settings = np.array([options.prd, options.snr, options.bitrate, options.block], "<f8")
    tag = zlib.crc32(np.nan_to_num(np.append(rows, settings)).tobytes())
    release(samples)
    labels = recording.names, recording.units
    return Description(model.geometry, name, tag, required_rate(recording), len(samples), *labels)


def _encoder(model: Model, description: Description, options: Options) -> Encoder:
    if isinstance(model, Lapped):
        return LappedEncoder(model, description, options)
    if isinstance(model, MatrixModel):
        from vibzip.host.encoding.papers import PapersEncoder  # sparse recovery is slow to import

        return PapersEncoder(model, description, options)
    return RawEncoder(model, description, options)


def _keep(encoder: Encoder, segment: Segment) -> _Kept:
    codec = codec_of(encoder.description)
    if segment.kind == Kind.SEGMENT and (stored := from_wire(segment, codec)):
        return _Kept(segment, stored, codec.summary(stored), encoder.examine(segment))
    return _Kept(segment)


def _modelled(
    encoder: Encoder, capture: BinaryIO | None
) -> Generator[tuple[_Kept, int], None, None]:
    """The integer model's stream, each item with its bytes on the wire."""
    packet = encoder.options.packet
    with closing(_with_records(encoder)) as stream:
        for kept in stream:
            if capture:
                capture.writelines(framing.packets(kept.segment, packet))
            yield kept, framing.wire_bytes(kept.segment, packet)


def _with_records(encoder: Encoder) -> Generator[_Kept, None, None]:
    description = encoder.description

    def code(task: Task) -> _Kept:
        place = task.channel, task.span.start, len(task.span)
        return _keep(encoder, Segment(Kind.SEGMENT, *place, encoder.code(task), description.tag))

    def record(position: int, *, final: bool = False) -> _Kept:
        return _Kept(Segment(Kind.RECORD, 0, position, 0, description.to_bytes(final=final)))

    channels = range(len(description.names))
    tasks: Iterator[Task] = iter(
        heapq.merge(*map(encoder.tasks, channels), key=lambda task: task.span.start)
    )
    jobs = threads.batches(tasks, lambda task: len(task.span), _JOB_SAMPLES)
    results = threads.in_order(lambda job: [*map(code, job)], jobs, lambda job: job[:1])
    interval, due = DESCRIPTION_INTERVAL * max(map(encoder.segment_length, channels)), 0
    with closing(results):
        for kept in (each for job in results for each in job):
            if kept.segment.position >= due:
                due = kept.segment.position + interval
                yield record(kept.segment.position)
            yield kept
    yield record(description.length, final=True)
