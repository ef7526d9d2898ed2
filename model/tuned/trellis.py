"""The quantiser: two interleaved ones, between which the parity of each level switches.

Only some sequences can be written, but the best of them lies about a decibel closer to the signal
than plain rounding does at the same rate. Viterbi's algorithm finds it, charging for bits as well
as for error. It runs backward, so that the path is then read off forward, in the coder's order.
"""

import numpy as np

from vibzip.model.format1 import contexts
from vibzip.model.format1.layout import (
    COST_FRACTION_BITS,
    FIRST_NEIGHBOURS,
    PROBABILITY_BITS,
    STEP_BITS,
    SUCCESSORS,
    successor,
)
from vibzip.model.jit import lanes
from vibzip.model.jit.native import inlined, kernel
from vibzip.model.tuned import range_coder
from vibzip.model.tuned.machine import (
    BRANCH_ROWS,
    COEFFICIENTS,
    ERRORS,
    PRIOR,
    SCALES,
    SPAN,
    Machine,
    Register,
)

HABITS_PLACE = 17
ADDRESS, FROM_PRIOR, PACK = (1 << HABITS_PLACE) - 1, 16 << HABITS_PLACE, 32 << HABITS_PLACE
"""A plan is the address of the channel's history, its `contexts.habits`, and these flags."""
FRACTION_BITS = 3
DISTORTIONS = np.array(
    [
        round((abs(eighths + 0.5) / (1 << FRACTION_BITS)) ** 2 * (1 << COST_FRACTION_BITS))
        for eighths in (*range(2 << FRACTION_BITS), *range(-2 << FRACTION_BITS, 0))
    ]
)
"""By the five bits of an error, from -2 to 2 steps."""
_PERIOD = 4 << FRACTION_BITS
"""Beyond the table's last rung, the branches' costs repeat every four steps."""
_BRANCHES = tuple(tuple(2 * (state & 1) + parity for state in range(8)) for parity in (0, 1))
_SUCCESSORS_OF_8, _SUCCESSORS_OF_4 = (
    tuple(map(tuple, rows.T.tolist())) for rows in (SUCCESSORS[:8], SUCCESSORS[[8, 9, 10, 11] * 2])
)
"""By parity and then by state, as the branches are. The four states fill eight lanes twice."""


@kernel
def candidate(steps: int, odd: int, parity: int) -> int:
    """Of the two levels on either side of a magnitude of whole `steps`, the one of that parity."""
    below = steps + odd >> 1
    return below + ((below ^ parity) & 1)


@kernel
def price_branches(node: Machine) -> None:
    """Tabulate what the gateware works out for each coefficient: the cost of its four branches.

    They go by whether the state is odd, and then by the level's parity.
    """
    for context in range(len(node.branches)):
        for eighths in range(BRANCH_ROWS):
            for branch in range(4):
                odd = branch >> 1
                level = candidate(eighths >> FRACTION_BITS, odd, branch & 1)
                error = eighths - (contexts.magnitude(level, odd) << FRACTION_BITS)
                rate = node.table[contexts.table_place(context, odd, level)] >> PROBABILITY_BITS
                distortion = DISTORTIONS[error & len(DISTORTIONS) - 1]
                node.branches[context, eighths, branch] = distortion + rate


@inlined
def _search(node: Machine, plan: int, successors: tuple[tuple[int, ...], ...]) -> None:
    """A lane for each state holds its cost from here on. That may wrap: only differences count."""
    registers, work, states = node.registers, node.work, (1 << node.states) - 1
    mask, blend = (1 << registers[Register.BLOCK_BITS]) - 1, plan >> HABITS_PLACE & 3
    history = work[PRIOR if plan & FROM_PRIOR else plan & ADDRESS :]
    coefficients, scales = work[COEFFICIENTS * node.region :], work[SCALES * node.region :]
    ahead, neighbours = lanes.load(node.branches, 0, 8) * 0, FIRST_NEIGHBOURS
    for step in range((1 << registers[Register.FRAME_BITS]) - 1, -1, -1):
        index, own = np.uint64(step), np.uint64(step & mask)
        eighths = abs(coefficients[index]) * scales[own] >> STEP_BITS - FRACTION_BITS
        context = contexts.context(history[own], neighbours, blend)
        neighbours = contexts.follow(neighbours, eighths >> FRACTION_BITS)
        row = min(eighths, BRANCH_ROWS - _PERIOD + (eighths & _PERIOD - 1))
        branches = lanes.load(node.branches, 4 * (context * BRANCH_ROWS + row), 4)
        if_even = lanes.pick(branches, _BRANCHES[0]) + lanes.pick(ahead, successors[0])
        if_odd = lanes.pick(branches, _BRANCHES[1]) + lanes.pick(ahead, successors[1])
        ahead = if_even + lanes.negative_part(if_odd - if_even)
        work[index] = lanes.signs(if_odd - if_even) & states


@kernel
def search(node: Machine, plan: int) -> None:
    """For each coefficient and state, note the parity that the best path from there begins with.

    They go where the span was. The contexts are a guess, from the history before the frame and the
    rounded bins above.
    """
    if node.states == 8:
        _search(node, plan, _SUCCESSORS_OF_8)
    else:
        _search(node, plan, _SUCCESSORS_OF_4)


@kernel
def tabulate_turns(node: Machine) -> None:
    """For each word of parities, a byte for each state: where the path goes from there.

    Its low six bits are the place of the next state's byte, so that a step takes one shift.
    """
    for parities in range(len(node.turns)):
        node.turns[parities] = 0
        for state in range(node.states):
            parity = parities >> state & 1
            turn = 8 * successor(node.states, state, parity) + (parity << 6) + (state << 7 & 0x80)
            node.turns[parities] |= turn << 8 * state


@kernel
def _quantise(node: Machine, start: int, block: int) -> None:
    """Note the errors along the path, and leave each magnitude in steps in the scratch memory.

    The casts keep the compiler to 32-bit lanes.
    """
    work, path, magnitudes = node.work, node.path[start:], node.scratch[start:]
    coefficients, scales = work[COEFFICIENTS * node.region + start :], work[SCALES * node.region :]
    errors = work[ERRORS * node.region + start :]
    for index in range(block):
        exact = np.int32(np.int32(abs(coefficients[index])) * scales[index])
        odd, parity = path[index] >> 7, path[index] >> 6 & 1
        steps = contexts.magnitude(candidate(int(exact) >> STEP_BITS, odd, parity), odd)
        errors[index] = np.int32(exact - (steps << STEP_BITS)) >> 1
        magnitudes[index] = steps


@kernel
def _pack(node: Machine, plan: int, frame: int, block: int) -> None:
    work, blend, shift = node.work, plan >> HABITS_PLACE & 3, plan >> HABITS_PLACE + 2 & 3
    history = work[PRIOR if plan & FROM_PRIOR else plan & ADDRESS :]
    later = work[plan & ADDRESS ^ block :]
    neighbours, listed = FIRST_NEIGHBOURS, 0
    for start in range(0, frame, block):
        coefficients = work[COEFFICIENTS * node.region + start :]
        path, magnitudes = node.path[start:], node.scratch[start:]
        for index in range(block):
            steps, odd, negative = magnitudes[index], path[index] >> 7, coefficients[index] < 0
            context = contexts.context(history[index], neighbours, blend)
            listed = range_coder.list_level(node, listed, steps + 1 >> 1, negative, context, odd)
            neighbours = contexts.follow(neighbours, steps)
        for index in range(block):
            later[index] = contexts.follow(history[index], magnitudes[index], shift)
        history = later
    range_coder.code(node, listed)


@kernel
def choose(node: Machine, plan: int) -> None:
    """Follow the best path, and note each error, in 2^-14 steps. With PACK, code its levels.

    Packing writes the new history to the channel's other bank, so a trial can be taken back.
    """
    registers, parities, turn = node.registers, node.work[SPAN * node.region :], 0
    frame, block = 1 << registers[Register.FRAME_BITS], 1 << registers[Register.BLOCK_BITS]
    for index in range(frame):
        node.path[index] = turn = node.turns[np.uint8(parities[index])] >> (turn & 63)
    for start in range(0, frame, block):
        _quantise(node, start, block)
    if plan & PACK:
        _pack(node, plan, frame, block)
