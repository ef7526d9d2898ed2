"""Decodes segments on all cores, unfolds their overlaps, and lays the samples out as a table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from vibzip.host import threads
from vibzip.host.codecs import synthesis
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.interface import Codec, Decoded, Edge, Stored
from vibzip.model.codecs.lapped.bitstream.layout import LONGEST_REACH

_JOB_SAMPLES = 1 << 17
"""Segments go to a thread in batches of at least this, so that it seldom needs the interpreter."""
_CHUNK_VALUES = 1 << 17


class Piece(NamedTuple):
    """Finished samples of one channel."""

    channel: int
    position: int
    samples: np.ndarray


class Assembly(NamedTuple):
    codec: Codec
    model: Model
    unit: float
    """What the segments' own unit is worth in the recording's."""
    note: Callable[[Stored, Decoded], None] = lambda *_: None
    """Is told of each segment, in order."""

    def fill(self, segments: Iterable[Stored], span: range, table: np.ndarray) -> None:
        """Decode into `table`, which has a row for each channel. Gaps are left undefined."""
        for _, pieces in self._pieces(segments, span, table):
            _place(pieces, span, table)

    def chunks(
        self, segments: Iterable[Stored], span: range, channels: int
    ) -> Iterator[np.ndarray]:
        """All of `span`, in successive tables of the same kind. Gaps are NaN."""
        start, size, held = span.start, max(_CHUNK_VALUES // channels, 1), list[Piece]()

        def tables(stop: int) -> Iterator[np.ndarray]:
            nonlocal start, held
            while start < span.stop and (end := min(start + size, span.stop)) <= stop:
                table = np.full((channels, end - start), np.nan)
                _place(held, range(start, end), table)
                held = [each for each in held if each.position + len(each.samples) > end]
                start = end
                yield table

        for position, pieces in self._pieces(segments, span, None):
            # Segments come by position, and none has a say further back than an overlap.
            yield from tables(position - LONGEST_REACH)
            held += pieces
        yield from tables(span.stop)

    def _pieces(
        self, segments: Iterable[Stored], span: range, table: np.ndarray | None
    ) -> Iterator[tuple[int, list[Piece]]]:
        """Each segment's position, and what it adds. One that lies in `table` is decoded there."""

        def decode(segment: Stored) -> tuple[Stored, np.ndarray | None, Decoded]:
            if table is not None and span.start <= segment.position and segment.stop <= span.stop:
                row = table[segment.channel, segment.position - span.start :][: segment.length]
                return segment, None, self.codec.decode(segment, self.model, self.unit, row)
            samples = np.empty(segment.length)
            return segment, samples, self.codec.decode(segment, self.model, self.unit, samples)

        tails: dict[int, tuple[int, Edge]] = {}
        jobs = threads.batches(segments, lambda segment: segment.length, _JOB_SAMPLES)
        results = threads.in_order(lambda job: [*map(decode, job)], jobs, lambda job: job[:1])
        with closing(results):
            for segment, samples, decoded in (each for job in results for each in job):
                self.note(segment, decoded)
                (channel, position, length, _), (head, tail, _) = segment, decoded
                lead, lag = (len(edge.folded) if edge else 0 for edge in (head, tail))
                pieces = []
                if samples is not None:
                    pieces.append(Piece(channel, position + lead, samples[lead : length - lag]))
                stop, before = tails.pop(channel, (-1, None))
                if head and before and stop == position and len(before.folded) == lead:
                    joined = synthesis.join(before, head)[: lead + length]
                    pieces.append(Piece(channel, position - lead, joined))
                if tail:
                    tails[channel] = segment.stop, tail
                yield position, pieces


def _place(pieces: Iterable[Piece], span: range, table: np.ndarray) -> None:
    for channel, position, samples in pieces:
        first, stop = max(position, span.start), min(position + len(samples), span.stop)
        if first < stop:
            row = table[channel, first - span.start : stop - span.start]
            row[:] = samples[first - position : stop - position]
