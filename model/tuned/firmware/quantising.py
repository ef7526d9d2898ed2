"""Runs the trellis and the range coder over the frame, and sends what the decoder needs first."""

from vibzip.model.format1 import contexts
from vibzip.model.format1.layout import FIRST_FINENESS, FIRST_GAIN, SILENT
from vibzip.model.jit.native import kernel
from vibzip.model.tuned import range_coder, trellis
from vibzip.model.tuned.firmware import bands
from vibzip.model.tuned.firmware.words import Word
from vibzip.model.tuned.machine import Machine


@kernel
def _plan(node: Machine) -> int:
    words = node.words
    coded = words[Word.CODED]
    bank = 2 * words[Word.CHANNEL] + (coded & 1) << words[Word.BLOCK_BITS]
    plan = contexts.habits(words[Word.HABITS], words[Word.CHILL]) << trellis.HABITS_PLACE
    plan += words[Word.HISTORIES] + bank
    return int(plan if coded else plan + trellis.FROM_PRIOR)


@kernel
def search(node: Machine, fineness: int) -> None:
    bands.set_scales(node, fineness)
    trellis.search(node, _plan(node))


@kernel
def try_steps(node: Machine, fineness: int) -> int:
    """The error that this fineness makes."""
    search(node, fineness)
    trellis.choose(node, _plan(node))
    return bands.error(node)


@kernel
def _put_change(node: Machine, change: int) -> None:
    """Zero or not; then the sign; then the magnitude's bits from the lowest, each after a one."""
    range_coder.put(node, int(change != 0))
    if change:
        range_coder.put(node, int(change < 0))
        rest = abs(change)
        while rest > 1:
            range_coder.put(node, 1)
            range_coder.put(node, rest)
            rest >>= 1
        range_coder.put(node, 0)


@kernel
def pack(node: Machine, gain: int, fineness: int, route: int) -> int:
    """Code the frame from the channel's state, which stays as it is. Gives the bytes."""
    words = node.words
    range_coder.route(node, words[Word.CHANNEL] + route)
    range_coder.swap_low(node, words[Word.LOW])
    range_coder.swap_range(node, words[Word.RANGE])
    range_coder.produced(node)
    if not words[Word.FRAMES]:
        _put_change(node, words[Word.KNOT + 1])
    _put_change(node, words[Word.KNOT + 2] - words[Word.KNOT + 1])
    _put_change(node, gain - FIRST_GAIN - words[Word.SENT_GAIN])
    if gain != SILENT:
        _put_change(node, fineness - FIRST_FINENESS - words[Word.SENT_FINENESS])
        range_coder.put(node, int(words[Word.CHILL] == contexts.COLD))
        known = 0
        for band in range(words[Word.BANDS]):
            if words[Word.CODED]:
                known = words[Word.SHAPE + band]
            wanted = words[Word.WANTED + band]
            _put_change(node, wanted - known)
            known = wanted
        trellis.choose(node, _plan(node) + trellis.PACK)
    return range_coder.produced(node)


@kernel
def trial(node: Machine, fineness: int, limit: int) -> int:
    """The bytes that the frame would take. Over `limit`, it forgets a history that misleads."""
    words = node.words
    warm = pack(node, words[Word.GAIN], fineness, range_coder.MUTED)
    chill = words[Word.CHILL]
    if warm > limit and chill != contexts.COLD:
        words[Word.CHILL] = contexts.COLD
        cold = pack(node, words[Word.GAIN], fineness, range_coder.MUTED)
        if cold < warm - (warm >> 4):
            return cold
        words[Word.CHILL] = chill
    return warm
