"""The firmware's main loop: segments, their frames, and each channel's turn in a frame."""

from vibzip.model.format1 import contexts
from vibzip.model.format1.layout import ERROR_FRACTION_BITS, FINENESSES, LIMITED
from vibzip.model.format1.range_decoder import FULL_RANGE
from vibzip.model.jit.native import kernel
from vibzip.model.tuned import frames, range_coder, transforms, trellis
from vibzip.model.tuned.firmware import bands, diagnostic_steps, levelling, prd_steps, quantising
from vibzip.model.tuned.firmware.logarithms import log, power
from vibzip.model.tuned.firmware.quantising import FIRST_FINENESS, FIRST_GAIN, SILENT
from vibzip.model.tuned.firmware.words import Word
from vibzip.model.tuned.frames import OCTAVE
from vibzip.model.tuned.machine import STATE_WORDS, Machine

OPERATIONS = (
    *(frames.begin, frames.receive),
    *(frames.configure, frames.seek, frames.set_baseline, frames.set_slope, frames.set_gain),
    *(frames.point, frames.scan, frames.extremes, frames.fill, frames.measure),
    *(frames.normalise, frames.drain, frames.store, frames.fetch),
    *(transforms.transform, trellis.search, trellis.choose),
    *(range_coder.route, range_coder.emit, range_coder.produced, range_coder.put),
    *(range_coder.swap_low, range_coder.swap_range),
)
"""What the datapath does for the firmware."""

_ERROR_PRECISION = 8


def main(node: Machine) -> None:
    node.words[Word.STARTED] = 0
    while True:
        segment(node)


@kernel
def segment(node: Machine) -> None:
    words = node.words
    words[Word.CHANNELS] = channels = frames.begin(node)
    frames.configure(node, words[Word.BLOCK_BITS] + (words[Word.FRAME_BITS] << 4))
    size = channels << words[Word.FRAME_BITS]
    words[Word.SLOT], words[Word.SLOT + 1], words[Word.SLOT + 2] = size + size, 0, size
    words[Word.FRAMES] = 0
    if not words[Word.STARTED]:
        words[Word.CREDIT] = words[Word.BINS] = 0
    received = frames.receive(node, 0)
    while True:
        if not received & 1:
            received = frames.receive(node, words[Word.SLOT + 2])
        words[Word.REMAINING] = (received >> 1) - (words[Word.FRAMES] << words[Word.FRAME_BITS])
        if words[Word.REMAINING] <= 0:
            return
        for channel in range(channels):
            words[Word.CHANNEL] = channel
            _swap_in(node)
            _frame(node)
            for word in range(Word.STATE, _point_at_state(node)):
                frames.store(node, words[word])
        words[Word.STARTED] = 1
        words[Word.FRAMES] += 1
        oldest = words[Word.SLOT]
        words[Word.SLOT], words[Word.SLOT + 1] = words[Word.SLOT + 1], words[Word.SLOT + 2]
        words[Word.SLOT + 2] = oldest


@kernel
def _point_at_state(node: Machine) -> int:
    """Gives the word at which the state to swap ends.

    A set PRD needs nothing of the bands, and a lone channel's state stays where it is.
    """
    words = node.words
    if words[Word.CHANNELS] == 1:
        return 0
    states = words[Word.HISTORIES] + (2 * words[Word.CHANNELS] << words[Word.BLOCK_BITS])
    frames.point(node, states + words[Word.CHANNEL] * STATE_WORDS)
    return Word.BANDED.value if words[Word.PRD] else Word.END.value


@kernel
def _swap_in(node: Machine) -> None:
    words = node.words
    for word in range(Word.STATE, _point_at_state(node)):
        words[word] = frames.fetch(node)
    if words[Word.FRAMES]:
        for word in range(Word.KNOT, Word.KNOT + 3):
            words[word] = words[word + 1]
        return
    for word in range(Word.STATE, Word.LASTING.value if words[Word.STARTED] else Word.END.value):
        words[word] = 0
    if words[Word.HABITS] >= contexts.NO_PRIOR:
        words[Word.CHILL] = contexts.COLD
    words[Word.LOW] = 8 << range_coder.LOW_BITS
    words[Word.RANGE] = (FULL_RANGE << 8) + words[Word.HEADER]
    levelling.centre(node)
    levelling.place_knot(node, levelling.HERE)


@kernel
def _frame(node: Machine) -> None:
    words = node.words
    levelling.count_statistics(node)
    words[Word.EDGES] = int(words[Word.FRAMES] > 0)
    if words[Word.REMAINING] > words[Word.FRAME]:
        words[Word.EDGES] += transforms.OPEN_END
        levelling.place_knot(node, levelling.AFTER)
    levelling.level_span(node)
    transforms.transform(node, words[Word.EDGES])
    bands.follow_level(node)

    fineness = words[Word.FINENESS]
    if not words[Word.ENERGY]:
        words[Word.GAIN] = SILENT
        quantising.pack(node, SILENT, 0, 0)
    else:
        if words[Word.PRD]:
            fineness = prd_steps.choose_step(node)
        else:
            diagnostic_steps.choose_steps(node)
            quantising.search(node, fineness)
        _send(node, fineness)
    words[Word.SENT_GAIN] = words[Word.GAIN] - FIRST_GAIN
    if words[Word.EDGES] < transforms.OPEN_END:
        _close(node)
    words[Word.LOW] = range_coder.swap_low(node, 0)
    words[Word.RANGE] = range_coder.swap_range(node, 0)


@kernel
def _send(node: Machine, wanted: int) -> None:
    """Send the frame as finely as the cap allows, and add its error to the segment's."""
    words = node.words
    gain, fineness = words[Word.GAIN], wanted
    if not words[Word.CODED] and not words[Word.CHILL]:
        # The prior may be of another machine, or of another speed.
        quantising.trial(node, fineness, 0)
    if words[Word.BUDGET]:
        backoff, spare = words[Word.BACKOFF], words[Word.BUDGET] >> 1
        if words[Word.RESTARTED] or words[Word.CREDIT] > spare:
            backoff >>= 1
        backoff = max(backoff - 1, 0)
        # Up to half a budget may be saved for the next frame, which still bounds any second.
        words[Word.CREDIT] = min(words[Word.CREDIT], spare) + words[Word.BUDGET]
        while True:
            fineness = wanted - backoff
            if backoff:
                words[Word.LIMITED] = LIMITED
                quantising.search(node, fineness)
            excess = quantising.trial(node, fineness, words[Word.CREDIT]) - words[Word.CREDIT]
            if excess <= 0:
                break
            if backoff >= FINENESSES:
                gain = SILENT
                break
            # A degree of fineness is worth an eighth of a bit a sample, or less.
            backoff += 1 + (backoff >> 4) + (excess << 6 >> words[Word.FRAME_BITS])
        words[Word.BACKOFF] = backoff
    words[Word.CREDIT] = max(words[Word.CREDIT] - quantising.pack(node, gain, fineness, 0), 0)

    if gain == SILENT:
        error = bands.to_counts(node, log(words[Word.ENERGY]) + 2 * OCTAVE)
        words[Word.GAIN] = SILENT
    else:
        error = bands.error(node)
        words[Word.SENT_FINENESS] = fineness - FIRST_FINENESS
        words[Word.CODED] += 1
        words[Word.CHILL] = max(words[Word.CHILL] - 1, 0)
        for band in range(words[Word.BANDS]):
            words[Word.SHAPE + band] = words[Word.WANTED + band]
    error += min(log(words[Word.REMAINING]) - (words[Word.FRAME_BITS] << 8), 0)
    error += (ERROR_FRACTION_BITS + _ERROR_PRECISION - words[Word.ERROR_UNIT]) << 8
    while error + OCTAVE >= (16 + _ERROR_PRECISION) * OCTAVE or words[Word.ERROR] >> 23:
        words[Word.ERROR] >>= 1
        words[Word.ERROR_UNIT] += 1
        error -= OCTAVE
    words[Word.ERROR] += power(error)


@kernel
def _emit_pair(node: Machine, value: int) -> int:
    """Send the low 16 bits, and give the rest."""
    range_coder.emit(node, value & 0xFF)
    value >>= 8
    range_coder.emit(node, value & 0xFF)
    return value >> 8


@kernel
def _close(node: Machine) -> None:
    words = node.words
    for count in range(range_coder.FLUSH_BITS):
        range_coder.put(node, int(count == 0))
    carry = 0
    for word in range(Word.SQUARES + 2, Word.SQUARES - 1, -1):
        carry = _emit_pair(node, carry + words[word])
    _emit_pair(node, _emit_pair(node, words[Word.SUM]))
    _emit_pair(node, words[Word.PEAK])
    _emit_pair(node, words[Word.CLIPPED])
    _emit_pair(node, words[Word.ERROR] >> _ERROR_PRECISION)
    range_coder.emit(node, words[Word.ERROR_UNIT] + words[Word.LIMITED] + range_coder.CLOSES)
