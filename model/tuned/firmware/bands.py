"""The energies of the frame's bands, the scales that go to them, and the error that those make."""

from vibzip.model.format1 import layout
from vibzip.model.jit.native import kernel
from vibzip.model.tuned import frames
from vibzip.model.tuned.firmware.logarithms import log, log_energy, power
from vibzip.model.tuned.firmware.words import Word
from vibzip.model.tuned.frames import OCTAVE
from vibzip.model.tuned.machine import COEFFICIENTS, ERRORS, SCALES, Machine
from vibzip.model.tuned.transforms import BOTH_OPEN

FINENESS = OCTAVE // 4
"""What one degree of fineness takes off the logarithm of a step's square."""
_RESTART = 4 * OCTAVE
_LEAST_VIBRATION = 12 * OCTAVE
"""Under the whole frame's energy. Less than that is leakage, and not worth any number of bits."""
_LARGEST_ERROR = 1 << 30
"""Leaves room for one more band's. Only a table that shuns zero makes errors so large."""


@kernel
def point_at(node: Machine, region: int, first: int) -> None:
    frames.point(node, (region << node.words[Word.REGION_BITS]) + first)


@kernel
def energy(node: Machine, bins: int) -> int:
    """Of the next `bins`, in all the frame's blocks."""
    frames.measure(node, bins << node.words[Word.SPREAD])
    return log_energy(node)


@kernel
def to_counts(node: Machine, logarithm: int) -> int:
    """An energy as it was before the frame's gain."""
    return int(logarithm + (layout.UNITY_GAIN - node.words[Word.GAIN] << 9))


@kernel
def next_band(node: Machine) -> int:
    """Step to the next band and give its width; after the last, 0."""
    words = node.words
    if words[Word.BINS]:
        words[Word.BAND] += 1
        words[Word.FIRST] += words[Word.BINS]
    else:
        words[Word.BAND] = words[Word.FIRST] = 0
    bins = layout.band_width(words[Word.FIRST], words[Word.NARROWEST], words[Word.WIDEST])
    words[Word.BINS] = min(bins, words[Word.BLOCK] - words[Word.FIRST])
    return int(words[Word.BINS])


@kernel
def follow_level(node: Machine) -> None:
    """Measure the vibration, and follow its level. A jump of 12 dB starts every average afresh."""
    words = node.words
    bins, drift, limit = words[Word.LOW_BINS], words[Word.DRIFT], 2 * OCTAVE
    while True:
        point_at(node, COEFFICIENTS, 0)
        low = power(energy(node, bins) - 2 * OCTAVE)
        high = power(energy(node, words[Word.BLOCK] - bins) - 2 * OCTAVE)
        words[Word.ENERGY] = low + high
        if words[Word.PIECE_BITS] != words[Word.FRAME_BITS]:
            # The low bins reach well above 10 Hz, and all but the drift in them is vibration.
            shaft = max(low - 3 * drift, 0)
            low -= shaft
            high += shaft
        # The baseline's corners spread strong drift upward, so then more bins are left out.
        words[Word.DRIFT] = log(low) - log(high)
        if words[Word.DRIFT] <= limit or bins >= words[Word.BLOCK] >> 3:
            break
        bins += bins
        limit += 2 * OCTAVE
    vibration = max(log(high), log(words[Word.ENERGY]) - _LEAST_VIBRATION)
    vibration = to_counts(node, vibration + (2 - words[Word.FRAME_BITS] << 8))
    if words[Word.EDGES] != BOTH_OPEN and words[Word.DRIFT] > 0 and words[Word.AGE]:
        # At a hard edge, drift leaks into every bin.
        vibration = min(vibration, words[Word.LEVEL])
    words[Word.VIBRATION] = vibration

    words[Word.RESTARTED] = int(
        not words[Word.AGE] or abs(vibration - words[Word.LEVEL]) > _RESTART
    )
    if words[Word.RESTARTED]:
        words[Word.AGE] = 0
    words[Word.AGE] = min(words[Word.AGE] + 1, 1 << words[Word.MEMORY])
    words[Word.LEVEL] += vibration - words[Word.LEVEL] >> (log(words[Word.AGE]) >> 8)


@kernel
def to_fineness(step: int) -> int:
    """For the logarithm of a step's square, in counts: its fineness at unity gain."""
    return 2 * (layout.STEP_BITS - 3) * OCTAVE + FINENESS // 2 - step >> 6


@kernel
def set_scales(node: Machine, common: int) -> None:
    words = node.words
    point_at(node, SCALES, 0)
    while next_band(node):
        own = 0 if words[Word.PRD] else words[Word.WANTED + words[Word.BAND]]
        scale = layout.scale(own + own + common, words[Word.GAIN])
        words[Word.SCALE + words[Word.BAND]] = scale
        frames.fill(node, (scale << 16) + words[Word.BINS])


@kernel
def error(node: Machine) -> int:
    """The energy of the error that `choose` left, and of the transform's rounding, in counts."""
    words = node.words
    point_at(node, ERRORS, 0)
    total = words[Word.ARITHMETIC_NOISE] << words[Word.FRAME_BITS] >> 6
    while next_band(node):
        scale = words[Word.SCALE + words[Word.BAND]]
        total += power(energy(node, words[Word.BINS]) - 2 * log(scale))
        total = min(total, _LARGEST_ERROR)
    return to_counts(node, log(total) + 2 * OCTAVE)
