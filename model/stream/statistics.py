"""What a segment says of its own input, and of the error that coding it made."""

from typing import NamedTuple

import numpy as np

from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.jit.native import entry


class Statistics(NamedTuple):
    """Of one channel of one segment, in the counts that the node was given."""

    count: int  # type: ignore[assignment]  # hides tuple.count
    sum: int
    squares: int
    """The sum of the squares."""
    peak: int
    """The largest magnitude, up to 32,768."""
    clipped: int
    """Samples at -32,768 or 32,767."""
    error: float = 0.0
    """The energy of the error that the codec made."""
    limited: bool = False
    """Whether the cap on the bit rate lowered the quality."""

    @classmethod
    def of(cls, counts: np.ndarray) -> "Statistics":
        """Those of a lossless segment."""
        return cls(len(counts), *_sums(np.array(counts, np.int16)))

    @property
    def variation(self) -> float:
        """The energy about the mean."""
        return max(self.count * self.squares - self.sum**2, 0) / self.count


@entry
def _sums(counts: np.ndarray) -> tuple[int, int, int, int]:
    """The sum, the squares, the peak and how many are clipped."""
    total = squares = peak = clipped = 0
    for index in range(len(counts)):
        count = counts[index]
        total, squares = total + count, squares + count * count
        peak, clipped = (
            max(peak, count, 0 - count),
            clipped + (count < -WORD_MAX) + (count == WORD_MAX),
        )
    return total, squares, peak, clipped
