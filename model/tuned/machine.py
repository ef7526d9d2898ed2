"""Everything that a tuned encoder holds: the gateware's memories and registers, as arrays."""

from enum import IntEnum, auto
from typing import Any

import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.dsp import dcst, dct4, products
from vibzip.model.format1.layout import CONTEXTS, TABLE_SIZE
from vibzip.model.format1.wire import LONGEST_SEGMENT
from vibzip.model.stream.packets import MAX_CHANNELS

SLOTS = 3
"""Frames of samples in hand: the one being coded, and one on either side."""
STATE_WORDS = 152
"""Of the work memory, for what the firmware keeps of each channel."""


class Register(IntEnum):
    CHANNELS = 0
    BLOCK_BITS = auto()
    FRAME_BITS = auto()
    OFFERED = auto()
    RECEIVED = auto()
    SOURCE = auto()
    BASELINE = auto()
    SLOPE = auto()
    GAIN = auto()
    POINTER = auto()
    ENERGY = auto()
    LOW = auto()
    SHIFTS_LEFT = auto()
    RANGE = auto()
    HELD = auto()
    CHANNEL = auto()
    MUTED = auto()
    PRODUCED = auto()
    SENT = auto()


SPAN, ERRORS, COEFFICIENTS, SCALES = 0, 1, 2, 3
"""The regions of the work memory. The span takes two, and is spent before there are errors."""
BRANCH_ROWS = 96
SPELT_LEVELS, SPELLING = 32, 16
"""The levels whose decisions are tabulated, and the words of each."""
_LONGEST = 1 << dct4.MOST_BITS
_BYTES_PER_LEVEL = 32
"""More than the longest ladder takes, at the worst odds that a table can hold."""
_DECISIONS_PER_LEVEL = 48


def histories(region: int, block: int) -> int:
    """Their address. They follow a block of scales, and each pair of them is aligned."""
    return -(-(SCALES * region + block) // (2 * block)) * 2 * block


def work_words(region: int, block: int, channels: int) -> int:
    """The regions, each as long as the longest frame; then two histories and a state a channel."""
    return histories(region, block) + channels * (2 * block + STATE_WORDS)


PRIOR = work_words(_LONGEST, _LONGEST, MAX_CHANNELS)
"""Where the model keeps the prior, which has a memory of its own in the gateware."""
Machine = Any
"""A record of MACHINE: the firmware's `node`. It sees `words`, and the rest through operations."""
MACHINE = np.dtype(
    [
        ("words", np.int64, 256),
        ("registers", np.int64, len(Register)),
        ("region", np.int64),
        ("states", np.int64),  # of the trellis
        ("shift", np.int64),  # of `aedcst`'s matrix; 0 for `mdct`
        ("weights", np.int16, products.paired(np.eye(LATENT)).shape),
        ("latent", np.int16, LATENT * (1 + dcst.LANES)),  # a block, then the DCST's memory
        ("window", np.int32, _LONGEST),
        ("table", np.int32, TABLE_SIZE),
        ("branches", np.int16, (CONTEXTS, BRANCH_ROWS, 4)),
        ("spellings", np.int16, CONTEXTS * 2 * SPELT_LEVELS * SPELLING),
        ("decisions", np.int16, _LONGEST * _DECISIONS_PER_LEVEL),
        ("turns", np.int64, 1 << 8),  # see `trellis.tabulate_turns`
        ("path", np.uint8, _LONGEST),
        ("scratch", np.int32, dct4.SCRATCH),
        ("work", np.int32, PRIOR + _LONGEST),
        ("ring", np.int16, SLOTS * _LONGEST * MAX_CHANNELS),
        # These two are mostly left untouched, and so are never given memory.
        ("samples", np.int16, LONGEST_SEGMENT * MAX_CHANNELS),
        ("output", np.uint16, (LONGEST_SEGMENT + 1) * MAX_CHANNELS * _BYTES_PER_LEVEL),
    ],
    align=True,
)
"""One record, so that compiled functions pass a single pointer. `output` has channel and byte."""
