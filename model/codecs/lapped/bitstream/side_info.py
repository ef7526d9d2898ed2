"""A frame's side information: its offset, its steps, and corrections to its contexts.

Bits are packed from the lowest of each byte. Numbers are Exp-Golomb codes, and a list sends only
its entries that are not zero, each after the run of zeros before it.
"""

import numpy as np

from vibzip.model.jit import lanes
from vibzip.model.jit.native import inlined, kernel, leading_zeros

_LONGEST_CODE = 26
"""Zeros that may start a code. A 25-bit change of offset needs as many."""


@kernel
def put(data: np.ndarray, place: int, value: int, count: int) -> int:
    """Write `count` bits at bit `place`, and clear those after. Returns the next place."""
    kept = data[place >> 3] & (1 << (place & 7)) - 1
    lanes.store_word(data, place >> 3, kept | value << (place & 7))
    return place + count


@kernel
def put_unsigned(data: np.ndarray, place: int, value: int) -> int:
    size = 63 - leading_zeros(value + 1)
    return put(data, place, (2 * (value + 1 - (1 << size)) + 1) << size, 2 * size + 1)


@kernel
def put_signed(data: np.ndarray, place: int, value: int) -> int:
    return put_unsigned(data, place, 2 * abs(value) - (value > 0))


@kernel
def put_list(data: np.ndarray, place: int, values: np.ndarray, differences: bool) -> int:
    """With `differences`, each entry is sent as the change from the one before."""
    start, run, before = place, 0, 0
    place = put(data, place, 1, 1)
    for index in range(len(values)):
        change, run = values[index] - before, run + 1
        if change:
            place = put_unsigned(data, place, run - 1)
            place, run = put_unsigned(data, place, 2 * abs(change) - 1 - (change > 0)), 0
        before = values[index] * differences
    if run == len(values):
        return put(data, start, 0, 1)
    return put_unsigned(data, place, run) if run else place


@inlined
def bits_at(data: np.ndarray, place: int) -> int:
    """At least 57 bits, from bit `place` on. The data's end is not checked."""
    return lanes.load_word(data, place >> 3) >> (place & 7)


@kernel
def get(data: np.ndarray, place: int, count: int) -> tuple[int, int]:
    """`count` bits, and the next place. Past the data's last word, the bits are zeros."""
    if place >> 3 > len(data) - 8:
        return 0, place + count
    return bits_at(data, place) & (1 << count) - 1, place + count


@kernel
def get_unsigned(data: np.ndarray, place: int) -> tuple[int, int]:
    word = get(data, place, _LONGEST_CODE + 1)[0]
    if not word:
        return 0, 8 * len(data)  # a place that no frame can hold
    size = 63 - leading_zeros(word & -word)
    rest, place = get(data, place + size + 1, size)
    return (1 << size) + rest - 1, place


@kernel
def get_signed(data: np.ndarray, place: int) -> tuple[int, int]:
    code, place = get_unsigned(data, place)
    return (code + 1 >> 1) * (1 if code & 1 else -1), place


@kernel
def get_list(data: np.ndarray, place: int, values: np.ndarray, differences: bool) -> int:
    present, place = get(data, place, 1)
    values[:], index = 0, 0
    while present and index < len(values):
        run, place = get_unsigned(data, place)
        index += run
        if index < len(values):
            code, place = get_unsigned(data, place)
            values[index] = (code + 2 >> 1) * (-1 if code & 1 else 1)
            index += 1
    if index > len(values):
        return 8 * len(data)  # a place that no frame can hold
    for index in range(1, len(values) * differences):
        values[index] += values[index - 1]
    return place
