"""Codes a segment's coefficients, frame by frame: steps, contexts, quantiser and entropy coder."""

from typing import NamedTuple

import numpy as np

from vibzip.model.codecs.lapped import bands, gains, quantiser, rate_control, steps
from vibzip.model.codecs.lapped.bitstream import contexts, layout, side_info, tans
from vibzip.model.codecs.lapped.bitstream.layout import COARSE, FRAME_LENGTH_BYTES
from vibzip.model.codecs.lapped.state import MARGIN, Spectra, State
from vibzip.model.codecs.lapped.steps import STEP
from vibzip.model.dsp import logarithms
from vibzip.model.dsp.logarithms import NOTHING, log2
from vibzip.model.jit.native import entry, kernel

_SIDE_INFO_BYTES = 1024
_SNAPSHOT = 3072
"""The samples at the start of a recording that may get finer steps."""
_CAPPED_TRIES = 12
"""A frame that still does not fit is sent without its levels."""


class _Buffers(NamedTuple):
    history: np.ndarray
    scaled: np.ndarray
    magnitudes: np.ndarray
    decisions: np.ndarray
    values: np.ndarray
    tables: np.ndarray
    coded: np.ndarray
    """The entropy coder fills it from its end."""


@kernel
def _set_steps(state: State) -> bool:
    """Returns whether the format can hold the levels that they give."""
    sound, common = True, min(state.step + state.coarser, rate_control.COARSEST)
    for band in range(state.bands):
        state.steps[band] = common + COARSE * (state.factors[band] + state.changes[band])
        state.own_steps[band] = state.steps[band] * STEP - state.unit
        sound &= state.steps[band] * STEP >= steps.finest(state, band)
    return sound


@kernel
def _quantise(
    state: State, work: _Buffers, coefficients: np.ndarray, prices: np.ndarray, shaped: bool
) -> None:
    size, count = state.length, state.bands
    bounds, own_steps = state.bounds[: count + 1], state.own_steps[:count]
    values, block_gains = work.values[:size], state.block_gains[: 1 << state.block_bits]
    quantiser.scale(coefficients, bounds, own_steps, work.magnitudes)
    gains.for_bands(state, shaped)
    block_gains[:] = 0
    if state.block_bits and shaped:
        gains.for_blocks(work.magnitudes[:size], block_gains)
    for band in range(count):
        own = state.gain + state.gains[band]
        state.rescales[band] = COARSE * own + gains.step_change(state, band)
    contexts.rescale(work.history, work.scaled, state.edges[: count + 1], state.rescales)
    contexts.choose(work.scaled, block_gains, work.tables[:size])
    if state.trellis:
        quantiser.search(work.magnitudes, coefficients, prices, work.tables, work.decisions, values)
    else:
        quantiser.round_plainly(work.magnitudes, coefficients, state.rounding, values)
    error = logarithms.add(logarithms.EMPTY, state.arithmetic_noise + log2(size))
    error = logarithms.add(error, quantiser.error(work.magnitudes, values, bounds, own_steps))
    state.error = logarithms.log2_of(error) + 2 * state.unit


@kernel
def _write_side_info(state: State, data: np.ndarray, flags: int, offset: int, exponent: int) -> int:
    """Returns the bytes taken, with room for the frame's length."""
    place = side_info.put(data, 8 * FRAME_LENGTH_BYTES, state.block_bits | flags, layout.FLAG_BITS)
    place = side_info.put_signed(data, place, offset - state.offset)
    if flags & layout.CODED:
        common = state.steps[0] - COARSE * (state.factors[0] + state.changes[0])
        place = side_info.put_signed(data, place, exponent - state.exponent)
        place = side_info.put_signed(data, place, common - state.global_step)
        place = side_info.put_list(data, place, state.changes[: state.bands], state.first)
        place = side_info.put_signed(data, place, state.gain)
        place = side_info.put_list(data, place, state.gains[: state.bands], state.first)
        if state.block_bits:
            place = side_info.put_list(
                data, place, state.block_gains[: 1 << state.block_bits], True
            )
        place = side_info.put(data, place, _slowness(state), layout.SLOWNESS_BITS)
    return place + 7 >> 3


@kernel
def _slowness(state: State) -> int:
    """A running mean of all blocks so far, until it has settled."""
    halves = 2 << state.block_bits
    return int(min(log2(state.seen + halves) - log2(halves) + 32 >> 6, state.slowness))


@kernel
def _commit(state: State, work: _Buffers, exponent: int) -> None:
    values = work.values[: state.length]
    contexts.update(work.history, work.scaled, values, state.block_bits, _slowness(state))
    for band in range(state.bands):
        state.factors[band] += state.changes[band]
        state.old_steps[band] = state.steps[band]
    state.global_step, state.exponent = state.steps[0] - COARSE * state.factors[0], exponent
    state.first, state.seen = False, state.seen + (2 << state.block_bits)
    if state.prd:
        rate_control.spend(state)


@kernel
def _all_zero(values: np.ndarray) -> bool:
    bits = 0
    for index in range(len(values)):
        bits |= values[index]
    return bits == 0


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@entry
def encode(
    states: np.ndarray,
    prices: np.ndarray,
    coder: tans.Tables,
    history: np.ndarray,
    spectra: Spectra,
    probe: np.ndarray,
    probe_unit: int,
    length: int,
    ending: int,
    closes: bool,
) -> tuple[np.ndarray, int, bool]:
    """The frames' bytes, the logarithm of the error's energy, and whether the cap was felt.

    The segment has `length` samples, and the recording ends or has a gap at its sample `ending`.
    If there is a `probe`, it stands for the frame before the first: see `steps.apply`.
    """
    state, frame, frames = states[0], states[0].frame, len(spectra.units)
    total, half = len(spectra.coefficients) - MARGIN, state.edges[state.bands] // 2
    words = np.empty((4, max(frame, len(history)) + MARGIN), np.int32)
    tables, tail = np.empty(frame, np.uint8), np.empty(tans.VALUE_BYTES * frame + MARGIN, np.uint8)
    work = _Buffers(history, words[0], words[1], words[2], words[3], tables, tail)
    data = np.empty(tans.VALUE_BYTES * total + _SIDE_INFO_BYTES * frames, np.uint8)
    end, errors, alone = 0, logarithms.EMPTY, True
    for number in range(-1 if len(probe) else 0, frames):
        start, last = max(number, 0) * frame, number == frames - 1
        coefficients = probe if number < 0 else spectra.coefficients[start:]
        unit = probe_unit if number < 0 else spectra.units[number]
        bands.measure(state, coefficients, min(frame, total - start), unit)
        contrast = spectra.contrasts[max(number, 0)]
        state.excess = max(contrast - state.contrast, 0)
        state.unevenness = contrast - state.excess >> 1
        state.excess += state.start * (state.position + start < _SNAPSHOT)
        coded, aim = state.energy > NOTHING, 0
        if coded:
            at_edge = not alone and (number == 0 or start + state.length + half > ending)
            vibration = bands.vibration(state, coefficients)
            if state.prd:
                aim = rate_control.earn(state, vibration, last, at_edge)
            else:
                steps.apply(state, vibration, alone, at_edge)
                steps.split(state)
            alone = False
        if number < 0:
            continue

        flags, rest = layout.CLOSES * (closes and last), data[end:]
        offset, exponent = spectra.offsets[number], spectra.exponents[number]
        searches, tries, used, levels = 0, 0, 0, tail[:0]
        coarsest, values, shaped = rate_control.COARSEST, work.values[: state.length], True
        gains.measure_history(state, history)
        while coded:
            if state.prd:
                rate_control.choose_step(state, aim, coarsest)
            coded = tries < _CAPPED_TRIES and _set_steps(state)
            if not coded:
                break
            _quantise(state, work, coefficients, prices, shaped)
            if state.prd and not state.coarser:
                searches, thorough = searches + 1, state.first or last
                again, coarsest = rate_control.review(state, aim, coarsest, searches, thorough)
                if again:
                    continue
            used = _write_side_info(state, rest, flags | layout.CODED, offset, exponent)
            levels = tail[tans.encode(coder, values, tables, tail) :]
            if shaped and 0 < state.budget < min(2 * used, used + len(levels)):
                # Under a very tight cap, the levels need the bytes more.
                state.changes[:], shaped, state.limited = 0, False, True
                continue
            silent = state.coarser and _all_zero(values)
            if rate_control.fits_budget(state, 1 if silent else used + len(levels), tries):
                coded = not silent
                break
            tries += 1
        if coded:
            _copy(levels, rest[used:])
            _commit(state, work, exponent)
            used += len(levels)
        else:
            used, state.error = _write_side_info(state, rest, flags, offset, exponent), state.energy
        size, state.offset, end = used - FRAME_LENGTH_BYTES, offset, end + used
        rest[0], rest[1] = size & 255, size >> 8
        # The padding's share of the error is never seen.
        seen = log2(min(length - start, state.length)) - log2(state.length)
        errors = logarithms.add(errors, state.error + seen)
    return data[:end], logarithms.log2_of(errors), state.limited != 0
