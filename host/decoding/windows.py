"""Cuts a span of a recording into windows, each of which decodes by itself on any thread."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from vibzip.host.codecs.reconstruction import Verdict
from vibzip.host.container.stored import Head, family
from vibzip.model.codecs.base import Model
from vibzip.model.jit.native import entry

_VALUES, _SEGMENTS = 1 << 17, 256
"""A window ends at the first segment after so many of either, over all channels."""


class Window(NamedTuple):
    span: range
    segments: list[tuple[Head, bytes]]
    """Those with samples of it, by position."""
    shared: int
    """How many of them the window before had too."""

    def sample(self) -> "Window":
        return self._replace(segments=self.segments[:1])

    def decode(self, model: Model, unit: float, table: np.ndarray) -> list[tuple[Head, Verdict]]:
        """Fill a `table` (samples, channels), with NaN for gaps. Gives the decoder's verdicts."""
        geometry, (start, stop) = model.geometry, (self.span.start, self.span.stop)
        kind: Any = family(geometry)
        stored = [kind.from_entry(head, content, geometry) for head, content in self.segments]
        decoded, parts, places, scalings = kind.decode(stored, model), [], [], []
        for segment, (counts, _) in zip(stored, decoded, strict=True):
            head = segment.head
            parts.append(counts[max(start - head.position, 0) : stop - head.position])
            places.append((max(head.position - start, 0), head.channel, len(parts[-1])))
            scalings.append((segment.scaling.unit * unit, segment.scaling.offset * unit))
        if sum(map(len, parts)) < table.size:
            table.fill(np.nan)
        if parts:
            _place(
                np.concatenate(parts, dtype=np.float32), np.array(places), np.array(scalings), table
            )
        own = zip(stored[self.shared :], decoded[self.shared :], strict=True)
        return [(segment.head, verdict) for segment, (_, verdict) in own if verdict]


@entry
def _place(counts: np.ndarray, places: np.ndarray, scalings: np.ndarray, table: np.ndarray) -> None:
    """A place is a row, a column and a length. A scaling is a count's worth and an offset."""
    channels, cells = table.shape[1], table.ravel()
    for number in range(len(places)):
        column = cells[places[number, 0] * channels + places[number, 1] :]
        unit, offset = scalings[number, 0], scalings[number, 1]
        for index in range(places[number, 2]):
            column[np.uint64(index * channels)] = counts[index] * unit + offset
        counts = counts[places[number, 2] :]


def windows(segments: Iterable[tuple[Head, bytes]], span: range, channels: int) -> Iterator[Window]:
    """All of `span`, from the segments that have samples of it, which come by position."""
    length, start, held, shared = _VALUES // channels, span.start, list[tuple[Head, bytes]](), 0

    def up_to(stop: int) -> Iterator[Window]:
        """What is in hand, and then any gap, in pieces."""
        nonlocal start, held, shared
        while start < stop:
            reach = max((head.position + head.length for head, _ in held), default=start)
            end = min(max(reach, start + length), stop)
            yield Window(range(start, end), held, shared)
            # The channels' segments need not end together, so some may reach into the next.
            held = [each for each in held if each[0].position + each[0].length > end]
            start, shared = end, len(held)

    for position, group in groupby(segments, lambda each: each[0].position):
        if position - start >= length or len(held) >= _SEGMENTS:
            yield from up_to(position)
        held += group
    yield from up_to(span.stop)
