"""From probabilities to the table that the range coder and the trellis read."""

import numpy as np

from vibzip.model.format1.layout import (
    CONTEXTS,
    COST_BITS,
    COST_FRACTION_BITS,
    FIRST_WIDE_CONTEXT,
    PROBABILITY_BITS,
    RUNGS,
)

SHAPE = CONTEXTS, 2, RUNGS
ONE = 1 << PROBABILITY_BITS
PRICE_FOR_PRD = 0.27
"""Of a bit, in steps² of error. This takes the fewest bits for a given error."""
PRICE_FOR_DIAGNOSIS = 0.1
"""Saving bits shrinks the levels. At this price that takes off about the power that error adds."""


def table(odds: np.ndarray, price: float) -> np.ndarray:
    """`odds`, in whole parts of ONE, are those of climbing each rung of the ladder."""
    climb = odds.reshape(SHAPE) / ONE
    reach = np.cumsum(-np.log2(climb), axis=2) + np.log2(climb)
    bits = reach - np.log2(1 - climb) + (np.arange(RUNGS) > 0)
    # Where levels are large, the two beside a coefficient cost about the same.
    bits[FIRST_WIDE_CONTEXT + 2 :] = 0
    bits -= bits.min(axis=(1, 2), keepdims=True)
    costs = np.rint(bits * price * (1 << COST_FRACTION_BITS)).clip(max=(1 << COST_BITS) - 1)
    return (odds.ravel() + ONE * costs.ravel()).astype(np.uint16)
