"""The orthonormal DCT-IV of 64 to 2,048 points, on radix-2 butterflies.

For N points and M = N/2, let z[n] = x[2n] + i·x[N-1-2n]. Then

    X[2k] - i·X[N-1-2k] = sum of z[n] · exp(-2πi (n + 1/4)(k + 1/4) / M) / √M.

Decimating in time puts all of n·(k + 1/4) into an FFT's own twiddles, and k/4 is one rotation after
it. What remains is a constant, the tilt, by which the first stage multiplies both of its operands.
Every second stage halves, so that the norm never exceeds the input's and nothing can wrap.
"""

import math

import numpy as np

from vibzip.model.jit import lanes
from vibzip.model.jit.lanes import Lanes
from vibzip.model.jit.native import inlined, kernel

FEWEST_BITS, MOST_BITS = 6, 11
NORM_LIMIT = 32_000
FRACTION_BITS = 4
"""Carried below the input's last bit, from the first product to the last."""
TWIDDLE_BITS = 15
QUARTER = 1 << MOST_BITS - 1
"""The steps of angle in a right angle."""
SCRATCH = 1 << MOST_BITS

DROPPED_BITS = TWIDDLE_BITS - FRACTION_BITS
_HALF = 1 << DROPPED_BITS - 1
_HALF_OF_A_WORD = 1 << TWIDDLE_BITS - 1
_FRACTION = (1 << FRACTION_BITS) - 1


def _twiddle(value: float) -> int:
    """Far enough from a tie that no library's cosine can round the other way."""
    scaled = value * (1 << TWIDDLE_BITS)
    assert abs(scaled % 1 - 0.5) > 1e-6
    return min(round(scaled), (1 << TWIDDLE_BITS) - 1)


COSINES = np.array([_twiddle(math.cos(math.pi / 2 * j / QUARTER)) for j in range(QUARTER + 1)])


def tilts(bits: int) -> list[int]:
    """The first stage's factors: cosine and sine for its first operand, then for its second.

    They carry the 1/√2 that halving leaves over when the stages are odd in number.
    """
    gain, tilt = 1 if bits % 2 else math.sqrt(0.5), math.pi / (4 << bits)
    angles = tilt, tilt + math.pi / 4
    return [_twiddle(gain * part(angle)) for angle in angles for part in (math.cos, math.sin)]


def _reversed(values: np.ndarray, bits: int) -> np.ndarray:
    return sum(((values >> bit & 1) << bits - 1 - bit for bit in range(bits)), 0 * values)


def _cos_sin(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For angles under two right angles."""
    beyond = angles - QUARTER
    return -np.sign(beyond) * COSINES[QUARTER - abs(beyond)], COSINES[abs(beyond)]


def _factors(*twiddles: np.ndarray) -> np.ndarray:
    """As `_dot` reads them: each with its part for the fraction, and _LANES at a time."""
    rows = np.reshape(twiddles, (len(twiddles), -1, _LANES)).transpose(1, 0, 2)
    return np.stack([rows, rows >> FRACTION_BITS], axis=-1).astype(np.int16).ravel()


def _turns(cos: np.ndarray, sin: np.ndarray) -> np.ndarray:
    return _factors(cos, sin, -sin)


# Each stage here pairs the two halves of an array and interleaves its results. That makes it one
# long loop, whose twiddles are the same at every size, and leaves the frequencies bit-reversed.
_LANES = 4
_FACTOR, _TURN = 2 * _LANES, 6
"""The words of one twiddle for that many butterflies, and of a turn's three for one."""
_PLACES = _reversed(np.arange(QUARTER), MOST_BITS - 1).astype(np.uint16)
_TILTS = np.array(
    [
        _turns(*np.repeat(np.reshape(tilts(bits), (2, 2)).T, _LANES, axis=1))
        for bits in range(FEWEST_BITS, MOST_BITS + 1)
    ]
)
_STAGES = np.array(
    [
        _turns(*_cos_sin((4 * _reversed(np.arange(QUARTER // 2), n) + 1) * (QUARTER // 2 >> n)))
        for n in range(MOST_BITS - 1)
    ]
)
_ROTATION_COS, _ROTATION_SIN = _cos_sin(_PLACES.astype(int))
_ROTATIONS = _factors(_ROTATION_COS, _ROTATION_SIN, -_ROTATION_COS)


@inlined
def _operand(values: np.ndarray, place: int) -> Lanes:
    """As two 16-bit multipliers take it, one the whole part and one the fraction."""
    value = lanes.load(values, place, _LANES)
    return lanes.pair_up(value >> FRACTION_BITS, value & _FRACTION)


@inlined
def _dot(x: Lanes, y: Lanes, factors: np.ndarray, p: int, q: int, rounding: int) -> Lanes:
    """x and y times the twiddles at the places p and q."""
    first = lanes.dot_pairs(x, lanes.load(factors, p, _FACTOR))
    return first + lanes.dot_pairs(y, lanes.load(factors, q, _FACTOR)) + rounding >> DROPPED_BITS


@inlined
def _turn(
    source: np.ndarray, re: int, im: int, turns: np.ndarray, cos: int, rounding: int
) -> tuple[Lanes, Lanes]:
    """The numbers at the places `re` and `im`, times cos - i·sin."""
    x, y = _operand(source, re), _operand(source, im)
    real = _dot(x, y, turns, cos, cos + _FACTOR, rounding)
    return real, _dot(y, x, turns, cos, cos + 2 * _FACTOR, rounding)


@inlined
def _butterfly(results: np.ndarray, place: int, a: Lanes, product: Lanes, halve: int) -> None:
    """A product that is to be halved comes rounded down, which leaves both results unbiased."""
    lanes.store(
        results, place, lanes.interleave(a + product + halve >> halve, a - product >> halve)
    )


@inlined
def _stage(source: np.ndarray, target: np.ndarray, bits: int, stage: int, halve: int) -> None:
    """Each array holds the real parts, and then the imaginary ones."""
    points, half, rounding = 1 << bits - 1, 1 << bits - 2, 0 if halve else _HALF
    turns = _STAGES[stage] if stage else _TILTS[bits - FEWEST_BITS]
    for j in range(0, half, _LANES):
        if stage:
            a, cos = (
                (lanes.load(source, j, _LANES), lanes.load(source, points + j, _LANES)),
                _TURN * j,
            )
        else:
            a, cos = _turn(source, j, points + j, turns, 0, _HALF), _TURN * _LANES
        product = _turn(source, half + j, points + half + j, turns, cos, rounding)
        _butterfly(target, 2 * j, a[0], product[0], halve)
        _butterfly(target, points + 2 * j, a[1], product[1], halve)


@kernel
def _rotate(source: np.ndarray, target: np.ndarray, points: int) -> None:
    """The last rotation, conjugated and rounded to words."""
    for j in range(0, points, _LANES):
        x, y, cos = _operand(source, j), _operand(source, points + j), _TURN * j
        re = _dot(x, y, _ROTATIONS, cos, cos + _FACTOR, _HALF_OF_A_WORD)
        im = _dot(x, y, _ROTATIONS, cos + _FACTOR, cos + 2 * _FACTOR, _HALF_OF_A_WORD)
        lanes.store(target, j, re >> FRACTION_BITS)
        lanes.store(target, points + j, im >> FRACTION_BITS)


@kernel
def transform(block: np.ndarray, bits: int, scratch: np.ndarray) -> None:
    """Replace the first 2**bits words of `block` by their DCT-IV.

    Their Euclidean norm must be at most NORM_LIMIT. Both arrays are contiguous int32, and `scratch`
    has SCRATCH elements.
    """
    points = 1 << bits - 1
    odd, im = block[1:], scratch[points:]
    for n in range(points):
        scratch[n] = block[2 * n] << FRACTION_BITS
    for n in range(points):
        im[np.uint32(points - 1 - n)] = odd[2 * n] << FRACTION_BITS

    _stage(scratch, block, bits, 0, bits & 1)
    source, target = block, scratch
    for stage in range(1, bits - 1):
        # With a constant for it, the stages that do not halve spend nothing on that.
        if (bits - stage) & 1:
            _stage(source, target, bits, stage, 1)
        else:
            _stage(source, target, bits, stage, 0)
        source, target = target, source
    _rotate(source, scratch, points)

    # Reversing the bits of points - 1 - k gives the mirror of k's place.
    for k in range(points):
        place = np.uint32(_PLACES[k] >> MOST_BITS - bits)
        block[2 * k] = scratch[place]
        odd[2 * k] = im[np.uint32(points - 1 - place)]
