"""From a tuned segment's bytes back to whole numbers. No float has a say in it."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.errors import InputError
from vibzip.model.format1 import contexts, layout, range_decoder
from vibzip.model.format1.layout import (
    ERROR_FRACTION_BITS,
    FIRST_FINENESS,
    FIRST_GAIN,
    LIMITED,
    MOST_BITS,
    SILENT,
)
from vibzip.model.format1.models import Tuned
from vibzip.model.format1.range_decoder import Reading
from vibzip.model.jit.native import entry, kernel, leading_zeros
from vibzip.model.stream.statistics import Statistics

_STATISTICS = struct.Struct("<6siHHHB")
_LONGEST_CHANGE = 18


class Parsed(NamedTuple):
    """The frames of one segment, or of several one after the other."""

    steps: np.ndarray
    """(frames, samples): each coefficient, in steps."""
    scales: np.ndarray
    """(frames, bins)"""
    gains: np.ndarray
    knots: np.ndarray
    """(frames, 2): the baseline at either end."""
    bounds: np.ndarray
    """Each segment's first frame, and then the number of frames."""


def _require_whole(packed: bytes) -> None:
    if len(packed) <= _STATISTICS.size:
        raise InputError("a segment is too short for its statistics")


def statistics(packed: bytes, length: int) -> Statistics:
    _require_whole(packed)
    squares, total, peak, clipped, error, unit = _STATISTICS.unpack(packed[-_STATISTICS.size :])
    error *= 2.0 ** (unit % LIMITED - ERROR_FRACTION_BITS)
    squares = int.from_bytes(squares, "little")
    # Only the largest magnitude is known. With an offset, that is on the side away from zero.
    extremes = -peak, min(peak, WORD_MAX)
    return Statistics(length, total, squares, *extremes, clipped, error, unit >= LIMITED)


def frame_bits(packed: bytes) -> int:
    _require_whole(packed)
    return packed[0] & 15


def parse(packed: bytes, length: int, model: Tuned) -> Parsed:
    return parse_all([(packed, length)], model)


def parse_all(segments: Sequence[tuple[bytes, int]], model: Tuned) -> Parsed:
    """From the bytes and the length of each. All have the same `frame_bits`."""
    block, bits = model.priors.shape[1], frame_bits(segments[0][0])
    if not block <= 1 << bits <= 1 << MOST_BITS:
        raise InputError("a segment is not of this model")
    data = np.frombuffer(b"".join(packed for packed, _ in segments), np.uint8)
    ends = np.cumsum([len(packed) for packed, _ in segments])
    bounds = np.cumsum([0, *(-(-length >> bits) for _, length in segments)])
    frames = int(bounds[-1])
    shapes = (frames, 1 << bits), (frames, block), (frames,), (frames, 2)
    parsed = Parsed._make([*(np.empty(shape, np.int32) for shape in shapes), bounds])
    tables = np.ascontiguousarray(model.tables)
    if not _parse_all(data, ends, parsed, tables, model.priors, model.habits, model.states):
        raise InputError("a segment is not of this model")
    return parsed


@kernel
def _get_change(parcels: np.ndarray, state: Reading) -> tuple[int, Reading]:
    changed, state = range_decoder.get(parcels, state)
    if not changed:
        return 0, state
    negative, state = range_decoder.get(parcels, state)
    value = place = 0
    more, state = range_decoder.get(parcels, state)
    while more and place < _LONGEST_CHANGE:
        bit, state = range_decoder.get(parcels, state)
        value, place = value + (bit << place), place + 1
        more, state = range_decoder.get(parcels, state)
    value += 1 << place
    return -value if negative else value, state


@kernel
def _get_levels(
    parcels: np.ndarray,
    state: Reading,
    steps: np.ndarray,
    ladders: np.ndarray,
    history: np.ndarray,
    states: int,
    habits: int,
) -> Reading:
    neighbours, place, blend, last = layout.FIRST_NEIGHBOURS, 0, habits & 3, len(history) - 1
    for start in range(0, len(steps), len(history)):
        block, mean = steps[start:], contexts.blended(history[0], neighbours, blend)
        # Each level waits for its context. A magnitude only adds a whole number to the next one's
        # mean, so the rest of that is worked out a turn ahead.
        faded = contexts.follow(neighbours, 0)
        coming = contexts.blended(history[1], faded, blend)
        for index in range(len(history)):
            odd = place & 1
            ladder = ladders[np.uint64(2 * mean + odd)]
            level, negative, state = range_decoder.get_level(parcels, state, ladder)
            rise = block[index] = 0
            if level:
                magnitude = 2 * level - odd
                rise = contexts.follow(0, magnitude)
                block[index] = (magnitude ^ -negative) + negative
            neighbours, mean = faded + rise, coming + (rise >> blend)
            place = layout.successor(states, place, level & 1)
            faded = contexts.follow(neighbours, 0)
            coming = contexts.blended(history[np.uint64(index + 2 & last)], faded, blend)
        # In a loop of its own, this vectorises.
        for index in range(len(history)):
            history[index] = contexts.follow(history[index], abs(block[index]), habits >> 2 & 3)
    return state


@kernel
def _tabulate(table: np.ndarray, ladders: np.ndarray) -> None:
    """The ladder for each mean, in an even state and in an odd one."""
    known = even = odd = -1
    for mean in range(len(ladders) // 2):
        context = contexts.half_octave(mean)
        if context != known:
            known, even = context, range_decoder.ladder(table, context, 0)
            odd = range_decoder.ladder(table, context, 1)
        ladders[2 * mean], ladders[2 * mean + 1] = even, odd


@entry
def _parse_all(
    data: np.ndarray,
    ends: np.ndarray,
    parsed: Parsed,
    tables: np.ndarray,
    priors: np.ndarray,
    habits: np.ndarray,
    states: int,
) -> bool:
    """Gives whether an encoder with this model could have sent them."""
    history, shape = np.empty(priors.shape[1], np.int32), np.empty(layout.MOST_BANDS, np.int64)
    ladders, tuning = np.empty(2 << layout.MEAN_BITS, np.int64), -1
    parcels = np.empty(len(data) // range_decoder.PARCEL_BYTES + 2, np.int64)
    for number in range(len(ends)):
        own = data[ends[number - 1] if number else 0 : ends[number]][: -layout.STATISTICS_BYTES]
        if not len(own) or own[0] >> 4 >= len(tables):
            return False
        if tuning != own[0] >> 4:
            tuning = int(np.int64(own[0] >> 4))
            _tabulate(tables[tuning], ladders)
        for index in range(len(history)):
            history[index] = priors[tuning, index]
        shape[:] = 0
        range_decoder.parcel(own, parcels)
        customs = habits[tuning], states, tuning == 0
        if not _parse(parcels, parsed, number, ladders, history, shape, *customs):
            return False
    return True


@kernel
def _parse(
    parcels: np.ndarray,
    parsed: Parsed,
    number: int,
    ladders: np.ndarray,
    history: np.ndarray,
    shape: np.ndarray,
    habits: int,
    states: int,
    banded: bool,
) -> bool:
    block_bits = 63 - leading_zeros(len(history))
    gain, common, coded, chill = FIRST_GAIN, FIRST_FINENESS, 0, 0
    knot, state = _get_change(parcels, range_decoder.start_reading())
    for frame in range(parsed.bounds[number], parsed.bounds[number + 1]):
        steps, scales = parsed.steps[frame], parsed.scales[frame]
        change, state = _get_change(parcels, state)
        parsed.knots[frame, 0], knot = knot, knot + change
        parsed.knots[frame, 1] = knot
        change, state = _get_change(parcels, state)
        parsed.gains[frame] = gain = gain + change
        if not SILENT <= gain < layout.GAINS:
            return False
        if gain == SILENT:
            steps[:], scales[:] = 0, 1
            continue
        change, state = _get_change(parcels, state)
        common += change
        forgets, state = range_decoder.get(parcels, state)
        chill = contexts.COLD if forgets else max(chill - 1, 0)
        band = first = 0
        while first < len(history):
            if banded:
                change, state = _get_change(parcels, state)
                shape[band] = change + (shape[band] if coded else shape[band - 1] if band else 0)
            width = layout.band_width(first, 1, 1 << block_bits - layout.EQUAL_BANDS_BITS)
            scales[first : first + width] = layout.scale(common + 2 * shape[band], gain)
            band, first = band + 1, first + width
        now = contexts.habits(habits, chill)
        state = _get_levels(parcels, state, steps, ladders, history, states, now)
        coded += 1
    return True
