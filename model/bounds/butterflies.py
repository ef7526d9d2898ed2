"""The words of tanh, of the DCST and of the DCT-IV. No model can change these networks."""

from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np

from vibzip.model.bounds.intervals import Bound, root, rounded, turning_gain
from vibzip.model.dsp import dcst, dct4, tanh
from vibzip.model.dsp.fixed import SUM_BITS, WORD_BITS, WORD_MAX, WORD_MIN


def after_tanh() -> list[Bound]:
    """tanh of every word, and the DCST of any 64 of its results.

    These have a norm of nearly 2^15, which leaves too little for a bound by norms. So each wire is
    kept as an exact sum of the inputs and of the roundings so far, and every term is bounded.
    """
    largest = int(np.abs(tanh.tanh(np.arange(WORD_MIN, WORD_MAX + 1)).astype(int)).max())
    butterflies, bits = dcst.network(dcst.SIZE).butterflies, dcst.COEFFICIENT_BITS
    # So many fraction bits that no shift drops any.
    one = 2 << bits * len(_layers())
    wires = np.zeros((dcst.SIZE, dcst.SIZE + 2 * len(butterflies)), object)
    np.fill_diagonal(wires, largest * one)
    reach = 0
    for number, (a, b, angle) in enumerate(butterflies):
        cos, sin = dcst.cos_sin(angle, dcst.SIZE)
        wires[a], wires[b] = (
            cos * wires[a] + sin * wires[b] >> bits,
            sin * wires[a] - cos * wires[b] >> bits,
        )
        reach = max(reach, *np.abs(wires[[a, b]]).sum(axis=1))
        wires[a, dcst.SIZE + 2 * number] = wires[b, dcst.SIZE + 2 * number + 1] = one >> 1
    tanh_word = Bound.within("tanh", largest, tanh.FRACTION_BITS + 1)
    return [tanh_word, *_dcst_words(Fraction(reach, one) + Fraction(1, 2))]


def dcst_by_norm(norm: Fraction) -> list[Bound]:
    """The DCST of any block of that norm, which each layer can only stretch a little and round."""
    for butterflies in _layers():
        norm = rounded(norm * _dcst_gain(), 2 * butterflies)
    return _dcst_words(norm)


def _dcst_words(reach: Fraction) -> list[Bound]:
    """`reach` allows half a unit for the last rounding, which the sum holds as its addend.

    The sum's first product is under a word times 1.
    """
    total = max(reach, Fraction(WORD_MAX + 1)) * (1 << dcst.COEFFICIENT_BITS)
    return [
        Bound.within("DCST sum", total, SUM_BITS),
        Bound.within("DCST result", reach, WORD_BITS),
    ]


@cache
def _layers() -> list[int]:
    """How many butterflies there are at each depth. Those of one depth share no wire."""
    depths, counts = [0] * dcst.SIZE, Counter[int]()
    for a, b, _ in dcst.network(dcst.SIZE).butterflies:
        depths[a] = depths[b] = max(depths[a], depths[b]) + 1
        counts[depths[a]] += 1
    return [counts[depth] for depth in sorted(counts)]


@cache
def _dcst_gain() -> Fraction:
    angles = {butterfly.angle for butterfly in dcst.network(dcst.SIZE).butterflies}
    pairs = (dcst.cos_sin(angle, dcst.SIZE) for angle in angles)
    return max(turning_gain(pairs, dcst.COEFFICIENT_BITS), Fraction(1))


def dct4_by_norm(norm: Fraction, bits: int) -> list[Bound]:
    """The DCT-IV of any 2^`bits` words of that norm. Its values count sixteenths."""
    words, tilts, unit = 1 << bits, dct4.tilts(bits), 1 << dct4.FRACTION_BITS
    # An operand that is not turned has a gain of 1.
    twiddle = max(
        turning_gain(zip(dct4.COSINES, dct4.COSINES[::-1], strict=True), dct4.TWIDDLE_BITS),
        Fraction(1),
    )
    tilt = turning_gain((tilts[:2], tilts[2:]), dct4.TWIDDLE_BITS)
    # A product is rounded down at worst, and its two fractions met factors cut to their top bits.
    cut = Fraction(2 * (unit - 1), 1 << dct4.DROPPED_BITS)
    value = operand = norm * unit
    for stage in range(bits - 1):
        turned = rounded(value * (twiddle if stage else tilt), words, 1 + cut)
        operand = max(operand, turned)
        halves = (bits - stage) & 1
        value = rounded(turned * root(2) / 2, words) if halves else turned * root(2)
        operand = max(operand, value)
    result = value * twiddle + cut
    # The multipliers take a value's whole part, which is up to a unit further from zero.
    total = (operand * twiddle / unit + 3) * (1 << dct4.TWIDDLE_BITS)
    return [
        Bound.within("DCT-IV sum", total, SUM_BITS),
        Bound.within(
            "DCT-IV value", max(operand, result + unit // 2), WORD_BITS + dct4.FRACTION_BITS
        ),
        Bound.within("DCT-IV result", result / unit + Fraction(1, 2), WORD_BITS),
    ]
