"""A DIGEST entry: the tally of a chapter, which is the entries since the digest before.

Each says how long its chapter is, so a reader hops back from the last and reads nothing between.
"""

import struct
from dataclasses import astuple
from io import BytesIO
from typing import Any

from vibzip.host.container.journal import Change, Journal
from vibzip.host.container.tally import Run, Tally, extend
from vibzip.model.errors import InputError
from vibzip.model.metrics import Distortion
from vibzip.model.sensors.reports import Fault
from vibzip.model.stream.segments import POSITIONS

CHAPTER_BYTES = 1 << 22
CHAPTER_ENTRIES = 4096
_HEAD = struct.Struct("<QIQQIHQH")
_CHANGE = struct.Struct("<qdB")
_CHANNEL = struct.Struct("<Q4dIHH")
_RUN = struct.Struct("<6sBBI")
_LARGEST_LEVEL = 1e120
"""Whose square is still a float, even summed over all samples and in a sensor's unit."""


def is_due(size: int, entries: int) -> bool:
    return size >= CHAPTER_BYTES or entries >= CHAPTER_ENTRIES


def to_bytes(size: int, tally: Tally) -> bytes:
    journal = tally.journal
    counts = journal.origin, journal.ticks, journal.timings, journal.counter, journal.dropped
    parts = [_HEAD.pack(size, tally.saturated, *counts, len(journal.changes))]
    parts += [_CHANGE.pack(*change) for change in journal.changes]
    for sums, clipped, present, limited in zip(
        tally.sums, tally.clipped, tally.present, tally.limited, strict=True
    ):
        parts.append(_CHANNEL.pack(*astuple(sums), clipped, len(present), len(limited)))
        parts += [_packed(run) for run in present + limited]
    return b"".join(parts)


def _packed(run: Run) -> bytes:
    overlaps = run.lead.bit_length(), run.lag.bit_length()
    return _RUN.pack(run.start.to_bytes(6, "little"), *overlaps, run.stop - run.start)


def from_bytes(content: bytes, channels: int) -> tuple[int, Tally] | None:
    """The chapter's size and its tally. None if they make no sense: the chapter can be read."""
    source, tally = BytesIO(content), Tally(channels)

    def take(layout: struct.Struct, count: int = 1) -> list[tuple[Any, ...]]:
        return [layout.unpack(source.read(layout.size)) for _ in range(count)]

    try:
        size, tally.saturated, *counts, changes = take(_HEAD)[0]
        tally.journal = Journal(*counts)
        tally.journal.changes = [Change(at, utc, Fault(n)) for at, utc, n in take(_CHANGE, changes)]
        for channel in range(channels):
            samples, *levels, tally.clipped[channel], present, limited = take(_CHANNEL)[0]
            tally.sums[channel] = Distortion(samples, *levels)
            mean, *sizes = levels
            if not all(0 <= each < _LARGEST_LEVEL**2 for each in (mean * mean, *sizes)):
                return None
            for runs, count in (tally.present[channel], present), (tally.limited[channel], limited):
                for position, lead, lag, length in take(_RUN, count):
                    start = int.from_bytes(position, "little")
                    extend(runs, Run(start, start + length, 1 << lead >> 1, 1 << lag >> 1))
    except (struct.error, ValueError, InputError):
        return None
    return (size, tally) if tally.extent.stop <= POSITIONS else None
