"""A recording through a node, modelled, simulated or real, into a .vibz file."""

import os
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from numpy.typing import ArrayLike

from vibzip.host import model_file, progress
from vibzip.host.container.index import info_of
from vibzip.host.container.info import Info
from vibzip.host.container.stored import Coded, Stored, from_wire
from vibzip.host.container.writer import Writer
from vibzip.host.encoding import devices
from vibzip.host.encoding.assessment import Assessment, Finding
from vibzip.host.encoding.shortfalls import warn_of_shortfalls
from vibzip.host.formats.checks import to_recording
from vibzip.host.output import PathLike, replacing, require_distinct, require_no_recording
from vibzip.host.recording import Recording, required_rate
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.codecs.loading import set_up
from vibzip.model.metrics import Metrics, pooled_prdn, summarise
from vibzip.model.stream import packets
from vibzip.model.stream.commands import BAUD
from vibzip.model.stream.description import Description
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import Segment

_TAGGED_SAMPLES = 4096


@dataclass(frozen=True)
class Encoded:
    info: Info
    paper: Metrics
    """The first paper's five metrics, of the file as stored."""


class _Kept(NamedTuple):
    segment: Segment
    stored: tuple[Stored, bytes] | None = None
    """With its entry. A record has none."""
    finding: Finding | None = None


def encode(
    signal: Recording | ArrayLike,
    path: PathLike,
    *,
    model: Model | PathLike | None = None,
    codec: str | None = None,
    prd: float | None = None,
    bitrate: float | None = None,
    rate: float | None = None,
    packet: int = packets.DEFAULT_SIZE,
    device: str = "model",
    baud: int = BAUD,
    verify: bool = False,
    wire: PathLike | None = None,
    show_progress: bool = False,
) -> Encoded:
    """Compress a recording, or an array of the shape (samples,) or (samples, channels), to `path`.

    Give a `model`, or else a `codec`: "mdct" (the default), "aedcst" or "raw". The tuned codecs
    keep the diagnosis, unless they are given a `prd` to hold or were trained for one. No second of
    their stream takes more bits than `bitrate`.
    `device` is "model" for the integer model, "sim" for the compiled gateware, or a serial port or
    pyserial URL. All give the same bytes; `verify` checks that. `wire` also saves those bytes.
    """
    require_distinct(path, wire, model if isinstance(model, str | os.PathLike) else None)
    require_no_recording(path, wire)
    recording, model = to_recording(signal, rate), model_file.choose_model(model, codec)
    rate = required_rate(recording)
    stored_model, payload_size = serialised.to_bytes(model), packets.payload_size(packet)
    length, channels = recording.samples.shape
    description = Description(
        model.geometry,
        serialised.fingerprint(stored_model),
        zlib.crc32(recording.samples[:_TAGGED_SAMPLES].astype("<f8").tobytes()),
        rate,
        length,
        recording.names,
        recording.units,
    )
    model = set_up(model, description, payload_size, prd, bitrate)
    job = devices.Job(recording, description, model, payload_size)

    # Only the papers' codecs are decoded to be measured. The others' segments say it all.
    assessments = []
    if isinstance(model, MatrixModel):
        assessments = [Assessment(name, rate, model) for name in recording.names]
    keep = partial(_keep, job, assessments)

    with ExitStack() as stack:
        file = stack.enter_context(replacing(path))
        writer = Writer(file, description.to_bytes(), stored_model)
        if device == "model" and not wire:
            kept = stack.enter_context(devices.modelled(job, keep))
        else:
            capture = stack.enter_context(replacing(wire)) if wire else None
            segments = devices.sent(job, device, baud, verify=verify, capture=capture)
            kept = map(keep, stack.enter_context(segments))
        advance = stack.enter_context(
            progress.bar("Encoding", length * channels, "sample", show_progress)
        )

        wire_bytes = 0
        for segment, stored, finding in kept:
            wire_bytes += segment.wire_bytes(payload_size)
            if stored:
                writer.store(*stored)
            else:
                writer.add(segment)
            if finding:
                assessments[segment.channel].add(finding)
            advance(segment.length)
            if writer.ended:
                break
        errors = [assessment.distortion for assessment in assessments]
        prds = [pooled_prdn(errors), *(pooled_prdn([error]) for error in errors)] if errors else []
        total, end = writer.finish(wire_bytes, tuple(prds))
        if total.gaps(length):
            raise devices.lost(device)
        info = info_of(description.to_bytes(), stored_model, total, end, file.tell())

    for assessment, channel_prd in zip(assessments, prds[1:], strict=True):
        assessment.warn(channel_prd)
    errors = errors or total.sums
    warn_of_shortfalls(model, info, errors)
    return Encoded(info, summarise(errors, info.payload_bytes))


def _keep(job: devices.Job, assessments: list[Assessment], segment: Segment) -> _Kept:
    """All the work on a segment that need not wait for the one before."""
    if segment.kind != Kind.SEGMENT:
        return _Kept(segment)
    stored, finding = from_wire(segment, job.model.geometry), None
    if isinstance(stored, Coded):
        original = job.recording.samples[segment.position :, segment.channel][: segment.length]
        decoded = stored.scaling.restore(stored.counts(job.model))
        finding = assessments[segment.channel].examine(original, decoded)
    return _Kept(segment, (stored, stored.to_entry()), finding)
