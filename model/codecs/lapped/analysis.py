"""The encoder's first stage: from counts to folded blocks, frame by frame.

Each frame has an offset taken off, so that gravity neither leaks into other bins nor counts as
level. The decoder adds each block's own offset back before it unfolds, so a change of offset causes
no step in the signal. What remains is shifted to fill the word, and folded under the window.
"""

from typing import NamedTuple

import numpy as np

from vibzip.model.dsp import mdct
from vibzip.model.dsp.logarithms import from_db, log2
from vibzip.model.dsp.mdct import LANES
from vibzip.model.jit import lanes
from vibzip.model.jit.native import entry, int32, kernel, leading_zeros

_OFFSET_SLACK_BITS = 6
"""The offset stays until the mean has moved by 1/64 of the frame's span of values."""
PARTS = 8
_END_ALLOWANCE = from_db(15)
"""The outermost 1/32 of a window is short and so uneven, and the window is low there."""
_SILENCE_CONTRAST, _MOST_CONTRAST = from_db(40), from_db(80)


class Frames(NamedTuple):
    """A segment, ready for the transform. All but `words` have an entry for each frame."""

    words: np.ndarray
    """The folded blocks, one after the other."""
    offsets: np.ndarray
    exponents: np.ndarray
    """The words are the counts, less the offset, times 2 to this power."""
    contrasts: np.ndarray
    """The Q8 logarithm of the window's mean level over that of its quietest part."""


def analyse(
    span: np.ndarray,
    sizes: tuple[int, int],
    overlaps: tuple[int, int],
    bits: tuple[int, int],
    tolerances: np.ndarray,
) -> Frames:
    """`span` is whole frames of int32 counts, with half a block more on either side.

    `sizes` are those of a block and a frame. The last frame may be a smaller power of two.
    `overlaps` are those at the segment's start and end, and `bits` the width of a word and the
    window's fraction bits. `tolerances` are for `_contrast`.
    """
    block, frame = sizes
    length = len(span) - block
    frames = Frames(np.empty(length, np.int32), *np.empty((3, -(-length // frame)), np.int64))
    usual, first, last = (mdct.window(size, bits[1]) for size in (block, *overlaps))
    _analyse(span, frame, usual, first, last, *bits, tolerances, *frames)
    return frames


@kernel
def _activity(samples: np.ndarray, drop: int) -> int:
    """The energy of the first differences, which drift hardly changes."""
    total, later = 0, samples[1:]
    for index in range(len(later)):
        difference = int32(later[index] - samples[index])
        total += difference * difference >> drop
    return total


@kernel
def _contrast(window: np.ndarray, drop: int, tolerances: np.ndarray, parts: np.ndarray) -> int:
    """The window's mean level over that of its quietest part. `parts` is room for their energies.

    With `tolerances`, only quiet that reaches an end of the window counts, since it may last. The
    level of the outer n parts is then raised by the nth tolerance.
    """
    size, total, least = len(window) // PARTS, 0, 1 << 62
    for part in range(PARTS):
        parts[part] = _activity(window[part * size : (part + 1) * size], drop)
        total, least = total + parts[part], min(least, parts[part])
    if not least:
        return _SILENCE_CONTRAST
    quietest, early, late = log2(least), 0, 0
    if len(tolerances):
        quietest = log2(total) - log2(PARTS)
    for count in range(len(tolerances)):
        early, late = early + parts[count], late + parts[PARTS - 1 - count]
        quietest = min(quietest, log2(min(early, late)) - log2(count + 1) + 2 * tolerances[count])
    first, last = window[: size // 4 + 1], window[-(size // 4) - 1 :]
    ends = min(_activity(first, drop), _activity(last, drop))
    if ends:
        quietest = min(quietest, log2(4 * ends) + 2 * _END_ALLOWANCE)
    return min(log2(total) - log2(PARTS) - quietest >> 1, _MOST_CONTRAST)


@kernel
def _fold_half(
    span: np.ndarray,
    words: np.ndarray,
    edge: int,
    half: int,
    window: np.ndarray,
    offset: int,
    bits: int,
    shift: int,
) -> None:
    """Fold the half block after `edge`, or before it if `half` is negative.

    Samples a and b that lie equally far inside and outside give w·a + w′·b at a block's start, and
    w·a − w′·b at its end. `span` is shifted so that its places are those of `words`.
    """
    reach, rounding = len(window) // 2, 1 << shift - 1
    for distance in range(0, abs(half), LANES):
        after, before = edge + distance, edge - LANES - distance
        inside, outside = (after, before) if half > 0 else (before, after)
        own = lanes.load(span, inside, LANES) - offset
        if distance < reach:
            other = lanes.reverse(lanes.load(span, outside, LANES) - offset)
            high = lanes.load(window, reach + distance, LANES)
            low = lanes.load(window, reach - LANES - distance, LANES)
            if half > 0:
                folded = lanes.products(own, high) + lanes.products(other, lanes.reverse(low))
            else:
                folded = lanes.products(own, lanes.reverse(high)) - lanes.products(other, low)
        else:
            folded = lanes.products(own, 1 << bits)
        lanes.store(words, inside, lanes.narrowed(folded + rounding, shift))


@entry
def _analyse(
    span: np.ndarray,
    frame: int,
    window: np.ndarray,
    first_window: np.ndarray,
    last_window: np.ndarray,
    word_bits: int,
    window_bits: int,
    tolerances: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    exponents: np.ndarray,
    contrasts: np.ndarray,
) -> None:
    block, half, offset = len(window), len(window) // 2, 0
    aligned, activities = span[half:], np.empty(PARTS, np.int64)
    for number in range(len(offsets)):
        start = number * frame
        stop = min(start + frame, len(words))
        covered, own = span[start : stop + block], aligned[start:stop]
        low, high, total = covered[0], covered[0], 0
        for index in range(len(covered)):
            low, high = min(low, covered[index]), max(high, covered[index])
        for index in range(len(own)):
            total += own[index]
        mean = total + len(own) // 2 >> 63 - leading_zeros(len(own))
        if abs(mean - offset) << _OFFSET_SLACK_BITS > high - low:
            offset = mean
        # The fold can gain √2, and so can the pairing of words into complex numbers.
        peak_bits = 64 - leading_zeros(max(high - offset, offset - low, 1))
        drop = 2 * (peak_bits > 22)  # the sums stay within 63 bits
        exponent = min(word_bits - 2 - peak_bits, window_bits - 1)
        offsets[number], exponents[number] = offset, exponent
        contrasts[number] = _contrast(covered, drop, tolerances, activities)
        shift = window_bits - exponent
        for edge in range(start, stop, block):
            rising = window if edge else first_window
            falling = window if edge + block < len(words) else last_window
            _fold_half(aligned, words, edge, half, rising, offset, window_bits, shift)
            _fold_half(aligned, words, edge + block, -half, falling, offset, window_bits, shift)
