"""Holds a PRD, or a cap on the bit rate, by moving one step that all bands share.

For a PRD, each frame earns an allowance of error in proportion to its energy. What it leaves is
saved as credit, up to a limit. A frame that would spend more than it has is quantised again, so
the PRD holds for every segment, and nearly for every second. Energies are Q8 logarithms.
"""

from vibzip.model.codecs.lapped import steps
from vibzip.model.codecs.lapped.bitstream.layout import STEP_OCTAVE
from vibzip.model.codecs.lapped.state import State
from vibzip.model.codecs.lapped.steps import STEP
from vibzip.model.dsp import logarithms
from vibzip.model.dsp.logarithms import MANTISSA_BITS, NOTHING, OCTAVE, from_db, log2
from vibzip.model.jit.native import inlined, kernel

CREDIT_BITS = 10
WHOLE = 1 << CREDIT_BITS
"""A credit of one frame's allowance."""
COARSEST = 36 * STEP_OCTAVE
_NOISE = 2 * from_db(-5.5)
"""The energy of the quantiser's error, over a squared step."""
_RESERVE = WHOLE // 5
_TOLERANCE = 2 * from_db(0.4)
_EDGE_RISE = 2 * from_db(0.5)
_SEARCHES, _ITERATIONS, _BISECTIONS = 5, 6, 6
_CAP_SHARE = 243
"""Of 256. A capped frame aims at this much of its budget, so that few have to be coded again."""


@inlined
def _ratio(logarithm: int) -> int:
    """As a share of WHOLE, up to 64 times it."""
    shift = MANTISSA_BITS - CREDIT_BITS - (logarithm >> 8)
    return logarithms.mantissa(logarithm) >> min(max(shift, 0), 63)


@inlined
def _with_credit(state: State, credit: int) -> int:
    return state.allowance + log2(WHOLE + credit) - CREDIT_BITS * OCTAVE


@kernel
def _predicted_error(state: State, step: int) -> int:
    """By reverse water-filling: a band under the quantiser's noise is lost whole."""
    total = logarithms.EMPTY
    for band in range(state.bands):
        noise = state.widths[band] + 2 * step * STEP + _NOISE
        total = logarithms.add(total, min(noise, state.energies[band]))
    return logarithms.log2_of(total)


@kernel
def _finest_step(state: State) -> int:
    least = NOTHING
    for band in range(state.bands):
        least = max(least, steps.finest(state, band))
    return -(-least // STEP)


@kernel
def earn(state: State, vibration: int, last: bool, at_edge: bool) -> int:
    """Set the frame's allowance, and return the error to aim at.

    That keeps some credit in reserve, except in a segment's `last` frame. The limit on the credit
    ends it where the level falls, so a quiet stretch is held to its own level. An edge of the
    recording turns drift into vibration, so there the level may hardly rise.
    """
    level = vibration - log2(state.length)
    state.level = min(level, state.level + _EDGE_RISE) if at_edge else level
    allowance = state.level + log2(state.length) + state.prd - 2 * state.excess
    credit = min(
        state.credit * _ratio(state.allowance - allowance) >> CREDIT_BITS, state.most_credit
    )
    state.allowance, state.credit = allowance, credit
    reserve = min(state.most_credit // 2, _RESERVE)
    surplus = credit - WHOLE // 24 if last else credit - reserve >> 1
    return _with_credit(state, max(surplus, -WHOLE // 16))


@kernel
def choose_step(state: State, aim: int, coarsest: int) -> None:
    error = aim - state.correction
    step = (error - log2(state.length) - _NOISE) // (2 * STEP)
    for _ in range(_ITERATIONS):
        # The error grows more slowly than the squared step, so the search may stride further.
        change = (3 * (error - _predicted_error(state, step)) + 2 * STEP) // (4 * STEP)
        if not change:
            break
        step += change
    state.step = max(min(step, coarsest), _finest_step(state))


@kernel
def review(
    state: State, aim: int, coarsest: int, searches: int, thorough: bool
) -> tuple[bool, int]:
    """Whether to quantise the frame again, and the coarsest step to try then.

    A `thorough` search also refuses a result that leaves a tenth of the aim unspent.
    """
    state.correction = state.error - _predicted_error(state, state.step)
    if state.error > _with_credit(state, state.credit):
        hurry = max(searches - _SEARCHES, 0)
        return state.step > _finest_step(state), state.step - 1 - hurry * hurry
    wasteful = thorough and state.error < aim - _TOLERANCE
    return wasteful and searches < _SEARCHES and state.step < coarsest, coarsest


@kernel
def spend(state: State) -> None:
    state.credit = max(state.credit + WHOLE - _ratio(state.error - state.allowance), 0)


@kernel
def fits_budget(state: State, size: int, tries: int) -> bool:
    """Whether to send a frame of `size` bytes, after so many earlier `tries`.

    Moves the step for the next try or frame. Once a frame has been both too large and much too
    small, the step is found by bisection: at low rates, no slope suits every signal.
    """
    if not state.budget or (size <= state.budget and not state.coarser):
        return True
    if not tries:
        state.too_fine, state.too_coarse = -1, -1
    aim, fits = state.budget * _CAP_SHARE >> 8, size <= state.budget
    # An octave of step is worth a bit at high rates, and about half of the bits at low ones.
    slope = max(3 * OCTAVE * (size + aim) // state.length, OCTAVE * 2 // 3)
    change = ((log2(size) - log2(aim)) * slope // OCTAVE + STEP // 2) // STEP
    if not fits:
        state.too_fine, change = state.coarser, max(change, 1) + tries * tries
    elif tries and 4 * size < 3 * aim and state.coarser > state.too_fine + 1:
        state.too_coarse, fits = state.coarser, tries >= _BISECTIONS
    if not fits and state.too_coarse > state.too_fine:
        change = (state.too_fine + state.too_coarse + 1 >> 1) - state.coarser
    state.coarser = min(max(state.coarser + change, state.too_fine + 1), 2 * COARSEST)
    state.limited = True
    return fits
