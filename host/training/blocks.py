"""Recordings as the blocks that a model is fitted to."""

from collections.abc import Iterator, Sequence

import numpy as np

from vibzip.host.recording import Recording, release
from vibzip.model.errors import InputError
from vibzip.model.stream.scaling import to_counts
from vibzip.model.stream.segments import segment_length

FEWEST_SAMPLES = 1600
FEWEST_BLOCKS = 20
UNKNOWN_RATE = 8000
"""It decides where the training data is cut, and little else."""
_SEGMENTS_IN_HAND = 32
_SURVEY_BLOCKS = 20_000
_TRIAL_SAMPLES = 100_000
_MOST_TRIAL_CHANNELS = 64


class TrainingSet:
    """Every window of `block` samples in the recordings, in counts as `encode` will scale them.

    Windows overlap, and none spans two segments. Constant stretches teach nothing and are left out.
    """

    def __init__(self, recordings: Sequence[Recording], block: int) -> None:
        self.block = block
        channels = list(_channels(recordings, block))
        self._channels = [[s for s in cut if len(s) >= block and s.any()] for cut in channels]
        segments = [segment for channel in self._channels for segment in channel]
        sizes = np.array([len(segment) for segment in segments], int)
        needed, given = (
            max(FEWEST_SAMPLES, FEWEST_BLOCKS * block),
            sum(r.samples.size for r in recordings),
        )
        if sizes.sum() < needed:
            have, cure = f"{given} samples", "give a longer recording"
            if given >= needed:
                have = f"{sizes.sum()} samples in stretches that vary and are a block long"
                cure = "give a recording that is not constant"
            raise InputError(
                f"too little data to train on: {have}, and blocks of {block} need at least "
                f"{needed}; {cure}"
            )
        self._counts = np.concatenate(segments)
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

    def trials(self) -> list[np.ndarray]:
        """Some segments from all over every channel, as rows of whole blocks, to measure by."""
        channels = [channel for channel in self._channels if channel]
        chosen = []
        for channel in channels[:: -(-len(channels) // _MOST_TRIAL_CHANNELS)]:
            # A short last segment would be no fair trial.
            full = [segment for segment in channel if 2 * len(segment) > max(map(len, channel[:2]))]
            wanted = max(_TRIAL_SAMPLES // len(channels) // len(full[0]), 1)
            chosen += full[:: -(-len(full) // wanted)]
        return [s[: len(s) // self.block * self.block].reshape(-1, self.block) for s in chosen]


def _channels(recordings: Sequence[Recording], block: int) -> Iterator[list[np.ndarray]]:
    """Each channel of each recording, as segments of counts."""
    for recording in recordings:
        step = segment_length(recording.rate or UNKNOWN_RATE, block)
        for channel in recording.samples.T:
            segments = []
            for start in range(0, len(channel), step):
                segments.append(to_counts(channel[start : start + step])[0])
                if len(segments) % _SEGMENTS_IN_HAND == 0:
                    release(channel)
            yield segments
