"""The step rule of the default quality: each band's step, from the frame's own band levels.

A band's step is the finest of three limits. Its noise floor protects weak lines and new faults, the
level of its envelope band protects envelope spectra, and the overall level protects RMS, kurtosis
and crest factor. All are Q8 logarithms of counts.
"""

from vibzip.model.codecs.lapped.bitstream.layout import COARSE, EQUAL_BANDS, LEVEL_BITS, STEP_OCTAVE
from vibzip.model.codecs.lapped.state import State
from vibzip.model.dsp import logarithms
from vibzip.model.dsp.logarithms import OCTAVE, from_db, log2
from vibzip.model.jit.native import inlined, kernel

STEP = OCTAVE // STEP_OCTAVE
"""One unit of a transmitted step, as a Q8 logarithm."""
_FACTOR = COARSE * STEP
_LOW_ENVELOPE, _HIGH_ENVELOPE, _ENVELOPE_END = 3, 13, 26
"""The equal bands nearest to 0.05, 0.2 and 0.4 of the sample rate."""
_FLOOR_LAG = from_db(2.5)
"""The averaged floor may lie this far above the frame's own, and no further after a fall."""
_HYSTERESIS = from_db(2.3)
"""A scale factor stays until it is this far off, which saves most of their bits."""


@inlined
def finest(state: State, band: int) -> int:
    """A finer step would resolve only rounding, or give levels too large for the format."""
    return max(state.unit, (state.energies[band] >> 1) - (LEVEL_BITS - 1) * OCTAVE)


@kernel
def _limit_envelope(state: State, first: int, stop: int, over_rms: int) -> None:
    total, octaves = logarithms.EMPTY, state.bands - EQUAL_BANDS
    for band in range(octaves + first, octaves + stop):
        total = logarithms.add(total, state.energies[band])
    rms = logarithms.log2_of(total) - state.widths[octaves + first] - log2(stop - first) >> 1
    for band in range(octaves + first, octaves + stop):
        state.wanted[band] = min(state.wanted[band], rms + over_rms)


@kernel
def apply(state: State, vibration: int, alone: bool, at_edge: bool) -> None:
    """Set the `wanted` steps, for a frame whose energy without drift is `vibration`.

    Unless it is `alone`, its floors are averaged with those of the frame before. An edge of the
    recording leaks into every band and raises its floor, so there no step is coarser than before.
    """
    wanted, count = state.wanted, state.bands
    overall = (vibration - log2(state.length) >> 1) + state.over_level - state.unevenness
    for band in range(count):
        own = state.floors[band]
        floor = own if alone else min(own + state.old_floors[band] >> 1, own + _FLOOR_LAG)
        state.old_floors[band], wanted[band] = own, min(floor + state.over_floor, overall)
    _limit_envelope(state, _LOW_ENVELOPE, _HIGH_ENVELOPE, state.over_low_envelope)
    _limit_envelope(state, _HIGH_ENVELOPE, _ENVELOPE_END, state.over_high_envelope)
    for band in range(1, count):
        wanted[band] = min(wanted[band], wanted[band - 1] + state.slope)
    for band in range(count - 2, -1, -1):
        # The octave bands have too few bins to show a floor beside a line.
        slope = state.slope * (band >= count - EQUAL_BANDS)
        wanted[band] = min(wanted[band], wanted[band + 1] + slope)
    for band in range(count):
        # An impact raises every measure, while its noise spreads over the quiet parts too.
        step = wanted[band] - state.excess - state.finer[band]
        if at_edge:
            step = min(step, state.ceiling[band])
        wanted[band] = state.ceiling[band] = step


@kernel
def split(state: State) -> None:
    """Express the wanted steps as the format does: a global step, and changes of scale factors.

    A segment's first are sent as differences between bands, so each tends to keep the one before.
    """
    total = 0
    for band in range(state.bands - EQUAL_BANDS, state.bands):
        total += state.wanted[band] - state.factors[band] * _FACTOR
    state.step = (total // EQUAL_BANDS + STEP // 2) // STEP
    for band in range(state.bands):
        factor = state.changes[band - 1] if state.first and band else state.factors[band]
        wanted = state.wanted[band] - state.step * STEP
        if abs(wanted - factor * _FACTOR) > _HYSTERESIS:
            factor = (wanted + _FACTOR // 2) // _FACTOR
        least = -((state.step * STEP - finest(state, band)) // _FACTOR)
        state.changes[band] = max(factor, least) - state.factors[band]
