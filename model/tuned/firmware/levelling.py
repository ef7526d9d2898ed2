"""Gravity and drift go into a baseline of straight pieces, and the rest is brought to one level.

The baseline's knots are sent exactly, so it costs no accuracy wherever it runs. It moves only when
the signal has clearly left it.
"""

from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.format1.layout import BASELINE_BITS, GAINS, UNITY_GAIN
from vibzip.model.jit.native import kernel
from vibzip.model.tuned import frames
from vibzip.model.tuned.firmware.logarithms import clamp, log, log_energy, power
from vibzip.model.tuned.firmware.words import Word
from vibzip.model.tuned.frames import OCTAVE
from vibzip.model.tuned.machine import Machine

BEFORE, HERE, AFTER = 0, 1, 2
_HALVING = UNITY_GAIN - 1
"""A gain at which no sample can overflow, wherever the baseline is."""
NORM = 7612
"""30,000² as a logarithm. Halving hides at most a sixteenth, so the norm stays under 32,000."""
_PINNING_BITS = 4
SMALL = 21 * OCTAVE
"""Under this energy, halving hides too much, and the span is measured again as it is."""
_STRAY = 5 * OCTAVE // 2
"""A knot moves once the frame's mean is 0.4 of its RMS. Following a tone would add artefacts."""


@kernel
def _aim(node: Machine, slot: int) -> None:
    """Get ready to scan a slot along its baseline; of the one before, only the last half block."""
    words = node.words
    words[Word.AIMED] = slot
    address = words[Word.SLOT + slot] + words[Word.CHANNEL]
    knot = words[Word.KNOT + slot]
    slope = words[Word.KNOT + 1 + slot] - knot << BASELINE_BITS - words[Word.FRAME_BITS]
    baseline = knot << BASELINE_BITS
    if slot == BEFORE:
        half = words[Word.BLOCK_BITS] - 1
        address += (words[Word.CHANNELS] << words[Word.FRAME_BITS]) - (words[Word.CHANNELS] << half)
        baseline = (words[Word.KNOT + 1] << BASELINE_BITS) - (slope << half)
    frames.seek(node, address)
    frames.set_slope(node, slope)
    frames.set_baseline(node, baseline)
    words[Word.UNSCANNED] = words[Word.REMAINING] + (HERE - slot << words[Word.FRAME_BITS])


@kernel
def _scan(node: Machine, bits: int) -> int:
    """The next 2^bits samples and their sum.

    Past the segment's end the slot repeats itself. That costs no more than zeros would, and spreads
    the error evenly, so that the part of it which falls on real samples is known.
    """
    left, total = 1 << bits, 0
    while left:
        if not node.words[Word.UNSCANNED]:
            _aim(node, node.words[Word.AIMED])
        count = min(left, node.words[Word.UNSCANNED])
        node.words[Word.UNSCANNED] -= count
        left -= count
        total += frames.scan(node, count)
    return total


@kernel
def _prepare(node: Machine, gain: int) -> None:
    frames.set_gain(node, gain)
    frames.point(node, 0)


@kernel
def count_statistics(node: Machine) -> None:
    """Add the frame's samples, as they came, to the segment's exact sums."""
    words = node.words
    _aim(node, HERE)
    frames.set_slope(node, 0)
    frames.set_baseline(node, 0)
    _prepare(node, UNITY_GAIN)
    words[Word.SUM] += frames.scan(node, min(words[Word.FRAME], words[Word.REMAINING]))
    both = frames.extremes(node)
    words[Word.PEAK] = max(words[Word.PEAK], both & 0xFFFF)
    words[Word.CLIPPED] += both >> 16
    for part in range(Word.SQUARES, Word.SQUARES + 3):
        words[part] += frames.drain(node)


@kernel
def centre(node: Machine) -> None:
    """Start a segment's baseline at its first frame's mean, so that a constant leaves nothing."""
    _prepare(node, UNITY_GAIN)
    _aim(node, HERE)
    bits = node.words[Word.FRAME_BITS]
    node.words[Word.KNOT + HERE] = node.words[Word.KNOT + AFTER] = _scan(node, bits) >> bits


@kernel
def place_knot(node: Machine, slot: int) -> None:
    """The knot at a slot's end."""
    words = node.words
    words[Word.KNOT + 1 + slot] = start = words[Word.KNOT + slot]
    _prepare(node, _HALVING)
    _aim(node, slot)
    bits = words[Word.FRAME_BITS]
    while 1 << bits > words[Word.UNSCANNED] and bits > 1:
        bits -= 1
    # Each half's mean, from samples that were halved.
    early = _scan(node, bits - 1) * 4 >> bits
    rise = _scan(node, bits - 1) * 4 >> bits
    # The first frame is centred already, and there it is the slope that tells of drift.
    offset = early + rise if slot == AFTER else early - rise
    if 2 * log(abs(offset)) + (bits - 4 << 8) + _STRAY > log_energy(node):
        if slot == HERE:
            words[Word.KNOT + HERE] = clamp(start + early * 2, WORD_MAX)
            rise += rise >> 1
        # A line through the second half's mean, which stands three quarters along.
        rise += rise >> 2
        rise += rise >> 4
        rise <<= words[Word.FRAME_BITS] - bits
        words[Word.KNOT + 1 + slot] = clamp(start + rise, WORD_MAX)
    elif slot == AFTER:
        return
    if bits == words[Word.FRAME_BITS]:
        for end in range(slot - HERE, 2):
            _pin_knot(node, slot, end)


@kernel
def _pin_knot(node: Machine, slot: int, end: int) -> None:
    """Move the knot at a slot's start (0) or end (1) onto the signal, if drift has left it behind.

    At a segment's hard edge, an offset would leak into every bin.
    """
    words = node.words
    _prepare(node, _HALVING)
    _aim(node, slot)
    bits = words[Word.FRAME_BITS] - _PINNING_BITS
    outer = inner = 0
    for piece in range(1 << _PINNING_BITS):
        mean = _scan(node, bits) * 2 >> bits
        if end or not piece:
            inner = outer
            outer = mean
        elif piece == 1:
            inner = mean
    level = log_energy(node) + (2 - words[Word.FRAME_BITS] << 8)
    miss = outer + (outer - inner >> 1)
    if 2 * log(abs(miss)) + OCTAVE > level:
        words[Word.KNOT + slot + end] = clamp(words[Word.KNOT + slot + end] + miss, WORD_MAX)


@kernel
def _span(node: Machine, gain: int, piece_bits: int) -> int:
    """Write the frame, with half a block on either side. Gives their energy.

    If it goes in several pieces, the part of its energy that lies in their means is the drift.
    """
    words = node.words
    _prepare(node, gain)
    # At a segment's edge the fold ignores the half block, and the frame's own will do.
    _aim(node, int(not words[Word.FRAMES]))
    _scan(node, words[Word.BLOCK_BITS] - 1)
    _aim(node, HERE)
    words[Word.DRIFT] = 0
    for _ in range(words[Word.FRAME] >> piece_bits):
        total = _scan(node, piece_bits)
        if piece_bits != words[Word.FRAME_BITS]:
            words[Word.DRIFT] += power(2 * log(abs(total)) - (piece_bits + 2 << 8))
    _aim(node, HERE + (words[Word.EDGES] >> 1))
    _scan(node, words[Word.BLOCK_BITS] - 1)
    return log_energy(node)


@kernel
def level_span(node: Machine) -> None:
    """Write the span at the highest gain at which no transform can overflow."""
    words = node.words
    energy = _span(node, _HALVING, words[Word.FRAME_BITS]) + 2 * OCTAVE
    if energy < SMALL:
        energy = _span(node, UNITY_GAIN, words[Word.FRAME_BITS])
    words[Word.GAIN] = gain = min(UNITY_GAIN + (NORM - energy >> 9), GAINS - 1)
    _span(node, gain, words[Word.PIECE_BITS])
