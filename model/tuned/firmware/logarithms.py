"""Logarithms and powers to a percent, from shifts and sums."""

from vibzip.model.jit.native import kernel
from vibzip.model.tuned.frames import OCTAVE, normalise
from vibzip.model.tuned.machine import Machine

LARGEST_POWER = 28 * OCTAVE


@kernel
def bend(fraction: int) -> int:
    """How far 2^f lies under 1 + f. Mirrored, it is how far log2(1 + f) lies over f."""
    rest = OCTAVE - fraction
    return min(min(fraction, rest + (rest >> 2)) + 2 >> 2, 20)


@kernel
def straighten(rough: int) -> int:
    """The logarithm, from the place of a top bit and the eight bits after it. It never falls."""
    return rough + bend(-rough & OCTAVE - 1)


@kernel
def log_energy(node: Machine) -> int:
    """The logarithm of the energy added up since the last call."""
    return straighten(normalise(node))


@kernel
def log(value: int) -> int:
    """Anything under 1 counts as a half."""
    rough = 7 * OCTAVE
    # Four places at a time come first, since a turn of a loop costs more than its shift.
    while value >= 16 * OCTAVE:
        value >>= 4
        rough += 4 * OCTAVE
    while 0 < value < OCTAVE // 4:
        value <<= 3
        rough -= 3 * OCTAVE
    while value >= 2 * OCTAVE:
        value >>= 1
        rough += OCTAVE
    while value < OCTAVE:
        value = max(value + value, 1)
        rough -= OCTAVE
    return straighten(rough + value)


@kernel
def power(logarithm: int) -> int:
    """Held to 2^28, so that a few can be added."""
    if logarithm < 0:
        return 0
    logarithm = min(logarithm, LARGEST_POWER)
    fraction = logarithm & OCTAVE - 1
    return OCTAVE + fraction - bend(fraction) << 20 >> 28 - (logarithm >> 8)


@kernel
def clamp(value: int, limit: int) -> int:
    """To the range from -limit - 1 to limit."""
    return max(min(value, limit), -1 - limit)
