"""A binary range coder with no carry chain between bytes.

The range has 16 bits. A finished byte is held until the next is, so that it can take a carry.
It could not if it were 0xFF, so the byte after such a one keeps its top bit for the carry, and the
decoder adds the two. A byte therefore leaves in bounded time, and the state is two words.
"""

import numpy as np

from vibzip.model.format1.contexts import climb, plain_bits, table_place
from vibzip.model.format1.layout import CONTEXTS, PROBABILITY_BITS, RANGE_BITS
from vibzip.model.format1.range_decoder import UNUSED_BITS
from vibzip.model.jit import lanes
from vibzip.model.jit.native import inlined, kernel, leading_zeros
from vibzip.model.tuned.machine import SPELLING, SPELT_LEVELS, Machine, Register

LOW_BITS = RANGE_BITS + 9
CLOSES = 1 << 8
MUTED = 1 << 4
FLUSH_BITS = 18
"""A one and then zeros, this many in all, push out every byte that the decoder needs."""

_PROBABILITY = (1 << PROBABILITY_BITS) - 1
_EVEN = 1 << PROBABILITY_BITS - 1
_BELOW = (1 << PROBABILITY_BITS - 1) - 1
"""The bits that `share` drops."""


@kernel
def route(node: Machine, channel: int) -> None:
    """Whose bytes follow. With MUTED, they are counted and not sent."""
    node.registers[Register.CHANNEL] = channel & MUTED - 1
    node.registers[Register.MUTED] = channel >= MUTED


@kernel
def emit(node: Machine, byte: int) -> None:
    """Send a byte as it is. With CLOSES, it is the last of its channel's segment."""
    registers = node.registers
    registers[Register.PRODUCED] += 1
    if not registers[Register.MUTED]:
        node.output[registers[Register.SENT]] = registers[Register.CHANNEL] << 8 | byte & 0xFF
        registers[Register.SENT] += 1


@kernel
def produced(node: Machine) -> int:
    """The bytes since this was last asked."""
    count = node.registers[Register.PRODUCED]
    node.registers[Register.PRODUCED] = 0
    return int(count)


@kernel
def swap_low(node: Machine, word: int) -> int:
    """Exchange the low end, and above it the shifts until a byte is finished."""
    registers = node.registers
    before = registers[Register.LOW] | registers[Register.SHIFTS_LEFT] << LOW_BITS
    registers[Register.LOW] = word & (1 << LOW_BITS) - 1
    registers[Register.SHIFTS_LEFT] = word >> LOW_BITS
    return int(before)


@kernel
def swap_range(node: Machine, word: int) -> int:
    """Exchange the byte held, and above it the range."""
    registers = node.registers
    before = registers[Register.HELD] | registers[Register.RANGE] << 8
    registers[Register.HELD], registers[Register.RANGE] = word & 0xFF, word >> 8
    return int(before)


@inlined
def _finish_byte(node: Machine, low: int) -> tuple[int, int]:
    """Send the byte held, and hold the next. Gives the rest of `low`, and the shifts to come."""
    held = node.registers[Register.HELD]
    if held != 0xFF:
        held, low = held + (low >> LOW_BITS - 1), low & (1 << LOW_BITS - 1) - 1
    emit(node, held)
    left = 7 if held == 0xFF else 8
    place = LOW_BITS - 1 - left
    node.registers[Register.HELD] = low >> place
    return low & (1 << place) - 1, left


@kernel
def code(node: Machine, count: int) -> None:
    """Code the first `count` of the node's decisions.

    Each is the probability of a one, negated if the bit is a zero. They are listed beforehand so
    that no loop branches on them: a processor cannot foresee a well-coded bit.
    """
    registers = node.registers
    low, left = registers[Register.LOW], registers[Register.SHIFTS_LEFT]
    # Each decision waits for the range, so that stays at the top of its word, where it is made.
    top = np.uint64(registers[Register.RANGE] << UNUSED_BITS)
    for index in range(count):
        decision, span = node.decisions[index], np.int64(top >> np.uint64(UNUSED_BITS))
        if_zero = decision >> PROBABILITY_BITS
        # The range's `share`, or for a zero the rest of it, with the bits that `share` drops.
        part = (span >> 1) * decision + ((span << PROBABILITY_BITS - 1 | _BELOW) & if_zero)
        low += span - (part >> PROBABILITY_BITS - 1) & ~if_zero
        zeros = leading_zeros(part)
        top = np.uint64((part & ~_BELOW) << zeros)
        shifts = zeros - (UNUSED_BITS - PROBABILITY_BITS + 1)
        while shifts >= left:
            shifts -= left
            low, left = _finish_byte(node, low << left)
        low, left = low << (shifts & 63), left - shifts
    registers[Register.LOW], registers[Register.SHIFTS_LEFT] = low, left
    registers[Register.RANGE] = top >> np.uint64(UNUSED_BITS)


@inlined
def _plainly(bit: int) -> int:
    return 2 * _EVEN * (bit & 1) - _EVEN


@kernel
def put(node: Machine, bit: int) -> None:
    """Code the argument's lowest bit, at even odds."""
    node.decisions[0] = _plainly(bit)
    code(node, 1)


@kernel
def _spell(node: Machine, count: int, level: int, context: int, odd: int) -> int:
    """Add the level's rungs and plain bits to the first `count` decisions. Gives the new count."""
    climbed, bits, rest = climb(level, plain_bits(context))
    for rung in range(climbed + 1):
        node.decisions[count + rung] = node.table[table_place(context, odd, rung)] & _PROBABILITY
    node.decisions[count + climbed] = -node.decisions[count + climbed]
    count += climbed + 1
    for place in range(bits):
        node.decisions[count + place] = _plainly(rest >> place)
    return count + bits


@inlined
def _sign(node: Machine, count: int, level: int, negative: int) -> int:
    """It counts unless the level is 0."""
    node.decisions[np.uint64(count)] = _plainly(negative)
    return count + (level > 0)


@kernel
def put_level(node: Machine, level: int, negative: int, context: int, odd: int) -> None:
    """One level by itself, as the gateware's coder takes them."""
    code(node, _sign(node, _spell(node, 0, level, context, odd), level, negative))


@inlined
def _spelling(level: int, context: int, odd: int) -> int:
    return ((2 * context + odd) * SPELT_LEVELS + level) * SPELLING


@kernel
def spell_small_levels(node: Machine) -> None:
    """Tabulate their decisions, with the count of them in the last word."""
    for row in range(2 * CONTEXTS):
        for level in range(SPELT_LEVELS):
            node.decisions[SPELLING - 1] = _spell(node, 0, level, row >> 1, row & 1)
            place = _spelling(level, row >> 1, row & 1)
            lanes.store(node.spellings, place, lanes.load(node.decisions, 0, SPELLING))


@inlined
def list_level(node: Machine, count: int, level: int, negative: int, context: int, odd: int) -> int:
    """Add what `put_level` would code to the first `count` decisions, and give the new count."""
    if level >= SPELT_LEVELS:
        return _sign(node, _spell(node, count, level, context, odd), level, negative)
    place = _spelling(level, context, odd)
    lanes.store(node.decisions, count, lanes.load(node.spellings, place, SPELLING))
    return _sign(node, count + node.spellings[np.uint64(place + SPELLING - 1)], level, negative)
