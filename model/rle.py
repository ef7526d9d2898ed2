"""The RLE packer's bytes. Each byte says by itself what it is, so numpy can parse all at once.

    rrvvvvvv   r zeros (0 to 2), then a level whose low six bits are v
    110nnnnn   3·n zeros; with n = 0, a mark that the block that follows saturated
    111hhhhh   five higher bits of the next level (up to two such bytes, highest first)

A level is sign-extended from its highest bit. Every 64th level of a block and its last are always
sent, even as zeros. So no run is long, or enters the next block, which may be another channel's.
"""

import numpy as np

from vibzip.model.errors import InputError

LEVEL_BITS = 6
PREFIX_BITS = 5
RUN_UNIT = 3
RUN = 0b1100_0000
SATURATED = RUN
PREFIX = 0b1110_0000
LONGEST_RUN = 63

_LEVEL_MASK = (1 << LEVEL_BITS) - 1
_FIELD_MASK = (1 << PREFIX_BITS) - 1
_BYTES = np.arange(256)
_ADVANCE = np.select(
    [_BYTES < RUN, _BYTES < PREFIX], [(_BYTES >> LEVEL_BITS) + 1, RUN_UNIT * (_BYTES - RUN)]
)


def _signed(field: np.ndarray, bits: int) -> np.ndarray:
    sign = 1 << bits - 1
    return (field & 2 * sign - 1 ^ sign) - sign


def pack(levels: np.ndarray, saturated: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The bytes for rows of 16-bit levels, and the offset at which each row's bytes end."""
    blocks, size = levels.shape
    sent = levels != 0
    sent[:, -1] = sent[:, LONGEST_RUN :: LONGEST_RUN + 1] = True
    places = np.flatnonzero(sent)
    values = levels.ravel()[places]
    zeros = (np.diff(places, prepend=-1) - 1).astype(np.uint8)
    triples = zeros // RUN_UNIT
    last_of_row = np.searchsorted(places, np.arange(size - 1, blocks * size, size))
    first_of_row = np.concatenate([[0], last_of_row[:-1] + 1])

    # The bytes that go before a level are few, so they are found sparsely and slotted in.
    magnitude = values ^ values >> 15
    marks, runs = first_of_row[saturated], np.flatnonzero(triples)
    wide = np.flatnonzero(magnitude >= 1 << LEVEL_BITS - 1)
    wider = wide[magnitude[wide] >= 1 << LEVEL_BITS + PREFIX_BITS - 1]
    before = np.concatenate([marks, runs, wider, wide])
    extras = np.concatenate(
        [
            np.full(len(marks), SATURATED),
            RUN | triples[runs],
            PREFIX | values[wider] >> LEVEL_BITS + PREFIX_BITS & _FIELD_MASK,
            PREFIX | values[wide] >> LEVEL_BITS & _FIELD_MASK,
        ]
    )
    tokens = zeros - RUN_UNIT * triples << LEVEL_BITS | values.astype(np.uint8) & _LEVEL_MASK
    order = np.argsort(before, kind="stable")
    ends = last_of_row + 1 + np.searchsorted(before[order], last_of_row, side="right")
    return np.insert(tokens, before[order], extras[order]).tobytes(), ends


def unpack(data: bytes, blocks: int, size: int) -> tuple[np.ndarray, int]:
    """Rows of levels from `pack`'s bytes, and how many rows are marked as saturated."""
    tokens = np.frombuffer(data, np.uint8)
    reached = _ADVANCE.take(tokens).cumsum()
    if not len(tokens) or reached[-1] != blocks * size or tokens[-1] >= RUN:
        raise InputError(f"a segment does not hold the {blocks} blocks that it should")
    at = np.flatnonzero(tokens < RUN)
    values = _signed(tokens[at].astype(np.int16), LEVEL_BITS)
    prefixed = np.arange(len(at))
    for distance in (1, 2):
        # Index -1 wraps to the last byte, which is never a prefix.
        prefixed = prefixed[tokens[at[prefixed] - distance] >= PREFIX]
        low_bits = LEVEL_BITS + (distance - 1) * PREFIX_BITS
        high = _signed(tokens[at[prefixed] - distance].astype(np.int16), PREFIX_BITS)
        values[prefixed] = high << low_bits | values[prefixed] & (1 << low_bits) - 1
    levels = np.zeros(blocks * size, np.int16)
    levels[reached[at] - 1] = values
    return levels.reshape(blocks, size), data.count(SATURATED)
