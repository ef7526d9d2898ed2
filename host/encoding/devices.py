"""A recording's segments as a node sends them: the integer model, the gateware, or a board."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO, TypeVar

from vibzip.host import progress, threads
from vibzip.host.encoding.feeding import Run, feed, runs
from vibzip.host.recording import Recording
from vibzip.model.codecs.base import Model
from vibzip.model.errors import DeviceError
from vibzip.model.stream import commands, node, packets
from vibzip.model.stream.description import Description
from vibzip.model.stream.link import Link, Pipe
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import Assembler, Segment

Item = TypeVar("Item")


@dataclass(frozen=True)
class Job:
    """All that decides the bytes, on whichever device."""

    recording: Recording
    description: Description
    model: Model
    """As the node is loaded with it."""
    payload_size: int

    def feed(self) -> node.Feed:
        return feed(self.recording, self.description, self.model)


@contextmanager
def modelled(job: Job, work: Callable[[Segment], Item]) -> Iterator[Iterator[Item]]:
    """The quick way, which makes no packets. Each segment's own thread also does `work` on it."""
    results = _on_threads(
        job, lambda run: map(work, node.assembled(job.model, run.items, run.position))
    )
    with closing(results):
        yield results


@contextmanager
def sent(
    job: Job, device: str, baud: int, *, verify: bool, capture: BinaryIO | None
) -> Iterator[Iterator[Segment]]:
    """From the packets of any device. The caller must stop at the final record."""
    model, channels = job.model, len(job.description.names)
    golden = _on_threads(
        job, lambda run: node.run(model, run.items, job.payload_size, run.position)
    )
    with ExitStack() as stack:
        bodies: Iterator[bytes] = stack.enter_context(closing(golden))
        if device != "model":
            link = Link(stack.enter_context(closing(_open_pipe(device, baud, model))))
            link.start(model, channels, job.payload_size)
            bodies = link.converse(chain(commands.load(model), node.to_commands(job.feed())))
            bodies = _verified(bodies, golden) if verify else bodies
        yield _assembled(bodies, job.description, capture, device)


def _on_threads(job: Job, work: Callable[[Run], Iterable[Item]]) -> Generator[Item, None, None]:
    results = threads.in_order(lambda run: list(work(run)), runs(job.feed(), job.model), Run.sample)
    with closing(results):
        yield from chain.from_iterable(results)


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
                    raise lost(device)
                reached[segment.channel] = stop
            yield segment


def lost(device: str) -> DeviceError:
    return DeviceError(f"bytes from {device} were lost; try a lower --baud or another cable")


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
