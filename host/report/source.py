"""The compressed recording, as a report reads it."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median

import numpy as np

from vibzip.host.codecs.counts import CountsCodec
from vibzip.host.decoding.reader import MOST_MISSING, Reader
from vibzip.host.diagnosis import sampling
from vibzip.model.codecs.interface import Quality
from vibzip.model.errors import VibzipWarning

_FEWEST_SAMPLES = 256
"""Over which a bit rate is taken, however slow the recording."""


def quality_of(reader: Reader) -> Quality:
    first = next(reader.index.segments(range(reader.info.samples)), None)
    return reader.index.codec.quality(first) if first else Quality.UNKNOWN


def burst(reader: Reader) -> float:
    """The bit rate of the busiest second, all channels together, over the average."""
    sizes, samples = defaultdict[int, float](float), Counter[int]()
    codec, second = reader.index.codec, 0
    for segment in reader.index.segments(range(reader.info.samples)):
        second = second or _second(reader.info.rate, segment.length)
        whole = [(range(segment.position, segment.stop), len(segment.content))]
        for span, size in codec.frames(segment) if isinstance(codec, CountsCodec) else whole:
            for at in range(span.start // second, span[-1] // second + 1):
                count = min(span.stop, (at + 1) * second) - max(span.start, at * second)
                sizes[at] += size * count / len(span)
                samples[at] += count
    if not sizes:
        return 1.0
    # A short tail is mostly header, and passes before it can fill a buffer.
    usual = median(samples.values())
    busiest = max(sizes[at] / count for at, count in samples.items() if 2 * count >= usual)
    return max(busiest * samples.total() / sum(sizes.values()), 1.0)


def _second(rate: float, segment: int) -> int:
    """In samples. A segment of nearly a second stands for one, so that it is not split in two."""
    return segment if 0.9 * rate <= segment <= rate else max(round(rate), _FEWEST_SAMPLES)


def decoded_blocks(reader: Reader) -> Iterator[tuple[range, np.ndarray]]:
    """Each block of which anything is left, in the shape (channels, samples). Gaps are NaN."""
    channels = reader.info.channels
    # The decoder watches `cs` over a whole call, so calls are as long as gaps allow.
    batches: list[list[range]] = [[]]
    for block in sampling.blocks(reader.info.samples, channels):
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
