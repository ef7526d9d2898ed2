"""Which stretches of a channel are examined closely: all of a short one, some of a long one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

STEADY = 1 << 15
"""Spectra of fewer samples are so rough that a check can fail by chance."""
_STRETCHES = 32
"""For all channels of a long recording together, which bounds the time taken."""
_FEWEST = 3
_SLIVER = 16
"""A part between gaps is left out if it is not steady, and so many times shorter than another."""
_SHORT_LENGTH, _SHORT_VALUES = 1 << 20, 1 << 21
"""A recording within both, a channel and over all channels, is examined whole."""
_ONE_PIECE = 1 << 19
"""Spectra of more samples at once would take too much memory."""
_LONGEST_BLOCK, _BLOCK_VALUES = 1 << 18, 1 << 21


def split(length: int, parts: int) -> list[range]:
    """`length` samples in nearly equal parts."""
    return [range(*ends) for ends in pairwise(length * n // parts for n in range(parts + 1))]


def overlaps(spans: Iterable[range], window: range) -> Iterator[range]:
    """The parts of `spans` that lie in `window`."""
    for span in spans:
        if span.start < window.stop and window.start < span.stop:
            yield range(max(span.start, window.start), min(span.stop, window.stop))


def is_short(length: int, channels: int) -> bool:
    return length <= _SHORT_LENGTH and length * channels <= _SHORT_VALUES


def blocks(length: int, channels: int) -> list[range]:
    """The parts in which a recording is held in memory, each long enough for steady spectra."""
    longest = min(_LONGEST_BLOCK, _BLOCK_VALUES // channels)
    whole = is_short(length, channels) and length <= _ONE_PIECE
    return split(length, 1 if whole else max(-(-length // longest), 2))


def stretches(
    runs: Sequence[range], blocks: Sequence[range], channels: int, marked: int = -1
) -> list[range]:
    """Spread evenly, and one more about the `marked` sample. None crosses a gap or a block."""
    parts = [part for block in blocks for part in overlaps(runs, block)]
    shortest = min(STEADY, max(map(len, parts), default=0) // _SLIVER)
    parts = [part for part in parts if len(part) >= shortest]
    sharing = 1 if is_short(blocks[-1].stop, channels) else channels
    count = min(len(parts), max(_STRETCHES // sharing, _FEWEST))
    chosen = {parts[round(place)] for place in np.linspace(0, len(parts) - 1, count)}
    chosen.update(part for part in parts if marked in part)
    return sorted(chosen, key=lambda part: part.start)
