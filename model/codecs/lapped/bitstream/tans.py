"""The entropy coder: tabled asymmetric numeral systems (tANS), with two interleaved states.

A coefficient costs one table step. Its symbol is its level, less any raw low bits. The last symbol
of a table is an escape for all larger ones. Signs are raw bits. tANS is last in, first out, so the
encoder takes a frame's coefficients in reverse, and fills its bytes from their end.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from vibzip.model.codecs.lapped.bitstream import frequencies
from vibzip.model.codecs.lapped.bitstream.contexts import CONTEXTS, FIRST_WIDE, raw_bits
from vibzip.model.codecs.lapped.bitstream.layout import ESCAPE_BITS, LEVEL_BITS, TRELLISES
from vibzip.model.codecs.lapped.bitstream.side_info import bits_at
from vibzip.model.jit import lanes
from vibzip.model.jit.native import inlined, int64, kernel, leading_zeros, seldom

SYMBOLS = 16
SPARE_BYTES = 8 * TRELLISES + 16
"""Readable bytes must follow a frame, because it is read in words, and its end is checked late."""
VALUE_BYTES = 6
"""More than any one value takes."""
_MOST_STATES = 256
_RAW_BITS = np.array([raw_bits(table // 2) for table in range(2 * CONTEXTS)])
_PARITY_SHIFT = 23
_SLOW = 1 << 31
"""In a table's word: the level has raw low bits or an escape."""


class Tables(NamedTuple):
    """The first index of each is twice the context, plus the parity of the trellis's state."""

    trellis: int
    state_bits: int
    escapes: np.ndarray
    transitions: np.ndarray
    """For the encoder, by table and symbol: FSE's two deltas, for the bits and for the state."""
    next_states: np.ndarray
    decoding: np.ndarray
    """By table and state, from bit 0: the next state's base (8 bits), the bits to add to it (8),
    those and the sign's (7), the level's parity if there is a trellis (1), and the magnitude, or in
    a slow word the symbol (7)."""


def counts_of(context: int, odd: int, trellis: bool) -> tuple[int, ...]:
    """How many of the coder's states each symbol has."""
    if context < FIRST_WIDE:
        return ((frequencies.EVEN, frequencies.ODD)[odd] if trellis else frequencies.SCALAR)[
            context
        ]
    wide = frequencies.WIDE if trellis else frequencies.SCALAR_WIDE
    return wide[-1 if context == CONTEXTS - 1 else context % 3]


@cache
def _spread(counts: tuple[int, ...]) -> np.ndarray:
    """The symbol of each state. Each symbol's are evenly spaced; a lone one comes at the end."""
    symbols = np.repeat(np.arange(len(counts)), counts)
    places = [(2 * n + 1 + (count == 1)) / count for count in counts for n in range(count)]
    return symbols[np.argsort(places, kind="stable")]


@cache
def tables(trellis: bool) -> Tables:
    states = sum(counts_of(0, 0, trellis))
    state_bits, shape = states.bit_length() - 1, (2 * CONTEXTS, states)
    escapes, transitions = np.empty(shape[0], np.int64), np.zeros((shape[0], SYMBOLS), np.int64)
    next_states, decoding = (
        np.empty(shape, np.uint16),
        np.zeros((shape[0], _MOST_STATES), np.uint32),
    )
    for table in range(shape[0]):
        counts = np.array(counts_of(table // 2, table % 2, trellis))
        spread, starts = _spread(tuple(counts)), np.cumsum(counts) - counts
        escapes[table] = escape = len(counts) - 1
        slow = _SLOW * ((np.arange(SYMBOLS) >= escape) | (table // 2 >= FIRST_WIDE))
        order = np.argsort(spread, kind="stable")
        next_states[table] = states + order
        most_bits = state_bits - _log2(np.maximum(counts - 1, 1))
        deltas = (most_bits << 16) - (counts << most_bits), table * states + starts - counts
        transitions[table, : len(counts)] = deltas[0] | deltas[1] << 32
        transitions[table] |= slow
        shrunk = np.empty(states, np.int64)
        shrunk[order] = np.arange(states) + (counts - starts)[spread[order]]
        bits = state_bits - _log2(shrunk)
        fields = (shrunk << bits) - states | bits << 8 | bits + (spread > 0) << 16
        magnitudes = np.where(slow[spread], spread, (2 * spread - table % 2).clip(0))
        parities = (spread & trellis) << _PARITY_SHIFT
        decoding[table, :states] = fields | parities | magnitudes << 24 | slow[spread]
    flat = transitions.ravel(), next_states.ravel(), decoding.ravel()
    return Tables(int(trellis), state_bits, escapes, *flat)


def _log2(values: np.ndarray) -> np.ndarray:
    return np.frexp(values)[1].astype(np.int64) - 1


Writing = tuple[int, int, int]
"""The newest bits, how many of them are not yet in whole bytes, and where those bytes end."""


@inlined
def _prepend(data: np.ndarray, writing: Writing, bits: int, count: int) -> Writing:
    word, held, end = writing[0] << count | bits, writing[1] + count, writing[2]
    lanes.store_word(data, end - 8, word << (-held & 63))
    return word, held & 7, end - (held >> 3)


@kernel
def _long_form(level: int, negative: int, table: int, escape: int) -> tuple[int, int, int]:
    """A level's symbol, the raw bits that follow it, and their number."""
    count = _RAW_BITS[np.uint64(table)]
    symbol, bits = level >> count, level & (1 << count) - 1 | negative << count
    count += level > 0
    if symbol < escape:
        return symbol, bits, count
    excess = symbol - escape + 1
    size = 63 - leading_zeros(excess)
    bits = (bits << size | excess - (1 << size)) << ESCAPE_BITS | size
    return escape, bits, count + size + ESCAPE_BITS


@inlined
def _encode_one(coder: Tables, state: int, value: int, table: int) -> tuple[int, int, int]:
    """The new state, the bits that this step sends, and their number."""
    level = abs(value) + 1 >> 1
    raw, extra = value >> 63 & 1, int(level > 0)
    word = coder.transitions[np.uint64(table * SYMBOLS + min(level, SYMBOLS - 1))]
    if seldom(word & _SLOW != 0):
        symbol, raw, extra = _long_form(level, raw, table, coder.escapes[np.uint64(table)])
        word = coder.transitions[np.uint64(table * SYMBOLS + symbol)]
    count = state + word >> 16 & 63
    following = coder.next_states[np.uint64((state >> count) + (word >> 32))]
    return following, state & (1 << count) - 1 | raw << count, count + extra


@kernel
def encode(coder: Tables, values: np.ndarray, tables: np.ndarray, data: np.ndarray) -> int:
    """Write a frame's signed values, in steps, to the end of `data`. Returns where they start."""
    size = coder.state_bits
    even = odd = 1 << size
    writing = 0, 0, len(data)
    for pair in range(len(values) // 2 - 1, -1, -1):
        first, second = np.uint64(2 * pair), np.uint64(2 * pair + 1)
        odd, bits, count = _encode_one(coder, odd, int64(values[second]), tables[second])
        writing = _prepend(data, writing, bits, count)
        even, bits, count = _encode_one(coder, even, int64(values[first]), tables[first])
        writing = _prepend(data, writing, bits, count)
    mask = (1 << size) - 1
    writing = _prepend(data, writing, ((odd & mask) << size | even & mask) << 1 | 1, 2 * size + 1)
    return _prepend(data, writing, 0, -writing[1] & 7)[2]


Reading = tuple[int, int, int]
"""The place of the next bit, and both states."""


@inlined
def _decode_one(
    coder: Tables, data: np.ndarray, place: int, word: int, state: int, table: int
) -> tuple[int, int, int, int, int]:
    """`word` has the bits from `place` on.

    Returns the new place, word and state, the signed value in steps, and the level's parity.
    """
    entry = int64(coder.decoding[np.uint64(table * _MOST_STATES + state)])
    count, used = entry >> 8 & 63, entry >> 16 & 63
    state = (entry & 255) + (word & (1 << count) - 1)
    magnitude, parity = entry >> 24, entry >> _PARITY_SHIFT & 1
    if seldom(entry >= _SLOW):
        level, raw = magnitude & SYMBOLS - 1, _RAW_BITS[np.uint64(table)]
        if seldom(level == coder.escapes[np.uint64(table)]):
            word = bits_at(data, place + count)
            size = word & (1 << ESCAPE_BITS) - 1
            level += (1 << size) + (word >> ESCAPE_BITS & (1 << size) - 1) - 1
            place, count = place + count + ESCAPE_BITS + size, 0
            word = bits_at(data, place)
        level = min(level << raw | word >> count & (1 << raw) - 1, 1 << LEVEL_BITS)
        magnitude, parity = max(2 * level - (table & 1), 0), level & coder.trellis
        count, used = count + raw, count + raw + (level > 0)
    value = -magnitude if word >> count & 1 else magnitude
    return place + used, word >> used, state, value, parity


@inlined
def _decode_four(
    coder: Tables, data: np.ndarray, reading: Reading, tables: int, values: np.ndarray
) -> tuple[Reading, int]:
    """`tables` has a byte for each value, and so do the parities that it returns."""
    (place, even, odd), word = reading, bits_at(data, reading[0])
    # With no escape, a value takes 14 bits at most. LLVM would not unroll a loop here.
    place, word, even, values[0], a = _decode_one(coder, data, place, word, even, tables & 63)
    place, word, odd, values[1], b = _decode_one(coder, data, place, word, odd, tables >> 8 & 63)
    place, word, even, values[2], c = _decode_one(coder, data, place, word, even, tables >> 16 & 63)
    place, word, odd, values[3], d = _decode_one(coder, data, place, word, odd, tables >> 24 & 63)
    return (place, even, odd), a | b << 8 | c << 16 | d << 24


@kernel
def decode(
    coder: Tables, data: np.ndarray, place: int, stop: int, tables: np.ndarray, values: np.ndarray
) -> bool:
    """Read a frame's values from bit `place` on. Returns whether they end just at bit `stop`."""
    while place < stop and not data[place >> 3] >> (place & 7) & 1:
        place += 1
    size, word = coder.state_bits, bits_at(data, place + 1)
    reading = place + 2 * size + 1, word & (1 << size) - 1, word >> size & (1 << size) - 1
    # The trellis is a shift register: a value has the odd quantiser if the level eight before it
    # has another parity than the quantiser sixteen before it. These are the last and next eight.
    earlier = coming = 0
    for start in range(0, len(values), TRELLISES):
        if seldom(reading[0] > stop):
            return False
        eight, middle = lanes.load_word(tables, start) + coming, np.uint64(start + 4)
        reading, low = _decode_four(coder, data, reading, eight, values[np.uint64(start) :])
        reading, high = _decode_four(coder, data, reading, eight >> 32, values[middle:])
        earlier, coming = coming, (low | high << 32) ^ earlier
    return reading[0] == stop and reading[1] == reading[2] == 0
