"""The compressed recording, as a report reads it."""

import warnings
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from statistics import median

import numpy as np

from vibzip.host.container.info import Info
from vibzip.host.container.stored import TunedSegment
from vibzip.host.decoding.reader import MOST_MISSING, Reader
from vibzip.host.report.sampling import split
from vibzip.model.codecs.raw import RAW
from vibzip.model.errors import VibzipWarning

_LONGEST_BLOCK = 1 << 18
"""Enough for steady spectra, and 32 MiB for 16 channels."""


class Quality(Enum):
    """What the encoder was asked for."""

    DEFAULT = "default quality"
    PRD = "held to a PRD"
    TRAINED = "quality fixed by training"
    RAW = "16-bit counts"
    UNKNOWN = "quality unknown"


def quality_of(reader: Reader) -> Quality:
    geometry = reader.index.description.geometry
    if not geometry.is_tuned:
        return Quality.RAW if geometry == RAW else Quality.TRAINED
    first = next(reader.index.with_statistics(), None) if reader.model else None
    if not isinstance(first, TunedSegment):
        return Quality.UNKNOWN
    return Quality.PRD if first.holds_prd else Quality.DEFAULT


def blocks_of(info: Info) -> list[range]:
    """The parts in which a recording is held in memory."""
    return split(info.samples, -(-info.samples // _LONGEST_BLOCK))


def burst(reader: Reader) -> float:
    """The bit rate of the busiest second, all channels together, over the average."""
    sizes, samples = Counter[int](), Counter[int]()
    for head, content in reader.index.segments(range(reader.info.samples)):
        second = int(head.position / reader.info.rate)
        sizes[second] += len(content)
        samples[second] += head.length
    if not sizes:
        return 1.0
    # A short tail is mostly header, and passes before it can fill a buffer.
    usual = median(samples.values())
    busiest = max(sizes[at] / count for at, count in samples.items() if 2 * count >= usual)
    return max(busiest * samples.total() / sizes.total(), 1.0)


def decoded_blocks(reader: Reader) -> Iterator[tuple[range, np.ndarray]]:
    """Each block of which anything is left, in the shape (channels, samples). Gaps are NaN."""
    channels = reader.info.channels
    # The decoder watches `cs` over a whole call, so calls are as long as gaps allow.
    batches: list[list[range]] = [[]]
    for block in blocks_of(reader.info):
        if reader.missing(block) == len(block) * channels:
            batches.append([])
        elif batches[-1] and reader.missing(range(batches[-1][0][0], block.stop)) > MOST_MISSING:
            batches.append([block])
        else:
            batches[-1].append(block)
    for batch in filter(None, batches):
        yield from _regrouped(reader, batch)


def _regrouped(reader: Reader, blocks: list[range]) -> Iterator[tuple[range, np.ndarray]]:
    # The report lists the damage itself.
    with warnings.catch_warnings(action="ignore", category=VibzipWarning):
        chunks = reader.chunks(range(blocks[0].start, blocks[-1].stop))
    rest = np.empty((0, reader.info.channels))
    for block in blocks:
        samples, filled = np.empty((reader.info.channels, len(block))), 0
        while filled < len(block):
            rest = rest if len(rest) else next(chunks)
            taken, rest = np.split(rest, [len(block) - filled])
            samples[:, filled : filled + len(taken)] = taken.T
            filled += len(taken)
        yield block, samples
    # The decoder gives its warnings after the last chunk.
    next(chunks, None)
