"""One quick pass over a recording, which finds its gaps, its impacts and its peaks."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

from vibzip.host import threads
from vibzip.host.recording import release
from vibzip.model.errors import InputError
from vibzip.model.jit.native import long_summing

MOST_GAPS = 100_000
_JOB_VALUES = 1 << 20
_WINDOW = 1 << 13
"""Samples over which the largest jump is held against the mean one."""
_WIDTH = 256
"""Samples of a channel that are worked on side by side."""
_LARGEST_JUMP = 1 << 20
"""Over the usual one. An instrument's overload mark, such as 9.9e37, is far beyond this, and would
take the whole range of the counts from the vibration beside it."""


class Channel(NamedTuple):
    samples: np.ndarray
    runs: list[range]
    """The stretches between its gaps. They also end at a jump too large for counts of 24 bits."""
    most_impulsive: int
    """The middle of the window whose largest first difference stands highest over its mean one."""
    highest: int
    """The middle of the window with the highest peak, on which the crest factor depends."""

    @property
    def present(self) -> int:
        """How many samples lie in no gap."""
        return sum(map(len, self.runs))


def scan(samples: np.ndarray) -> list[Channel]:
    """From a table of the shape (samples, channels), in which NaN marks a gap."""
    length, channels = samples.shape
    step = max(_JOB_VALUES // channels // _WINDOW, 1) * _WINDOW

    def examine(rows: range) -> tuple[np.ndarray, list[np.ndarray]]:
        found = np.array([_measures(*_flat(samples, n, rows.stop)) for n in rows[::_WINDOW]])
        toggles = [np.zeros(0, np.int64)] * channels
        crests, limits = found[:, 0], found[:, 3]
        for channel in np.flatnonzero((np.isnan(crests) | np.isfinite(limits)).any(axis=0)):
            values = samples[max(rows.start - 1, 0) : rows.stop, channel].astype(np.float64)
            gaps = np.diff(np.r_[[False][rows.start :], np.isnan(values)])
            jumps = np.r_[[0][rows.start :], np.abs(np.diff(values))]
            cuts = np.flatnonzero(jumps > limits[:, channel].repeat(_WINDOW)[: len(rows)])
            toggles[channel] = rows.start + np.sort(np.r_[np.flatnonzero(gaps), cuts, cuts])
        release(samples)
        return found[:, :3], toggles

    jobs = (range(start, min(start + step, length)) for start in range(0, length, step))
    windows, edges, count = [], [[0] for _ in range(channels)], 0
    with closing(threads.in_order(examine, jobs, lambda rows: rows[:1])) as results:
        for found, toggles in results:
            windows.append(found)
            if (count := count + sum(map(len, toggles))) > 2 * MOST_GAPS:
                raise InputError(
                    f"the recording has over {MOST_GAPS:,} gaps or overloads; fill in short ones"
                )
            for own, more in zip(edges, toggles, strict=True):
                own += more.tolist()
    crests, lows, highs = np.ma.masked_invalid(np.concatenate(windows)).transpose(1, 0, 2)
    middle = (lows / 2 + highs / 2).mean(axis=0)
    peaks = np.ma.maximum(highs - middle, middle - lows)
    places = ((each.argmax(axis=0) * _WINDOW + _WINDOW // 2).tolist() for each in (crests, peaks))
    runs = [[*filter(None, map(range, own[::2], [*own[1::2], length]))] for own in edges]
    if not any(runs):
        raise InputError("every sample is NaN, so there is nothing to encode")
    return [*map(Channel, samples.T, runs, *places)]


def _flat(samples: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, int]:
    """One window, from the row before it. Compiled code is given only these two types."""
    rows = samples[max(start - 1, 0) : min(start + _WINDOW, stop)]
    dtype = np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64
    flat = np.ascontiguousarray(rows, dtype).ravel()
    flat.flags.writeable = False
    return flat, samples.shape[1]


@long_summing
def _measures(flat: np.ndarray, channels: int) -> np.ndarray:
    """A column for each channel, with these rows:

    its largest first difference over the mean one, or NaN if it has a gap; its least value; its
    greatest; and the largest sound difference if any exceeds that, or else infinity.
    """
    width = _WIDTH * channels
    rows = np.zeros((4, width), flat.dtype)
    sums, jumps, lows, highs = rows[0], rows[1], rows[2], rows[3]
    for index in range(width):
        lows[index] = highs[index] = flat[index % channels]
    for start in range(0, len(flat) - channels, width):
        earlier, later = flat[start:], flat[start + channels : start + channels + width]
        for index in range(len(later)):
            jump = abs(later[index] - earlier[index])
            sums[index], jumps[index] = sums[index] + jump, max(jumps[index], jump)
        for index in range(len(later)):
            value = later[index]
            lows[index], highs[index] = min(lows[index], value), max(highs[index], value)
    found = np.empty((4, channels))
    for channel in range(channels):
        total, jump, low, high, least = 0.0, 0.0, lows[channel], highs[channel], np.inf
        for index in range(channel, width, channels):
            total, jump = total + sums[index], max(jump, jumps[index])
            low, high = min(low, lows[index]), max(high, highs[index])
            # A few wild jumps cannot be in every one of the interleaved sums.
            if 0 < sums[index] < least:
                least = sums[index]
        limit = _LARGEST_JUMP * least / (len(flat) // width + 1)
        found[3, channel] = limit if jump > limit else np.inf
        found[0, channel] = jump / total * (len(flat) // channels) if total else flat[channel] * 0
        found[1, channel], found[2, channel] = low, high
    return found
