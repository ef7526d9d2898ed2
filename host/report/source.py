"""The compressed recording, as a report reads it."""

import warnings
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from itertools import pairwise
from statistics import median

import numpy as np

from vibzip.host.decoding.reader import MOST_MISSING, Reader
from vibzip.model.base import Model
from vibzip.model.errors import VibzipWarning
from vibzip.model.raw import RAW
from vibzip.model.tuned.models import Tuned

_LONGEST_BLOCK = 1 << 18
"""Enough for steady spectra, and 32 MiB for 16 channels."""


class Quality(Enum):
    """What the encoder was asked for."""

    DEFAULT = "default quality"
    PRD = "held to a PRD"
    TRAINED = "quality fixed by training"
    RAW = "16-bit counts"
    UNKNOWN = "quality unknown"


def split(length: int, parts: int) -> list[range]:
    """`length` samples in nearly equal parts."""
    return [range(*ends) for ends in pairwise(length * n // parts for n in range(parts + 1))]


class Source(Reader):
    @property
    def model(self) -> Model | None:
        return self._model

    @property
    def blocks(self) -> list[range]:
        """The parts in which it is held in memory."""
        return split(self.info.samples, -(-self.info.samples // _LONGEST_BLOCK))

    def quality(self) -> Quality:
        if self._geometry == RAW:
            return Quality.RAW
        if not self.info.rms:
            return Quality.TRAINED
        if isinstance(self._model, Tuned):
            for head, content in self._index.segments(range(self.info.samples)):
                if segment := self._index.vouching(head, content):
                    return Quality.PRD if segment.packed[0] >> 4 else Quality.DEFAULT
        return Quality.UNKNOWN

    def burst(self) -> float:
        """The bit rate of the busiest second, all channels together, over the average."""
        sizes, samples = Counter[int](), Counter[int]()
        for head, content in self._index.segments(range(self.info.samples)):
            second = int(head.position / self.info.rate)
            sizes[second] += len(content)
            samples[second] += head.length
        if not sizes:
            return 1.0
        # A short tail is mostly header, and passes before it can fill a buffer.
        usual = median(samples.values())
        busiest = max(sizes[at] / count for at, count in samples.items() if 2 * count >= usual)
        return max(busiest * samples.total() / sizes.total(), 1.0)

    def decoded_blocks(self) -> Iterator[tuple[range, np.ndarray]]:
        """Each block of which anything is left, in the shape (channels, samples). Gaps are NaN."""
        channels = self.info.channels
        # The decoder watches `cs` over a whole call, so calls are as long as gaps allow.
        batches: list[list[range]] = [[]]
        for block in self.blocks:
            if self.missing(block) == len(block) * channels:
                batches.append([])
            elif batches[-1] and self.missing(range(batches[-1][0][0], block.stop)) > MOST_MISSING:
                batches.append([block])
            else:
                batches[-1].append(block)
        for batch in filter(None, batches):
            yield from self._regrouped(batch)

    def _regrouped(self, blocks: list[range]) -> Iterator[tuple[range, np.ndarray]]:
        # The report lists the damage itself.
        with warnings.catch_warnings(action="ignore", category=VibzipWarning):
            chunks = self.chunks(range(blocks[0].start, blocks[-1].stop))
        rest = np.empty((0, self.info.channels))
        for block in blocks:
            samples, filled = np.empty((self.info.channels, len(block))), 0
            while filled < len(block):
                rest = rest if len(rest) else next(chunks)
                taken, rest = np.split(rest, [len(block) - filled])
                samples[:, filled : filled + len(taken)] = taken.T
                filled += len(taken)
            yield block, samples
        # The decoder gives its warnings after the last chunk.
        next(chunks, None)
