"""The words of the tuned codecs that depend on the model: its matrix's, tables' and priors'."""

from fractions import Fraction

import numpy as np

from vibzip.model.bounds.butterflies import dcst_by_norm
from vibzip.model.bounds.intervals import Bound, root, rounded
from vibzip.model.dsp.dct4 import NORM_LIMIT
from vibzip.model.dsp.fixed import SUM_BITS, WORD_BITS
from vibzip.model.format1.layout import (
    FIRST_NEIGHBOURS,
    MAGNITUDE_BITS,
    MEAN_BITS,
    MEAN_FRACTION_BITS,
    PROBABILITY_BITS,
    RANGE_BITS,
)


def squared_gains(weights: np.ndarray, shift: int) -> tuple[Fraction, Fraction]:
    """Bounds on how much the matrix shrinks and stretches a vector's energy.

    Those are the extreme eigenvalues of WᵀW. Less their mean, the largest row sum of magnitudes
    bounds them (Gershgorin), and that of the square is far closer. It all fits 64 bits for weights
    of up to 11.
    """
    wide = weights.astype(np.int64)
    gram = wide.T @ wide
    mean = int(np.trace(gram)) // len(gram)
    rest = gram - mean * np.eye(len(gram), dtype=np.int64)
    spread = root(max(map(sum, np.abs(rest @ rest).tolist())))
    return (mean - spread) / (1 << 2 * shift), (mean + spread) / (1 << 2 * shift)


def folded(weights: np.ndarray, shift: int, squared_gain: Fraction) -> list[Bound]:
    """The tuned `aedcst`, for any block of norm NORM_LIMIT. Here nothing saturates.

    No part of a row is longer than the row, so its partial sums are bounded too. The sag only ever
    moves a word toward zero.
    """
    longest_row = root(int(np.square(weights.astype(np.int64)).sum(axis=1).max()))
    total = longest_row * NORM_LIMIT + (1 << shift - 1)
    return [
        Bound.within("sum", total, SUM_BITS),
        Bound.within("shifted sum", total / (1 << shift), WORD_BITS),
        *dcst_by_norm(rounded(root(squared_gain) * NORM_LIMIT, len(weights))),
    ]


def odds(tables: np.ndarray) -> list[Bound]:
    """Both parts of a range must be left some of it. A range is 2^15 or more when it is shared."""
    probabilities = tables % (1 << PROBABILITY_BITS)
    least, most = int(probabilities.min()), int(probabilities.max())
    narrowest, widest, drop = 1 << RANGE_BITS - 1, (1 << RANGE_BITS) - 1, PROBABILITY_BITS - 1
    upper = (narrowest >> 1) * least >> drop, (widest >> 1) * most >> drop
    lower = narrowest - ((narrowest >> 1) * most >> drop), widest - ((widest >> 1) * least >> drop)
    ends = min(upper[0], lower[0]), max(upper[1], lower[1])
    return [Bound("share of the range", *ends, RANGE_BITS, signed=False, nonzero=True)]


def means(priors: np.ndarray) -> list[Bound]:
    """A running mean, or a blend of two, stays between where it was and where it is going."""
    goal = (1 << MAGNITUDE_BITS) - 1 << MEAN_FRACTION_BITS
    highest = max(int(priors.max()), FIRST_NEIGHBOURS, goal)
    return [Bound("mean magnitude", 0, highest, MEAN_BITS, signed=False)]
