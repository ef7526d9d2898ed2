"""A recording through a node, modelled, simulated or real, into a .vibz file."""

import os
import warnings
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from vibzip.host import model_file, progress, threads
from vibzip.host.encoding.assessment import Assessment, Finding, warn_of_quality, warn_of_rounding
from vibzip.host.encoding.feeding import Run, feed, runs
from vibzip.host.formats.checks import to_recording
from vibzip.host.output import PathLike, replacing, require_distinct, require_no_recording
from vibzip.host.recording import Recording, required_rate
from vibzip.host.vibz.index import info_of
from vibzip.host.vibz.info import Info
from vibzip.host.vibz.stored import Coded, Verbatim
from vibzip.host.vibz.writer import Writer, family
from vibzip.model import commands, node, packets, serialised
from vibzip.model.base import MatrixModel, Model
from vibzip.model.commands import BAUD
from vibzip.model.errors import DeviceError, VibzipWarning
from vibzip.model.link import Link, Pipe
from vibzip.model.loading import set_up
from vibzip.model.metrics import Metrics, pooled_prdn, summarise
from vibzip.model.packets import Kind
from vibzip.model.raw import RAW
from vibzip.model.segments import Assembler, Description, Segment
from vibzip.model.tuned.setup import Setup

Item = TypeVar("Item")
_TAGGED_SAMPLES = 4096


@dataclass(frozen=True)
class Encoded:
    info: Info
    paper: Metrics
    """The first paper's five metrics, of the file as stored."""


class _Kept(NamedTuple):
    segment: Segment
    stored: tuple[Coded | Verbatim, bytes] | None = None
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

    # Only the papers' codecs are decoded to be measured. The others' segments say it all.
    assessments = []
    if isinstance(model, MatrixModel):
        assessments = [Assessment(name, rate, model) for name in recording.names]
    keep = partial(_keep, model, recording, assessments)

    with ExitStack() as stack:
        file = stack.enter_context(replacing(path))
        writer = Writer(file, description.to_bytes(), stored_model)
        items = feed(recording, description, model)
        if device == "model" and not wire:
            kept = _on_threads(
                lambda run: map(keep, node.assembled(model, run.items, run.position)), items, model
            )
            stack.enter_context(closing(kept))
        else:
            capture = stack.enter_context(replacing(wire)) if wire else None
            golden = _on_threads(
                lambda run: node.run(model, run.items, payload_size, run.position), items, model
            )
            bodies: Iterator[bytes] = stack.enter_context(closing(golden))
            if device != "model":
                link = Link(stack.enter_context(closing(_open_pipe(device, baud, model))))
                link.start(model, channels, payload_size)
                samples = node.to_commands(feed(recording, description, model))
                bodies = link.converse(chain(commands.load(model), samples))
                bodies = _verified(bodies, golden) if verify else bodies
            kept = (keep(each) for each in _assembled(bodies, description, capture, device))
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
            raise _lost(device)
        info = info_of(description.to_bytes(), stored_model, total, end, file.tell())

    for assessment, channel_prd in zip(assessments, prds[1:], strict=True):
        assessment.warn(channel_prd)
    errors = errors or total.sums
    if model.geometry == RAW:
        warn_of_rounding(info, errors)
    if isinstance(model, Setup):
        warn_of_quality(info, model.prd)
    if info.saturated_blocks:
        fault = (
            f"peaks far above those in training were flattened in {info.saturated_blocks} blocks"
        )
        warnings.warn(fault, VibzipWarning, stacklevel=2)
    return Encoded(info, summarise(errors, info.payload_bytes))


def _on_threads(
    work: Callable[[Run], Iterable[Item]], items: node.Feed, model: Model
) -> Generator[Item, None, None]:
    results = threads.in_order(lambda run: list(work(run)), runs(items, model), Run.sample)
    with closing(results):
        yield from chain.from_iterable(results)


def _keep(
    model: Model, recording: Recording, assessments: list[Assessment], segment: Segment
) -> _Kept:
    """All the work on a segment that need not wait for the one before."""
    if segment.kind != Kind.SEGMENT:
        return _Kept(segment)
    stored, finding = family(model.geometry).from_wire(segment, model.geometry), None
    if isinstance(stored, Coded):
        original = recording.samples[segment.position :, segment.channel][: segment.length]
        decoded = stored.scaling.restore(stored.counts(model))
        finding = assessments[segment.channel].examine(original, decoded)
    return _Kept(segment, (stored, stored.to_entry()), finding)


def _assembled(
    bodies: Iterator[bytes], description: Description, capture: BinaryIO | None, device: str
) -> Iterator[Segment]:
    assembler, reached = Assembler(), dict.fromkeys(range(len(description.names)), 0)
    for body in bodies:
        if capture:
            capture.write(packets.seal(body))
        if segment := assembler.feed(body):
            if segment.kind == Kind.SEGMENT:
                stop = segment.position + segment.length
                if segment.position != reached.get(segment.channel) or stop > description.length:
                    raise _lost(device)
                reached[segment.channel] = stop
            yield segment


def _lost(device: str) -> DeviceError:
    return DeviceError(f"bytes from {device} were lost; try a lower --baud or another cable")


def _open_pipe(device: str, baud: int, model: Model) -> Pipe:
    if device == "sim":
        from vibzip.sim.compiled import SimulatedPipe

        return SimulatedPipe(model.geometry, progress.say)
    from vibzip.host.serial_pipe import SerialPipe

    return SerialPipe(device, baud, cure="--device takes model, sim or a serial port")


def _verified(bodies: Iterator[bytes], golden: Iterator[bytes]) -> Iterator[bytes]:
    for number, (expected, body) in enumerate(zip(golden, bodies, strict=False), start=1):
        if body != expected:
            raise DeviceError(
                f"packet {number} is not the golden model's: the link lost bytes, "
                "or the gateware is at fault"
            )
        yield body
