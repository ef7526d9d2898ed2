"""What a lapped encoder holds while it codes a segment: its settings, registers and buffers."""

from typing import Any, NamedTuple

import numpy as np

from vibzip.model.codecs.lapped.bitstream.layout import BLOCKS, LONGEST_FRAME, MOST_BANDS

MARGIN = 32
"""Elements after an array's end that vector loads and stores may touch."""
MOST_BLOCKS = LONGEST_FRAME // BLOCKS[0]


class Settings(NamedTuple):
    """Levels and ratios are Q8 logarithms."""

    frame: int
    word_bits: int
    trellis: int
    rounding: int
    """Of the plain quantiser, in 128ths of its step."""
    over_floor: int
    """The step over a band's floor, which is a mean magnitude."""
    over_level: int
    """The step over the frame's RMS."""
    over_low_envelope: int
    over_high_envelope: int
    """The step over the RMS of each envelope band."""
    start: int
    """How much finer the steps are at the start of a recording."""
    slope: int
    """The most by which the steps of neighbouring bands differ."""
    contrast: int
    """A frame with more contrast than this gets finer steps, by the excess."""
    drift_bins: int
    prd: int
    """The error's energy over the vibration's, or 0 for the step rule."""
    most_credit: int
    arithmetic_noise: int
    """The energy that the transform's rounding adds to a coefficient, in its own unit."""
    budget: int
    """The bytes that a frame may take, or 0."""
    confidence: int
    """How many half blocks the first history is worth."""
    slowness: int
    """Of the history's adaptation, once it has settled."""


_SCALARS = {
    "The segment": "position bands first limited seen",
    "As the decoder has them": "offset exponent global_step",
    "The rate control": "level allowance credit correction coarser too_fine too_coarse",
    "The frame in hand": "length block_bits unit drop energy unevenness excess step gain error",
}
_FOR_EACH_BAND = {
    "The frame's measures, from `bands`": "widths levels floors energies",
    "The step rule's": "finer old_floors wanted ceiling",
    "Scale factors, and steps as the format has them": "factors changes steps old_steps",
    "The steps as logarithms in the coefficients' unit": "own_steps",
    "The history's level, the gain that is sent, and its whole change": "means gains rescales",
    "Each band's first bin, and its first coefficient in this frame": "edges bounds",
}
STATE = np.dtype(
    [(name, np.int64) for name in Settings._fields]
    + [(name, np.int64) for names in _SCALARS.values() for name in names.split()]
    + [(n, np.int64, MOST_BANDS + 1) for names in _FOR_EACH_BAND.values() for n in names.split()]
    + [("block_gains", np.int64, MOST_BLOCKS)]
)
"""A record, so that a compiled function takes all of it as one pointer."""
State = Any


class Spectra(NamedTuple):
    """A transformed segment. All but `coefficients` have an entry for each frame."""

    coefficients: np.ndarray
    """With the MARGIN."""
    units: np.ndarray
    """What a coefficient's lowest bit is worth, as a Q8 logarithm of counts."""
    offsets: np.ndarray
    exponents: np.ndarray
    """Those that the decoder needs. A linear transform has zeros."""
    contrasts: np.ndarray


def first_state(settings: Settings, finer: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The words of one `State`, as it is at a segment's start. Words are quick to copy."""
    state = np.zeros(1, STATE)
    state.view(np.int64)[: len(settings)] = settings
    state["bands"], state["first"], state["seen"] = len(finer), 1, settings.confidence
    state["finer"][0, : len(finer)], state["edges"][0, : len(edges)] = finer, edges
    return state.view(np.int64)
