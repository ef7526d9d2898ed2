"""Finds where a machine starts or stops, so that a segment can end there.

The loud side then takes neither the quiet side's share of the 16 bits nor any of its frames.
"""

import numpy as np

from vibzip.model.jit.native import entry, summing
from vibzip.model.stream.scaling import as_floats

_BLOCK = 64
_FEWEST_BLOCKS = 16
_RATIO = 12
"""Of energies: the loud side's over that of the quiet side's loudest block."""
_EDGE = 3
"""The same for the loud side's nearest block."""


def first_step(samples: np.ndarray, start: int, stop: int, second: int) -> int:
    """Where the level of any channel first jumps, between `start` and `stop`; or else `stop`.

    So that impacts and the gaps between them do not count, either both sides last an eighth of a
    `second`, or the quiet one lasts half of it.
    """
    blocks = (stop - start) // _BLOCK
    if not (edges := _edges(*_surroundings(samples, start, blocks, _FEWEST_BLOCKS), blocks)):
        return stop
    short, long = (max(second // part // _BLOCK, _FEWEST_BLOCKS) for part in (8, 2))
    energies, before = _surroundings(samples, start, blocks, long)
    for block, channel, falling in edges:
        sides = energies[before + block :, channel], energies[before + block - 1 :: -1, channel]
        quiet, loud = sides if falling else sides[::-1]
        length = block * _BLOCK
        if len(loud) >= short and np.median(loud[:short]) > _RATIO * quiet[:short].max():
            return start + length
        if loud[:long].mean() > _RATIO * quiet[:long].max():
            # The error of a lone impact is known only in a whole frame.
            return min(start + max(length, _FEWEST_BLOCKS * _BLOCK * falling), stop)
    return stop


def _surroundings(
    samples: np.ndarray, start: int, blocks: int, margin: int
) -> tuple[np.ndarray, int]:
    """The energies of the `blocks` and of a `margin` on each side, and how many come before."""
    before = min(margin, start // _BLOCK)
    wanted = samples[start - before * _BLOCK : start + (blocks + margin) * _BLOCK]
    return _energies(as_floats(wanted).ravel(), samples.shape[1]), before


@summing
def _energies(values: np.ndarray, channels: int) -> np.ndarray:
    """(blocks, channels), of the differences within each block, which drift hardly touches."""
    energies = np.empty((len(values) // channels // _BLOCK, channels))
    for block in range(len(energies)):
        for channel in range(channels):
            own, energy = values[block * _BLOCK * channels + channel :], 0.0
            later = own[channels:]
            for index in range(_BLOCK - 1):
                place = np.uint64(index * channels)
                energy += (later[place] - own[place]) ** 2
            energies[block, channel] = energy
    return energies


@entry
def _edges(energies: np.ndarray, before: int, blocks: int) -> list[tuple[int, int, bool]]:
    """Where a step may be: a block counted from `before`, a channel, and whether the level falls.

    The loudest of the few blocks on one side rules out nearly every place.
    """
    found, uneven = [(0, 0, False) for _ in range(0)], False
    for channel in range(energies.shape[1]):
        low, high = np.inf, 0.0
        for block in range(before, before + blocks):
            low, high = min(low, energies[block, channel]), max(high, energies[block, channel])
        uneven |= high > _RATIO * low
    for edge in range(before + 1, before + blocks * uneven):
        for channel in range(energies.shape[1]):
            for falling in (False, True):
                loud, first = (edge - 1, edge) if falling else (edge, edge - _FEWEST_BLOCKS)
                if first >= 0 and first + _FEWEST_BLOCKS <= len(energies):
                    for quiet in range(first, first + _FEWEST_BLOCKS):
                        if energies[loud, channel] <= _EDGE * energies[quiet, channel]:
                            break
                    else:
                        found.append((edge - before, channel, falling))
    return found
