"""From a lapped segment's bytes to its coefficients. Only the last product is in floating point."""

import math
from typing import NamedTuple

import numpy as np

from vibzip.model.codecs.lapped.bitstream import contexts, layout, side_info, tans
from vibzip.model.codecs.lapped.bitstream.layout import COARSE, MOST_BANDS, STEP_OCTAVE, Header
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.errors import InputError
from vibzip.model.jit.native import entry, kernel, long_summing

_STEPS = np.exp2(np.arange(-layout.LARGEST_STEP, layout.LARGEST_STEP + 1) / STEP_OCTAVE).astype(
    np.float32
)
_SINGLE_RANGE = 2.0**19
"""A transform in single precision adds noise about 2^22 times under the RMS. That stays 12 dB under
the quantiser's while the RMS is within this many of the finest step."""
_LARGEST_OFFSET = 1 << 23
_LARGEST_GAIN = 1024


class Parsed(NamedTuple):
    """A row for each block."""

    coefficients: np.ndarray
    """In counts. Single precision, unless the segment's dynamic range needs double."""
    offsets: np.ndarray
    exponents: np.ndarray


def parse(packed: bytes, length: int, model: Lapped) -> Parsed:
    header = Header.read(packed)
    block, stop = header.block, len(packed) - layout.TRAILER_BYTES
    if header.block not in model.blocks or (header.prior and not len(model.prior)):
        raise InputError("a segment is not of this model")
    history = model.first_history(block, header.prior).copy()
    rows = (length + layout.LONGEST_FRAME) // block
    parsed = Parsed(np.empty((rows, block), np.float32), *np.empty((2, rows), np.int64))
    data = np.frombuffer(packed + bytes(tans.SPARE_BYTES), np.uint8)
    coder, edges = tans.tables(header.trellis), layout.band_edges(block)
    rows, finest = _parse(data, stop, length, coder, edges, history, *parsed)
    # Padding is only for a closed edge, since an open one must meet the next segment.
    if not rows or (layout.overlaps(packed)[1] and rows * block != length):
        raise InputError(layout.MALFORMED)
    blocks = parsed.coefficients[:rows]
    # Coefficients whose energy is finite stay so under any exponent, and through either transform.
    if (energy := _energy(blocks.ravel())) == math.inf:
        raise InputError(layout.MALFORMED)
    if energy >= blocks.size * (_SINGLE_RANGE * 2 ** (finest / STEP_OCTAVE)) ** 2:
        blocks = blocks.astype(np.float64)
    return Parsed(blocks, parsed.offsets[:rows], parsed.exponents[:rows])


@long_summing
def _energy(values: np.ndarray) -> float:
    total = np.float32(0)
    for index in range(len(values)):
        total += values[index] * values[index]
    return float(total)


@kernel
def _within(values: np.ndarray, limit: int) -> bool:
    largest = 0
    for value in values:
        largest = max(largest, abs(value))
    return largest <= limit


@kernel
def _dequantise(
    values: np.ndarray, edges: np.ndarray, steps: np.ndarray, blocks: np.ndarray
) -> None:
    count = len(blocks)
    for band in range(len(steps)):
        step, first = _STEPS[steps[band] + layout.LARGEST_STEP], edges[band]
        if count == 1:
            source, target = values[first:], blocks[0, first : edges[band + 1]]
            for bin in range(len(target)):
                target[bin] = np.float32(source[bin]) * step
        else:
            for bin in range(first, edges[band + 1]):
                source = values[bin * count :]
                for block in range(count):
                    blocks[block, np.uint64(bin)] = np.float32(source[block]) * step


@entry
def _parse(
    data: np.ndarray,
    stop: int,
    length: int,
    coder: tans.Tables,
    edges: np.ndarray,
    history: np.ndarray,
    coefficients: np.ndarray,
    offsets: np.ndarray,
    exponents: np.ndarray,
) -> tuple[int, int]:
    """Returns how many blocks the frames hold, or 0 if they are malformed, and the finest step."""
    block, bands = edges[-1], len(edges) - 1
    lists = np.zeros((4, MOST_BANDS), np.int64)
    steps, factors, changes, gains = lists[0, :bands], lists[1, :bands], lists[2], lists[3]
    changes, gains = changes[:bands], gains[:bands]
    scaled, all_gains = np.empty(len(history), np.int32), np.zeros(128, np.int64)
    all_tables = np.empty(layout.LONGEST_FRAME, np.uint8)
    all_values = np.empty(layout.LONGEST_FRAME, np.int32)
    end, row, offset, exponent, global_step, first = layout.HEADER_BYTES, 0, 0, 0, 0, True
    finest = layout.LARGEST_STEP
    while row * block < length:
        if end + layout.FRAME_LENGTH_BYTES >= stop:
            return 0, 0
        size, place = side_info.get(data, 8 * end, 8 * layout.FRAME_LENGTH_BYTES)
        end += layout.FRAME_LENGTH_BYTES + size
        flags, place = side_info.get(data, place, layout.FLAG_BITS)
        block_bits = flags % layout.CLOSES
        change, place = side_info.get_signed(data, place)
        count, offset = 1 << block_bits, offset + change
        if end > stop or count * block > layout.LONGEST_FRAME or abs(offset) > _LARGEST_OFFSET:
            return 0, 0
        blocks = coefficients[row : row + count]
        if not flags & layout.CODED:
            blocks[:] = 0
            if place > 8 * end:
                return 0, 0
        else:
            change, place = side_info.get_signed(data, place)
            exponent += change
            change, place = side_info.get_signed(data, place)
            global_step += change
            place = side_info.get_list(data, place, changes, first)
            global_gain, place = side_info.get_signed(data, place)
            place = side_info.get_list(data, place, gains, first)
            block_gains = all_gains[:count]
            if count > 1:
                place = side_info.get_list(data, place, block_gains, True)
            slowness, place = side_info.get(data, place, layout.SLOWNESS_BITS)
            for band in range(bands):
                factors[band] += changes[band]
                step = global_step + COARSE * factors[band]
                gains[band] = COARSE * (global_gain + gains[band])
                gains[band] -= 0 if first else step - steps[band]
                steps[band], finest = step, min(finest, step)
            sound = _within(steps, layout.LARGEST_STEP) and _within(block_gains, _LARGEST_GAIN)
            if not sound or abs(exponent) > layout.LARGEST_EXPONENT or place >= 8 * end:
                return 0, 0
            tables, values = all_tables[: count * block], all_values[: count * block]
            contexts.rescale(history, scaled, edges, gains)
            contexts.choose(scaled, block_gains, tables)
            if not tans.decode(coder, data, place, 8 * end, tables, values):
                return 0, 0
            contexts.update(history, scaled, values, block_bits, slowness)
            _dequantise(values, edges, steps, blocks)
            first = False
        offsets[row : row + count], exponents[row : row + count] = offset, exponent
        row += count
    return row if end == stop else 0, finest
