"""From any samples to folded blocks whose norm is at most `dct4.NORM_LIMIT`."""

from bisect import bisect_right
from fractions import Fraction

from vibzip.model.bounds.intervals import Bound, root, rounded, turning_gain
from vibzip.model.dsp.fixed import WORD_BITS, WORD_MAX, WORD_MIN
from vibzip.model.format1 import layout
from vibzip.model.format1.layout import BASELINE_BITS, GAINS, SHORTEST_BITS, UNITY_GAIN, WINDOW_BITS
from vibzip.model.jit.native import plain
from vibzip.model.tuned.firmware import levelling, logarithms
from vibzip.model.tuned.frames import ENERGY_BITS, OCTAVE

_WIDEST_RESIDUE = 2 * WORD_MAX + 1
"""A baseline runs between knots, which are clamped to a word."""


def _logarithm(energy: int) -> int:
    """`logarithms.log_energy`. It never falls as the energy rises."""
    place = max(energy, 1).bit_length() - 1
    return plain(logarithms.straighten)(place * OCTAVE + (energy << 8 >> place & OCTAVE - 1))


def _most_energy(logarithm: int) -> int:
    """The most whose logarithm is no more than this."""
    return bisect_right(range(1 << ENERGY_BITS), logarithm, key=_logarithm) - 1


def span_norm(samples: int) -> Fraction:
    """A bound on the norm of a span of so many samples, at whichever gain `level_span` picks.

    That goes by the energy of the residues once halved, or of small ones as they are.
    """
    norms = []
    for gain in range(GAINS):
        factor = Fraction(2) ** (gain - UNITY_GAIN)
        most = levelling.NORM - 2 * OCTAVE * (gain - UNITY_GAIN)
        small = factor * _small_norm(samples, most)
        norms.append(rounded(small, samples, Fraction(gain < UNITY_GAIN)))
        if most >= levelling.SMALL:
            halved = root(_most_energy(most - 2 * OCTAVE))
            # From unity up, the bit that halving dropped comes back. Below a half, more go.
            lost = factor if gain >= UNITY_GAIN else Fraction(gain < UNITY_GAIN - 1)
            norms.append(rounded(2 * factor * halved, samples, lost))
    return max(norms)


def _small_norm(samples: int, most: int) -> Fraction:
    """Of residues that are measured as they are, and have no more than that logarithm."""
    halved = root(_most_energy(levelling.SMALL - 1 - 2 * OCTAVE))
    return min(rounded(2 * halved, samples, Fraction(1)), root(_most_energy(most)))


def folded_norm(block: int, frame: int, window_points: int) -> Fraction:
    """Each of a block's words is one result of a rotation of its own pair of the span's."""
    window = layout.block_window(block, window_points)
    gain = turning_gain(zip(window, window[::-1], strict=True), WINDOW_BITS)
    return rounded(span_norm(frame + block) * max(gain, Fraction(1)), block)


def levelling_words(block: int, frame: int, window_points: int) -> list[Bound]:
    """For frames of up to that length."""
    samples, norm = frame + block, folded_norm(block, frame, window_points)
    baseline_bits = WORD_BITS + BASELINE_BITS
    energy = samples * WORD_MIN**2
    gain = UNITY_GAIN + (levelling.NORM - _logarithm(energy) - 2 * OCTAVE) // (2 * OCTAVE)
    slope = _WIDEST_RESIDUE << BASELINE_BITS - SHORTEST_BITS
    return [
        Bound("baseline", WORD_MIN << BASELINE_BITS, WORD_MAX << BASELINE_BITS, baseline_bits),
        Bound.within("slope", slope, baseline_bits + 1 - SHORTEST_BITS),
        Bound.within("residue", _WIDEST_RESIDUE, WORD_BITS + 1),
        Bound("halved residue", -_WIDEST_RESIDUE >> 1, _WIDEST_RESIDUE >> 1, WORD_BITS),
        Bound(
            "sum of a scan", WORD_MIN * frame, WORD_MAX * frame, WORD_BITS + frame.bit_length() - 1
        ),
        Bound("energy", 0, energy, ENERGY_BITS, signed=False),
        Bound("gain", gain, GAINS - 1, (GAINS - 1).bit_length(), signed=False),
        Bound.within("levelled sample", span_norm(samples), WORD_BITS),
        Bound.within("fold's sum", norm * (1 << WINDOW_BITS), WORD_BITS + WINDOW_BITS),
        Bound.within("folded sample", norm, WORD_BITS),
    ]
