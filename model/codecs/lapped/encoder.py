"""The integer model of a lapped encoder: one segment's counts to its bytes.

A segment depends on nothing but its configuration, its own samples, and half a block of those on
either side. So segments can be coded in any order, and on any number of cores.
"""

import numpy as np

from vibzip.model.codecs.lapped import frames
from vibzip.model.codecs.lapped.analysis import analyse
from vibzip.model.codecs.lapped.bitstream import layout, tans
from vibzip.model.codecs.lapped.config import Config
from vibzip.model.codecs.lapped.state import STATE, Spectra
from vibzip.model.dsp import mdct
from vibzip.model.stream.statistics import Statistics


def encode(
    config: Config,
    counts: np.ndarray,
    own: range,
    sample_bytes: int,
    overlaps: tuple[int, int] | None = None,
    position: int = 0,
) -> bytes:
    """Code the samples `own` of int32 `counts`.

    `counts` reaches half a block beyond them on both sides, as far as the recording does without a
    gap. Where it stops at their edge, the window is closed. Beside a segment with a shorter block,
    give the `overlaps` at the start and at the end. `position` counts the samples before it, back
    to the recording's start or a gap.
    """
    block, half, length = config.block, config.block // 2, len(own)
    if overlaps is None:
        overlaps = block * (own.start > 0), block * (own.stop < len(counts))
    # The last frame is the smallest power of two that holds the rest, mirrored to fill it.
    rest = (length - 1) % config.frame + 1
    padded = length - rest + max(1 << (rest - 1).bit_length(), block)
    assert padded == length or not overlaps[1], "an open edge must lie between two frames"
    first, stop = own.start - half, own.start + padded + half
    span = counts[max(first, 0) : stop]
    if missing := stop - first - len(span):
        span = np.pad(span, (max(-first, 0), missing - max(-first, 0)), "symmetric")
    spectra = _transform(config, span, overlaps)

    ending, probe, unit = len(counts) - own.start, np.zeros(0, np.int32), 0
    size = min(config.frame, padded)
    # The fades leave little of so short a recording, and its PRD would come out far too low.
    too_short = config.prd and not overlaps[0] and ending < 2 * block
    if (not overlaps[0] or ending < size + half) and not too_short:
        faded = _faded(
            span[: size + block], spectra.offsets[0], max(-first, 0), half + ending, half
        )
        probe, units = _transform(config, faded, (block, block))[:2]
        unit = int(units[0])

    trellis, history = config.datapath.trellis, config.model.first_history(block, config.prior)
    coder, closes = tans.tables(trellis), not overlaps[1]
    state = np.frombuffer(config.state.copy(), STATE)
    state["position"] = position
    data, log_error, limited = frames.encode(
        state, config.prices, coder, history.copy(), spectra, probe, unit, length, ending, closes
    )
    header = layout.Header(sample_bytes, trellis, config.prior, config.quality, block, overlaps[0])
    statistics = Statistics.of(counts[own.start : own.stop], sample_bytes)._replace(limited=limited)
    return b"".join(
        [header.to_bytes(), data.data, layout.trailer(overlaps[1], statistics, log_error)]
    )


def _transform(config: Config, span: np.ndarray, overlaps: tuple[int, int]) -> Spectra:
    word_bits, twiddle_bits = config.datapath[:2]
    sizes, bits = (config.block, config.frame), (word_bits, twiddle_bits)
    folded = analyse(span, sizes, overlaps, bits, config.tolerances)
    return config.model.forward(folded, config.block, config.frame, twiddle_bits)


def _faded(span: np.ndarray, offset: int, start: int, stop: int, taper: int) -> np.ndarray:
    """Fade in from sample `start`, and out towards sample `stop`, where they lie in the span."""
    bits, faded = 15, span.astype(np.int64) - offset
    ramp = mdct.window(taper, bits)
    for edge, view in (start, faded), (len(span) - stop, faded[::-1]):
        if edge > 0:
            view[:edge] = 0
            view[edge : edge + taper] *= ramp[: len(span) - edge]
            view[edge : edge + taper] >>= bits
    return (faded + offset).astype(np.int32)
