"""A set PRD: one step for all bins, which takes the fewest bits, and as steady as it can be.

The signal earns an allowance of error, and each frame spends some. A frame that would overdraw is
quantised again, so the error since the start is never more than the allowance since the start. The
step is steered to keep a small surplus, which makes that rare, and a larger one is forfeited, so
that no second pays for another.
"""

from vibzip.model.jit.native import kernel
from vibzip.model.tuned.firmware import bands, quantising
from vibzip.model.tuned.firmware.logarithms import clamp, log, power
from vibzip.model.tuned.firmware.words import Word
from vibzip.model.tuned.frames import OCTAVE
from vibzip.model.tuned.machine import Machine

_USUAL_STEP = 100
"""The logarithm of a step's square over its error's."""
_RESERVE = -15 * OCTAVE // 4
"""The surplus to aim for, over the allowance of a quarter of a second."""
_MOST_SURPLUS = 2 * OCTAVE
"""Over the reserve."""
_FARTHEST_UNIT = 5 * OCTAVE
_PRECISION = 14 * OCTAVE
_STEERING, _TRIMMING = 3, 3
"""The shifts of the proportional and of the integral term."""
_FORFEIT = OCTAVE // 2
"""What a quarter of a second of forfeits adds to the step."""
_MOST_TRIALS = 6


@kernel
def choose_step(node: Machine) -> int:
    """Gives the fineness, for which the trellis has been searched."""
    words = node.words
    usual = words[Word.LEVEL] + words[Word.PRD]
    if words[Word.RESTARTED] or abs(usual - _PRECISION - words[Word.UNIT]) > _FARTHEST_UNIT:
        words[Word.UNIT], words[Word.SURPLUS] = usual - _PRECISION, 0
    reserve = usual + _RESERVE + log(words[Word.AGE]) - words[Word.UNIT]
    lead = 0
    if not words[Word.RESTARTED]:
        lead = log(words[Word.SURPLUS] + power(reserve - OCTAVE)) - reserve - 150
        words[Word.TRIM] = clamp(
            words[Word.TRIM] + (lead >> words[Word.MEMORY] + _TRIMMING), 8 * OCTAVE
        )
    fineness = bands.to_fineness(usual + _USUAL_STEP + words[Word.TRIM] + (lead >> _STEERING))

    funds = words[Word.SURPLUS] + power(words[Word.VIBRATION] + words[Word.PRD] - words[Word.UNIT])
    spent = 0
    for trial in range(_MOST_TRIALS):
        spent = quantising.try_steps(node, fineness) - (words[Word.FRAME_BITS] << 8)
        spent -= words[Word.UNIT]
        excess = spent - log(funds)
        searching = words[Word.RESTARTED] and trial < 3 and excess < -bands.FINENESS
        if (excess <= 0 and not searching) or trial == _MOST_TRIALS - 1:
            break
        change = (clamp(excess + (excess >> 2), 4 * OCTAVE) >> 6) + 1
        fineness += change
        if words[Word.RESTARTED]:
            words[Word.TRIM] -= change << 6
    funds -= power(spent)
    words[Word.SURPLUS] = max(min(funds, power(reserve + _MOST_SURPLUS)), 0)
    if funds > words[Word.SURPLUS]:
        words[Word.TRIM] += _FORFEIT >> words[Word.MEMORY]
    return fineness
