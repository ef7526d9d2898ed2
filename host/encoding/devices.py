"""A recording through the gateware, simulated or on a board. That still sends format 1."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import chain
from typing import BinaryIO

from vibzip.host import progress
from vibzip.host.container.info import Info
from vibzip.host.encoding import lapped
from vibzip.host.encoding.encoders import Conclusion, Encoder, RawEncoder, Task
from vibzip.host.encoding.feeding import feed
from vibzip.host.encoding.options import Options
from vibzip.host.encoding.papers import PapersEncoder
from vibzip.host.encoding.scan import scan
from vibzip.host.recording import Recording, required_rate
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.codecs.loading import set_up
from vibzip.model.errors import DeviceError, InputError
from vibzip.model.format1 import wire
from vibzip.model.format1.description import Description, read_record
from vibzip.model.format1.models import Tuned
from vibzip.model.stream import commands, node, packets
from vibzip.model.stream.link import Link, Pipe
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import Segment
from vibzip.model.tuned.stand_in import for_gateware

_TAGGED_SAMPLES = 4096
Sent = Iterator[tuple[Segment, int]]
"""Each segment and record, with its bytes on the wire."""


class _TunedEncoder(Encoder):
    """Speaks for format 1's `mdct` and `aedcst`, which only the gateware runs."""

    model: Tuned

    def code(self, task: Task) -> bytes:
        raise NotImplementedError

    def conclude(self, info: Info) -> Conclusion:
        prd = self.options.prd or self.model.prd
        if not lapped.warn_if_limited(info) and prd:
            lapped.warn_of_prd(info, prd)
        asked = lapped.prd_in_words(prd) if prd else "the gateware's default"
        return Conclusion(f"{asked}; format 1, not checked: vibzip report does that")


def run(
    recording: Recording,
    model: Model,
    options: Options,
    device: str,
    baud: int,
    verify: bool,
    capture: BinaryIO | None,
) -> tuple[Encoder, AbstractContextManager[Sent]]:
    """What judges the stream, and the stream itself."""
    options.refuse("the gateware has its own settings", "snr", "block", "segment", "board")
    model, samples, channels = for_gateware(model), recording.samples, scan(recording.samples)
    if any(channel.present < len(samples) for channel in channels):
        raise InputError("a recording with gaps cannot be sent to a device; leave out --device")
    tag = zlib.crc32(samples[:_TAGGED_SAMPLES].astype("<f8").tobytes())
    about = tag, required_rate(recording), len(samples), recording.names, recording.units
    description = Description(model.geometry, serialised.fingerprint_of(model), *about)
    payload_size = packets.payload_size(options.packet)
    if isinstance(model, MatrixModel):
        encoder: Encoder = PapersEncoder(model, description, options)
    else:
        encoder = (_TunedEncoder if isinstance(model, Tuned) else RawEncoder)(
            model, description, options
        )
    encoder.prepare(channels)
    loaded = set_up(model, description, payload_size, options.prd, options.bitrate)

    @contextmanager
    def sent() -> Iterator[Sent]:
        with closing(_open_pipe(device, baud, loaded)) as pipe:
            link, items = Link(pipe), feed(recording, description, loaded)
            link.start(loaded, len(channels), payload_size)
            bodies = link.converse(chain(commands.load(loaded), node.to_commands(items)))
            if verify:
                golden = node.run(loaded, feed(recording, description, loaded), payload_size)
                bodies = _verified(bodies, golden)
            yield _assembled(bodies, description, capture, device, payload_size)

    return encoder, sent()


def _assembled(
    bodies: Iterable[bytes],
    description: Description,
    capture: BinaryIO | None,
    device: str,
    payload_size: int,
) -> Sent:
    """Up to the final record."""
    lost = DeviceError(f"bytes from {device} were lost; try a lower --baud or another cable")
    assembler, reached = wire.Assembler(), dict.fromkeys(range(len(description.names)), 0)
    for body in bodies:
        if capture:
            capture.write(packets.seal(body))
        if not (segment := assembler.feed(body)):
            continue
        if segment.kind == Kind.SEGMENT:
            stop = segment.position + segment.length
            if segment.position != reached.get(segment.channel) or stop > description.length:
                raise lost
            reached[segment.channel] = stop
        yield segment, wire.wire_bytes(segment, payload_size)
        if segment.kind == Kind.RECORD and read_record(segment.content).final:
            break
    if set(reached.values()) != {description.length}:
        raise lost


def _open_pipe(device: str, baud: int, model: Model) -> Pipe:
    if device == "sim":
        from vibzip.sim.runtime.compiled import SimulatedPipe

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
