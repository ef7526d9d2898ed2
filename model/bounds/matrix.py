"""The words of the papers' codecs that depend on the model: the product's and the quantiser's."""

import numpy as np

from vibzip.model.bounds.intervals import Bound
from vibzip.model.dsp.fixed import (
    SCALE_BITS,
    SUM_BITS,
    WEIGHT_BITS,
    WORD_BITS,
    WORD_MAX,
    WORD_MIN,
    largest_sum,
)


def product(
    weights: np.ndarray, biases: np.ndarray, shift: int, sum_bits: int = SUM_BITS
) -> list[Bound]:
    """For any samples. Every partial sum, in any order, is within the whole one's bound."""
    total = int(largest_sum(weights, biases))
    return [
        Bound.within("weight", np.abs(weights.astype(int)).max(), WEIGHT_BITS),
        Bound.within("sum", total, sum_bits),
        Bound(
            "shifted sum (saturated)",
            max(-total >> shift, WORD_MIN),
            min(total >> shift, WORD_MAX),
            WORD_BITS,
        ),
    ]


def quantiser(thresholds: np.ndarray, scales: np.ndarray) -> list[Bound]:
    """For any word. The gateware reads neither a threshold's sign nor a scale's."""
    parameters = [
        Bound(name, int(words.min()), int(words.max()), WORD_BITS - 1, signed=False)
        for name, words in (("threshold", thresholds), ("scale", scales))
    ]
    low, high = (end * int(scales.max()) + (1 << SCALE_BITS - 1) for end in (WORD_MIN, WORD_MAX))
    return [
        *parameters,
        Bound("scaled coefficient", low, high, SUM_BITS),
        Bound("level", low >> SCALE_BITS, high >> SCALE_BITS, WORD_BITS),
    ]
