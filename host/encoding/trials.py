"""Codes one channel's segments with a lapped codec, for the file or as a trial."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vibzip.host.codecs.counts import CountsCodec
from vibzip.host.decoding.assembly import Assembly
from vibzip.host.encoding.encoders import Task, tasks_of
from vibzip.model.codecs import raw
from vibzip.model.codecs.interface import Stored
from vibzip.model.codecs.lapped import encoder
from vibzip.model.codecs.lapped.config import Config
from vibzip.model.stream.binary_scaling import to_binary_counts

_LONGEST_RAW = 16
"""So few samples take fewer bytes as they are than as a block."""


class Setting(NamedTuple):
    """All that decides a channel's bytes."""

    config: Config
    longest: int
    """The samples that a segment may have."""
    adapts: bool = True
    """Whether a short stretch between gaps gets a shorter block, as it cannot on a node."""
    as_counts: bool = False
    """Whether the segments are raw."""

    @property
    def segment_length(self) -> int:
        """Whole frames."""
        return self.longest // self.config.frame * self.config.frame

    def changed(self, **changes: object) -> "Setting":
        return self._replace(config=replace(self.config, **changes))  # type: ignore[arg-type]

    def code(self, samples: np.ndarray, task: Task) -> bytes:
        config, (_, span, run) = self.config, task
        if self.as_counts or (self.adapts and len(run) <= _LONGEST_RAW):
            counts, scaling, width = to_binary_counts(samples[span.start : span.stop])
            return scaling.to_bytes() + raw.encode(counts, width, config.quality)
        if self.adapts and len(run) <= config.block // 2:
            config = _shortened(config, len(run).bit_length())
        first = max(span.start - config.block // 2, run.start)
        stop = min(span.stop + config.block // 2, run.stop)
        counts, scaling, width = to_binary_counts(samples[first:stop])
        own = range(span.start - first, span.stop - first)
        packed = encoder.encode(config, counts, own, width, position=span.start - run.start)
        return scaling.to_bytes() + packed

    def size(self, samples: np.ndarray, stretches: Sequence[range]) -> int:
        """The bytes that these stretches would take, each as a recording by itself."""
        return sum(len(self.code(samples, t)) for t in tasks_of(0, stretches, self.segment_length))

    def round_trip(self, samples: np.ndarray, stretch: range, run: range) -> tuple[np.ndarray, int]:
        """A stretch of a run just as the file would decode, and the bytes of its segments."""
        segments = [
            Stored(0, task.span.start, len(task.span), self.code(samples, task))
            for task in self._covering(stretch, run)
        ]
        decoded, model = np.empty((1, len(stretch))), self.config.model
        Assembly(CountsCodec(model.geometry), model, 1.0).fill(segments, stretch, decoded)
        return decoded[0], sum(len(segment.content) for segment in segments)

    def _covering(self, stretch: range, run: range) -> Iterator[Task]:
        length, reach = self.segment_length, self.config.block // 2
        first = max(stretch.start - reach - run.start, 0) // length * length
        for start in range(first, min(stretch.stop + reach, run.stop) - run.start, length):
            yield Task(0, run[start : start + length], run)


@lru_cache(maxsize=64)
def _shortened(config: Config, bits: int) -> Config:
    block = max(1 << bits - 1, config.model.blocks[0])
    # What was found for the long block's bands does not carry over, but its finest is safe.
    noise = config.noise._replace(bands=float(np.min(config.noise.bands)))
    return replace(config, block=block, frame=max(min(config.frame, 2 * block), block), noise=noise)
