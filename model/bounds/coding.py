"""The words of the trellis and the range coder, for any coefficients and any table that loads."""

from itertools import product
from typing import NamedTuple

import numpy as np

from vibzip.model.bounds.intervals import Bound
from vibzip.model.dsp.fixed import SUM_BITS, WORD_BITS, WORD_MAX
from vibzip.model.format1 import contexts, layout
from vibzip.model.format1.layout import (
    CONTEXTS,
    COST_BITS,
    FINENESSES,
    MOST_BANDS,
    PROBABILITY_BITS,
    RANGE_BITS,
    STEP_BITS,
    UNITY_GAIN,
)
from vibzip.model.jit.native import plain
from vibzip.model.tuned import trellis
from vibzip.model.tuned.range_coder import FLUSH_BITS, LOW_BITS

_LEAST_BITS_A_BYTE = 7
_CHANGES = 4 + MOST_BANDS
"""Before a frame's levels. Each is at most 32 bits, which take two plain bits apiece."""


class Widths(NamedTuple):
    """Those that only the gateware has."""

    level: int
    metric: int
    produced: int


def _step(exact: int, odd: int, parity: int) -> tuple[int, int]:
    """The level that `trellis.choose` takes, and the error that it notes."""
    level = plain(trellis.candidate)(exact >> STEP_BITS, odd, parity)
    return level, exact - (plain(contexts.magnitude)(level, odd) << STEP_BITS) >> 1


def metric_spread(states: int) -> int:
    """The most by which two candidates for a state's cost can differ.

    Once every state reaches every state, none costs more than that many dearest branches above the
    cheapest. A candidate adds one more.
    """
    step = np.zeros((states, states), int)
    for state, parity in product(range(states), range(2)):
        step[state, plain(layout.successor)(states, state, parity)] = 1
    depth = next(n for n in range(1, states**2) if np.linalg.matrix_power(step, n).all())
    return (depth + 1) * (int(trellis.DISTORTIONS.max()) + (1 << COST_BITS) - 1)


def coding_words(states: int, frame: int, widths: Widths) -> list[Bound]:
    scale = plain(layout.scale)(FINENESSES, UNITY_GAIN)
    exact = WORD_MAX * scale
    branches = list(product(range(2), range(2)))
    level = max(_step(exact, *branch)[0] for branch in branches)
    # Beyond the first few steps the errors repeat, and within a step they rise.
    edges = [
        (steps << STEP_BITS) + part for steps in range(8) for part in (0, (1 << STEP_BITS) - 1)
    ]
    errors = [_step(edge, *branch)[1] for edge in edges for branch in branches]
    # Neither the rungs nor the plain bits fall as the level rises.
    firsts = map(plain(contexts.plain_bits), range(CONTEXTS))
    ladders = [plain(contexts.climb)(level, first)[:2] for first in firsts]
    # A share is at least 2^-11 of the range, so a rung costs at most 11 bits.
    level_bits = max((climbed + 1) * PROBABILITY_BITS + bits + 1 for climbed, bits in ladders)
    frame_bits = frame * level_bits + _CHANGES * 2 * (SUM_BITS + 1) + FLUSH_BITS
    # Sharing never raises low + range. A finished byte leaves `low` its bits under the next
    # byte's, which is finished after 8 doublings, or after 7 if it has a bit more.
    low = max(((1 << LOW_BITS - 1 - left) - 1 + (1 << RANGE_BITS) - 1) << left for left in (7, 8))
    return [
        Bound("scale", plain(layout.scale)(0, UNITY_GAIN), scale, WORD_BITS),
        Bound("scaled coefficient", 0, exact, SUM_BITS),
        Bound("level", 0, level, widths.level, signed=False),
        Bound("error", min(errors), max(errors), WORD_BITS),
        Bound.within("difference of metrics", metric_spread(states), widths.metric),
        Bound(
            "ladder's stride", 1, 1 << max(bits for _, bits in ladders), widths.level, signed=False
        ),
        Bound("range's low end", 0, low, LOW_BITS, signed=False),
        Bound(
            "bytes of a frame",
            0,
            frame_bits // _LEAST_BITS_A_BYTE + 1,
            widths.produced,
            signed=False,
        ),
    ]
