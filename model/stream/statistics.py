"""What a segment says of its own input, and of the error that coding it made."""

from typing import Any, NamedTuple

import numpy as np

from vibzip.model.jit.native import entry, int32


class Statistics(NamedTuple):
    """Of one channel of one segment, in the counts that the node was given."""

    count: int  # type: ignore[assignment]  # hides tuple.count
    sum: int
    squares: int
    """The sum of the squares."""
    low: int
    high: int
    clipped: int
    """Samples at either end of the input's 16 or 24 bits."""
    error: float = 0.0
    """The energy of the error that the codec made."""
    limited: bool = False
    """Whether the cap on the bit rate lowered the quality."""

    @classmethod
    def of(cls, counts: np.ndarray, sample_bytes: int = 2) -> "Statistics":
        """Those of a lossless segment."""
        largest = (1 << 8 * sample_bytes - 1) - 1
        return cls(len(counts), *_sums(np.require(counts, np.int32, ["C", "W"]), largest))

    @property
    def variation(self) -> float:
        """The energy about the mean."""
        return max(self.count * self.squares - self.sum**2, 0) / self.count


@entry
def _sums(counts: np.ndarray, largest: int) -> tuple[int, Any, int, int, int]:
    """The sum, the squares, the least, the greatest, and how many are clipped."""
    total = squares = 0
    low, high, clipped = counts[0], counts[0], int32(0)
    for index in range(len(counts)):
        count = counts[index]
        total, squares = total + count, squares + count * count
        low, high = min(low, count), max(high, count)
    for index in range(len(counts) if low < -largest or high == largest else 0):
        clipped = int32(clipped + (counts[index] < -largest) + (counts[index] == largest))
    return total, np.uint64(squares), low, high, clipped
