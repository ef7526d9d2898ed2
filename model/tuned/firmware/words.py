"""The controller's memory. Energies and levels are logarithms, 256 to a factor of two."""

from enum import IntEnum, auto
from typing import Any

from vibzip.model.format1.layout import MOST_BANDS
from vibzip.model.tuned.machine import STATE_WORDS


def _after(first: Any, count: int) -> int:
    """The word that follows an array."""
    return int(first + count)


class Word(IntEnum):
    # The settings, which the host may load between segments. `Setup.settings` gives their values.
    BLOCK_BITS = 0
    FRAME_BITS = auto()
    BLOCK = auto()
    FRAME = auto()
    SPREAD = auto()
    """Blocks a frame, as a power of two. These three spare the controller its slow shifts."""
    NARROWEST = auto()
    WIDEST = auto()
    """Of the bands. A set PRD has one step for all bins, and so one band."""
    BANDS = auto()
    """Those that have a step of their own."""
    FEWEST = auto()
    """The bins of a part of a band, from which its floor is judged."""
    HEADER = auto()
    HABITS = auto()
    PRD = auto()
    """The error's energy over the signal's, or 0 to keep the diagnosis."""
    BUDGET = auto()
    """Bytes a frame, or 0 for no cap."""
    MEMORY = auto()
    """About a quarter of a second in frames, as a power of two."""
    ARITHMETIC_NOISE = auto()
    LOW_BINS = auto()
    """Those that drift can reach."""
    PIECE_BITS = auto()
    """Of 25 to 50 ms, or of the whole frame if the low bins are all drift."""
    TEN_HERTZ = auto()
    KILOHERTZ_BIN = auto()
    FINENESS = auto()
    """Added to that of every band at the default quality."""
    CAUTION = auto()
    """Short blocks blur a spectrum, and so overrate its floor."""

    REGION_BITS = auto()
    """Of the longest frame."""
    HISTORIES = auto()
    """Their place in the work memory. The bitstream fixes both."""

    # The segment in hand.
    CHANNELS = auto()
    CHANNEL = auto()
    FRAMES = auto()
    """Those before this one."""
    REMAINING = auto()
    """Samples from this frame's start."""
    EDGES = auto()
    """Which of the frame's ends overlap a neighbour."""
    AIMED = auto()
    UNSCANNED = auto()
    STARTED = auto()
    """Whether the channels' states are valid."""
    CREDIT = auto()
    SLOT = auto()
    """The addresses of the frames before, in hand and after."""

    # The frame in hand.
    GAIN = _after(SLOT, 3)
    ENERGY = auto()
    VIBRATION = auto()
    """The energy above 10 Hz, as a level: for one sample, in counts."""
    DRIFT = auto()
    """The energy of what the baseline left of it; from `follow_level` on, over the vibration's."""
    RESTARTED = auto()
    BAND = auto()
    FIRST = auto()
    BINS = auto()
    """The band in hand: its number, its first bin and its width, which is 0 between loops."""
    WANTED = auto()
    """Each band's fineness, in pairs."""
    SCALE = _after(WANTED, MOST_BANDS)
    """Each band's, as `set_scales` left it."""

    # One channel's state, which is swapped in for each of its frames. First, that of a segment.
    STATE = SQUARES = _after(SCALE, MOST_BANDS)
    """Three words, the highest first."""
    SUM = _after(SQUARES, 3)
    PEAK = auto()
    CLIPPED = auto()
    ERROR = auto()
    ERROR_UNIT = auto()
    LIMITED = auto()
    CODED = auto()
    """The frames that had levels."""
    CHILL = auto()
    """See `contexts.habits`."""
    SENT_GAIN = auto()
    SENT_FINENESS = auto()
    LOW = auto()
    RANGE = auto()
    KNOT = auto()
    """The baseline at the start of each slot, and at the end of the last."""
    LASTING = AGE = _after(KNOT, 4)
    LEVEL = auto()
    UNIT = auto()
    SURPLUS = auto()
    TRIM = auto()
    BACKOFF = auto()
    BANDED = ENVELOPE = auto()
    FLOOR = _after(ENVELOPE, 2)
    SHAPE = _after(FLOOR, MOST_BANDS)
    END = _after(SHAPE, MOST_BANDS)


SETTINGS = Word.REGION_BITS.value
assert 2 * (Word.END - Word.STATE) <= STATE_WORDS
