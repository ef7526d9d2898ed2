"""The golden model of today's gateware: what it is fed, and exactly its packets, in format 1."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from vibzip.model.codecs import raw, rle
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.dsp.blocks import to_blocks
from vibzip.model.format1 import wire
from vibzip.model.stream import commands
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import Packed


class Samples(NamedTuple):
    """One segment of every channel: (samples, channels) of counts, and a note for each channel."""

    counts: np.ndarray
    notes: list[bytes]
    afresh: bool = False
    """Whether a tuned codec is to forget the signal so far, whose counts were of another size."""


Feed = Iterable[Samples | bytes]
"""Samples, and between them the contents of records."""


def to_commands(feed: Feed) -> Iterator[commands.Command]:
    for item in feed:
        if isinstance(item, Samples):
            if item.afresh:
                yield commands.forget()
            yield from (commands.note(channel, note) for channel, note in enumerate(item.notes))
            yield from commands.samples(item.counts)
        else:
            yield from commands.record(item)


def run(model: Model, feed: Feed, payload_size: int, position: int = 0) -> Iterator[bytes]:
    """The bodies of the packets that a node sends for `feed`, acknowledgements aside."""
    pack = _packer(model)
    for item in feed:
        if isinstance(item, Samples):
            yield from frame(item.notes, pack(item), position, len(item.counts), payload_size)
            position += len(item.counts)
        else:
            closed = item + wire.trailer(item, position, 0)
            yield from wire.slices(Kind.RECORD, 0, closed, payload_size)


def _packer(model: Model) -> Callable[[Samples], list[Packed]]:
    """What turns a segment's counts into bytes. It lasts for a stream, and may keep state."""
    if isinstance(model, MatrixModel):
        return partial(_pack_levels, model)
    if isinstance(model, raw.Raw):
        return lambda item: raw.pack(item.counts)
    from vibzip.model.tuned.encoder import Encoder  # the firmware is slow to import
    from vibzip.model.tuned.setup import Setup

    assert isinstance(model, Setup)
    encoder = Encoder(model)
    return lambda item: encoder(item.counts, item.afresh)


def _pack_levels(model: MatrixModel, item: Samples) -> list[Packed]:
    tokens, ends = rle.pack(*model.encode(to_blocks(item.counts, model.geometry.block)))
    channels = item.counts.shape[1]
    owners = (np.arange(len(ends)) % channels).astype(np.uint8).repeat(np.diff(ends, prepend=0))
    return Packed.split(np.frombuffer(tokens, np.uint8), owners, channels)


def frame(
    notes: Sequence[bytes],
    channels: Sequence[Packed],
    position: int,
    length: int,
    payload_size: int,
) -> list[bytes]:
    """The packets of one segment of every channel, in the order in which they leave.

    Each channel fills a packet of its own, which leaves as soon as it is full or the segment ends.
    The notes come before all else, and a trailer at the moment of its channel's last byte.
    """
    bodies: list[bytes] = []
    departures = []
    for channel, (note, (packed, moments)) in enumerate(zip(notes, channels, strict=True)):
        content = note + packed
        closed = content + wire.trailer(content, position, length)
        bodies += wire.slices(Kind.SEGMENT, channel, closed, payload_size)
        filling = np.arange(0, len(closed), payload_size) + payload_size - 1 - len(note)
        departures.append(np.where(filling < 0, -1, moments.take(filling, mode="clip").astype(int)))
    return [bodies[index] for index in np.argsort(np.concatenate(departures), kind="stable")]
