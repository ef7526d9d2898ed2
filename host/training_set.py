"""Recordings as the blocks that a model is fitted to."""

from collections.abc import Iterator, Sequence

import numpy as np

from vibzip.host.recording import Recording
from vibzip.model.errors import InputError
from vibzip.model.scaling import to_counts
from vibzip.model.segments import segment_length

FEWEST_SAMPLES = 1600
FEWEST_BLOCKS = 20
_UNKNOWN_RATE = 8000
"""Only the length of a segment depends on it."""
_SURVEY_BLOCKS = 20_000


class TrainingSet:
    """Every window of `block` samples in the recordings, in counts as `encode` will scale them.

    Windows overlap, and none spans two segments. Constant stretches teach nothing and are left out.
    """

    def __init__(self, recordings: Sequence[Recording], block: int) -> None:
        self.block = block
        pieces = [to_counts(piece)[0] for piece in _pieces(recordings, block)]
        self.segments = [piece for piece in pieces if len(piece) >= block and piece.any()]
        sizes = np.array([len(segment) for segment in self.segments], int)
        needed, given = max(FEWEST_SAMPLES, FEWEST_BLOCKS * block), sum(map(len, pieces))
        if sizes.sum() < needed:
            have = f"{given} samples"
            if given >= needed:
                have = f"{sizes.sum()} samples in stretches that vary and are a block long"
            raise InputError(
                f"too little data to train on: {have}, and blocks of {block} need at least "
                f"{needed}; give a longer recording"
            )
        self._counts = np.concatenate(self.segments)
        self.peak = float(max(self._counts.max(), -self._counts.min()))
        self._window_ends = np.cumsum(sizes - block + 1)
        self.windows = int(self._window_ends[-1])

    def counts(self, numbers: np.ndarray) -> np.ndarray:
        """The windows with these numbers, as rows."""
        earlier_segments = np.searchsorted(self._window_ends, numbers, side="right")
        starts = numbers + (self.block - 1) * earlier_segments
        return self._counts[starts[:, None] + np.arange(self.block)]

    def survey(self, blocks: int = _SURVEY_BLOCKS) -> np.ndarray:
        """Up to that many windows, spread over all the data and over every phase of it."""
        if self.windows <= blocks:
            return self.counts(np.arange(self.windows))
        # An even spacing could fall in step with a tone, and see it at one phase only.
        jitter = np.random.default_rng(0).random(blocks)
        return self.counts(((np.arange(blocks) + jitter) * (self.windows / blocks)).astype(int))


def _pieces(recordings: Sequence[Recording], block: int) -> Iterator[np.ndarray]:
    for recording in recordings:
        step = segment_length(recording.rate or _UNKNOWN_RATE, block)
        for start in range(0, len(recording.samples), step):
            yield from recording.samples[start : start + step].T
