"""One quick pass over a recording, which finds its gaps and where it is most impulsive."""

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
_WIDTH = 64
"""Samples of a channel that are worked on side by side."""


class Channel(NamedTuple):
    samples: np.ndarray
    runs: list[range]
    """The stretches between its gaps."""
    most_impulsive: int
    """The middle of the window whose largest first difference stands highest over its mean one."""


def scan(samples: np.ndarray) -> list[Channel]:
    """From a table of the shape (samples, channels), in which NaN marks a gap."""
    length, channels = samples.shape
    step = max(_JOB_VALUES // channels // _WINDOW, 1) * _WINDOW

    def examine(rows: range) -> tuple[np.ndarray, list[np.ndarray]]:
        crests = np.array([_crests(*_flat(samples, n, rows.stop)) for n in rows[::_WINDOW]])
        toggles = [np.zeros(0, np.int64)] * channels
        for channel in np.flatnonzero(np.isnan(crests).any(axis=0)):
            gaps = np.isnan(samples[max(rows.start - 1, 0) : rows.stop, channel])
            toggles[channel] = rows.start + np.flatnonzero(
                np.diff(np.r_[[False][rows.start :], gaps])
            )
        release(samples)
        return np.nan_to_num(crests), toggles

    jobs = (range(start, min(start + step, length)) for start in range(0, length, step))
    crests, edges, count = [], [[0] for _ in range(channels)], 0
    with closing(threads.in_order(examine, jobs, lambda rows: rows[:1])) as results:
        for found, toggles in results:
            crests.append(found)
            if (count := count + sum(map(len, toggles))) > 2 * MOST_GAPS:
                raise InputError(
                    f"the recording has over {MOST_GAPS:,} gaps; fill in the short ones"
                )
            for own, more in zip(edges, toggles, strict=True):
                own += more.tolist()
    peaks = np.concatenate(crests).argmax(axis=0) * _WINDOW + _WINDOW // 2
    runs = [[*filter(None, map(range, own[::2], [*own[1::2], length]))] for own in edges]
    if not any(runs):
        raise InputError("every sample is NaN, so there is nothing to encode")
    return [*map(Channel, samples.T, runs, peaks.tolist())]


def _flat(samples: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, int]:
    """One window, from the row before it. Compiled code is given only these two types."""
    rows = samples[max(start - 1, 0) : min(start + _WINDOW, stop)]
    dtype = np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64
    flat = np.ascontiguousarray(rows, dtype).ravel()
    flat.flags.writeable = False
    return flat, samples.shape[1]


@long_summing
def _crests(flat: np.ndarray, channels: int) -> np.ndarray:
    """Each channel's largest first difference over the mean one, or NaN if it has a gap."""
    width = _WIDTH * channels
    sums, peaks = np.zeros(width, flat.dtype), np.zeros(width, flat.dtype)
    for start in range(0, len(flat) - channels, width):
        earlier, later = flat[start:], flat[start + channels : start + channels + width]
        for index in range(len(later)):
            jump = abs(later[index] - earlier[index])
            sums[index], peaks[index] = sums[index] + jump, max(peaks[index], jump)
    crests = np.empty(channels)
    for channel in range(channels):
        total, peak = 0.0, 0.0
        for index in range(channel, width, channels):
            total, peak = total + sums[index], max(peak, peaks[index])
        crests[channel] = peak / total * (len(flat) // channels) if total else flat[channel] * 0
    return crests
