"""Measures a frame's bands. The steps, the contexts' gains and the rate control all start here.

Every result is a Q8 logarithm of counts, or of squared counts.
"""

import numpy as np

from vibzip.model.codecs.lapped.state import State
from vibzip.model.dsp import logarithms
from vibzip.model.dsp.logarithms import OCTAVE, log2
from vibzip.model.jit import lanes
from vibzip.model.jit.native import inlined, int64, kernel

_LANES = 8
PARTS, SMALLEST_PART = 4, _LANES
_LEAKAGE = OCTAVE * np.array([0, 0, 4, 8, 11, 13, 15, 17, 18, 19, 20, 21, 22, 22, 23, 24])
"""How far the Vorbis window's response has fallen, in energy, so many bins from a tone."""
_DRIFT_SHARE = 3 * OCTAVE
"""Drift of under an eighth of the vibration's energy may count as vibration."""
_DEEPEST = 34 * OCTAVE
"""100 dB. Vibration further under the drift is lost in the window's leakage."""


@inlined
def _sums(coefficients: np.ndarray, first: int, stop: int, drop: int) -> tuple[int, int]:
    """Of the magnitudes, and of the squares less their lowest `drop` bits."""
    totals = energies = lanes.products(lanes.load(coefficients, first, _LANES), 0)
    while first + _LANES <= stop:
        values = lanes.load(coefficients, first, _LANES)
        totals = totals + lanes.products(lanes.maximum(values, values * -1), 1)
        energies, first = energies + (lanes.products(values, values) >> drop), first + _LANES
    total, squares = lanes.total(totals), lanes.total(energies)
    for index in range(stop - first & _LANES - 1):
        value = int64(coefficients[np.uint64(first + index)])
        total, squares = total + abs(value), squares + (value * value >> drop)
    return total, squares


@kernel
def measure(state: State, coefficients: np.ndarray, size: int, unit: int) -> None:
    """Take up a frame of `size` coefficients, whose lowest bit is worth `unit`.

    A band's level is its mean magnitude. Its floor is the least mean magnitude among up to four
    parts, which is the noise between its lines.
    """
    state.length, state.unit = size, unit
    state.block_bits = log2(size) - log2(state.edges[state.bands]) >> 8
    state.drop = drop = max(2 * state.word_bits - 64 + state.block_bits, 0)  # sums stay in 63 bits
    whole = logarithms.EMPTY
    for band in range(state.bands):
        start, stop = state.bounds[band], state.edges[band + 1] << state.block_bits
        part = max((stop - start) // PARTS, min(stop - start, SMALLEST_PART))
        total, squares, least, first = 0, 0, 1 << 62, start
        while first < stop:
            magnitudes, energy = _sums(coefficients, first, first + part, drop)
            total, squares, least = total + magnitudes, squares + energy, min(least, magnitudes)
            first += part
        state.bounds[band + 1], state.widths[band] = stop, log2(stop - start)
        state.levels[band] = log2(total + 1) - state.widths[band] + unit
        state.floors[band] = log2(least + 1) - log2(part) + unit
        state.energies[band] = log2(squares + 1) + drop * OCTAVE + 2 * unit
        if total:
            whole = logarithms.add(whole, state.energies[band])
    state.energy = logarithms.log2_of(whole)


@kernel
def _energy(state: State, coefficients: np.ndarray, first: int, stop: int) -> int:
    return (
        log2(_sums(coefficients, first, stop, state.drop)[1]) + state.drop * OCTAVE + 2 * state.unit
    )


@kernel
def vibration(state: State, coefficients: np.ndarray) -> int:
    """The frame's energy above its lowest `drift_bins`, less what the window leaks from those."""
    lowest, bits, band, rest = state.drift_bins, state.block_bits, state.bands, logarithms.EMPTY
    while state.edges[band - 1] >= lowest + len(_LEAKAGE):
        band -= 1
        rest = logarithms.add(rest, state.energies[band])
    # In a single block, the phase of a slow sine can leave one of two neighbouring bins empty.
    drift = _energy(state, coefficients, 0, (lowest + 1 << bits) + (bits == 0))
    top = lowest + len(_LEAKAGE)
    rest = logarithms.add(rest, _energy(state, coefficients, top << bits, state.bounds[band]))
    for bin in range(top - 1, lowest - 1, -1):
        energy = _energy(state, coefficients, bin << bits, bin + 1 << bits)
        if drift - _LEAKAGE[bin - lowest] < max(logarithms.log2_of(rest), energy) - _DRIFT_SHARE:
            rest = logarithms.add(rest, energy)
    return max(logarithms.log2_of(rest), drift - _DEEPEST)
