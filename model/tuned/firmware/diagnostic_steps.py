"""The default quality: a step for each band, fine enough for all that an analyst measures.

Each is the smallest of four. The constants are logarithms of the step's square over a level.
"""

from vibzip.model.format1.layout import EQUAL_BANDS_BITS
from vibzip.model.jit.native import kernel
from vibzip.model.tuned import frames
from vibzip.model.tuned.firmware import bands
from vibzip.model.tuned.firmware.logarithms import log, straighten
from vibzip.model.tuned.firmware.words import Word
from vibzip.model.tuned.frames import OCTAVE
from vibzip.model.tuned.machine import COEFFICIENTS, Machine
from vibzip.model.tuned.transforms import BOTH_OPEN

OVER_LEVEL = -740
"""Keeps the RMS, the kurtosis and the crest factor."""
OVER_FLOOR = 500
"""Keeps the band's power, its lines, and any weak tone that may arise in it."""
OVER_ENVELOPE = -400
"""Keeps the spectrum of the envelope of the two bands in which bearings ring."""
OVER_VELOCITY = -900
"""Keeps the velocity's RMS, on which alarms are set."""
_DEEPEST_FLOOR = 17 * OCTAVE
_HARMLESS_DRIFT = 5 * OCTAVE
_PLUNGE = -3 * OCTAVE
PART_BITS = 3
"""A floor is the lowest of a band's eight parts, each of at least eight coefficients."""
_HYSTERESIS = 2
_NONE = -1 << 14


@kernel
def _smooth(node: Machine, word: int, level: int) -> int:
    """Down quickly and up slowly, and hardly at all where a segment's hard edge leaks."""
    words = node.words
    change = level - words[word]
    if not words[Word.RESTARTED] and change > _PLUNGE:
        if change > 0:
            change >>= 1
            if words[Word.EDGES] != BOTH_OPEN:
                change >>= 2
        change >>= 1
    words[word] += change
    return int(words[word])


@kernel
def _level(node: Machine, bins: int, part: int) -> int:
    """Of the quietest `part` of the next `bins`, for one coefficient, in counts."""
    count, least = part << node.words[Word.SPREAD], -_NONE
    while True:
        frames.measure(node, count)
        least = min(least, frames.normalise(node))
        bins -= part
        if not bins:
            break
    return bands.to_counts(node, straighten(least) - log(count))


@kernel
def _follow_floors(node: Machine) -> int:
    """Gives the velocity's energy in its strongest band, with frequencies counted in bins."""
    words = node.words
    bands.point_at(node, COEFFICIENTS, 0)
    velocity = _NONE
    while bands.next_band(node):
        band, first, bins = words[Word.BAND], words[Word.FIRST], words[Word.BINS]
        floor = _level(node, bins, min(max(bins >> PART_BITS, words[Word.FEWEST]), bins))
        floor = _smooth(node, Word.FLOOR + band, floor)
        if words[Word.LOW_BINS] <= first <= words[Word.KILOHERTZ_BIN]:
            velocity = max(velocity, floor + log(bins) - 2 * log(first + bins))
    return velocity


@kernel
def choose_steps(node: Machine) -> None:
    words = node.words
    # Drift can pass for velocity, and so leaves less room.
    velocity = _follow_floors(node) + OVER_VELOCITY - max(words[Word.DRIFT] + _HARMLESS_DRIFT, 0)
    # From 0.05 to 0.2 of the rate, and on to 0.4, to the nearest band.
    sixteenth = words[Word.WIDEST]
    lower, middle, upper = sixteenth, 6 * sixteenth, 13 * sixteenth
    bands.point_at(node, COEFFICIENTS, 2 * sixteenth)
    bins = 4 * sixteenth
    for word in range(Word.ENVELOPE, Word.ENVELOPE + 2):
        _smooth(node, word, _level(node, bins, bins))
        bins = 7 * sixteenth

    while bands.next_band(node):
        band, first, bins = words[Word.BAND], words[Word.FIRST], words[Word.BINS]
        step = words[Word.FLOOR + band]
        if first < sixteenth:
            # A shaft's tone fills the narrowest bands, and would hide the floor beside it.
            step = min(step, words[Word.FLOOR - EQUAL_BANDS_BITS + words[Word.BLOCK_BITS]])
        step = max(step, words[Word.LEVEL] - _DEEPEST_FLOOR)
        step += OVER_FLOOR - words[Word.CAUTION]
        if lower <= first <= middle:
            step = min(step, words[Word.ENVELOPE] + OVER_ENVELOPE)
        if middle <= first < upper:
            step = min(step, words[Word.ENVELOPE + 1] + OVER_ENVELOPE)
        step = min(step, words[Word.LEVEL] + OVER_LEVEL)
        if first <= words[Word.KILOHERTZ_BIN]:
            # Noise counts toward velocity as the integral of 1/f² over the band, from 10 Hz.
            tolerance = 2 * log(first) - log(bins) if first else words[Word.TEN_HERTZ]
            step = min(step, velocity + tolerance)
        fineness = bands.to_fineness(step)
        # A change costs bits, so a step that is nearly right stays. Steps go by quarter octaves.
        kept = words[Word.SHAPE + band]
        if not words[Word.CODED] or abs(fineness - 2 * kept) > _HYSTERESIS:
            kept = fineness >> 1
        words[Word.WANTED + band] = kept
