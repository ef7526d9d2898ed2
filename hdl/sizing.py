"""How much hardware an encoder gets, and whether a board has that much. Needs no Amaranth."""

from dataclasses import dataclass, replace
from itertools import islice

from vibzip.constraints.boards import Board
from vibzip.model.base import SQUARE_BLOCKS, Geometry, Transform
from vibzip.model.errors import InputError
from vibzip.model.fixed import SUM_BITS, WEIGHT_BITS, WORD_BITS
from vibzip.model.packets import MAX_CHANNELS
from vibzip.model.tuned.machine import SLOTS, work_words
from vibzip.model.tuned.setup import region_bits

_FEEDBACK_CYCLES = 3
"""Beside one for each lane, from reading a row's partial sum to being able to read its update."""
_MOST_LANES = 27
"""The longest chain whose timing is checked. A larger device gets more encoders instead."""
USUAL_CHANNELS = 3
QUANTISER_FIFO = 256
"""Enough levels to ride out the packer's pause while a packet leaves."""
SEALER_RING = 512
"""Room for the longest packet to be finished while the one before it leaves."""
PACKET_QUEUE = 2048
"""Bytes of packets that wait for another encoder's to leave. It fills one ECP5 block RAM."""
COMMAND_WINDOW_BITS = 11
"""2,048 bytes last 20 ms at 1 Mbaud, longer than the 16 ms that a USB chip may hold a reply."""
SPRAM_WORDS = 1 << 14
_TUNED_MULTIPLIERS = 4
"""For squares, the window, the scales and the range."""
_UNIT_CYCLES = {True: 28, False: 32}
_FRAME_CYCLES = {True: 12_000, False: 24_000}
"""A tuned encoder's, by whether it is `roomy`: for a sample beside the transform, and for a frame.

Tests measure them, and say when the firmware has moved them.
"""

Memory = tuple[int, int]
"""Its depth and width."""


def check_channels(channels: int) -> None:
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"--channels must be from 1 to {MAX_CHANNELS}")


@dataclass(frozen=True)
class Size:
    """An encoder's bytes are the same at every size. `engines` are the DCST's, if it has one."""

    channels: int
    lanes: int = 0
    engines: int = 0
    crcs_in_ram: bool = False
    """A tuned encoder's choice; see `Segmenter`."""
    roomy: bool = False
    """Another: whether it spends some 500 cells on `Logarithms` and a quicker `RangeCoder`."""

    def __post_init__(self) -> None:
        check_channels(self.channels)

    @property
    def transform_multipliers(self) -> int:
        return self.lanes + 2 * self.engines

    def multipliers(self, geometry: Geometry) -> int:
        """One a lane unless the matrix is ±1, two a DCST engine, and the quantiser's."""
        if geometry.is_tuned:
            return _TUNED_MULTIPLIERS + (self.transform_multipliers or 2)
        return self.lanes * (geometry.transform != Transform.SIGNS) + 2 * self.engines + 1


def pass_cycles(rows: int, lanes: int) -> int:
    return max(rows, lanes + _FEEDBACK_CYCLES)


def block_cycles(rows: int, columns: int, lanes: int) -> int:
    return -(-columns // lanes) * pass_cycles(rows, lanes)


def fifo_depth(rows: int) -> int:
    """Of the FIFO behind a systolic array, which takes a whole block's results in one burst."""
    return max(256, 4 * _power_of_two(rows))


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _useful_lanes(geometry: Geometry, most: int) -> list[int]:
    """Numbers of lanes that the stages around the array keep up with, the fastest first.

    So the array alone sets the speed. The block buffer takes under 3 cycles a sample, and a level
    of up to two bytes leaves in under 6.
    """
    _, block, size = geometry
    floor = max(3 * block + 16, 6 * size + 24)
    cycles = {lanes: block_cycles(size, block, lanes) for lanes in range(1, most + 1)}
    return sorted((lanes for lanes in cycles if cycles[lanes] >= floor), key=cycles.__getitem__)


def tuned_memories(geometry: Geometry, channels: int) -> tuple[int, int]:
    """The words of the ring and of the work memory."""
    region = 1 << region_bits(geometry)
    return SLOTS * region * channels, work_words(region, geometry.block, channels)


def transform_memories(geometry: Geometry, size: Size) -> list[Memory]:
    transform, block, rows = geometry
    if transform == Transform.MDCT:  # the cosines and the points
        return [(block // 2, 15), (block, 20)]
    weights = -(-block // size.lanes) * rows, 10 if geometry.is_tuned else WEIGHT_BITS
    memories = [weights] * size.lanes * (transform != Transform.SIGNS)
    memories += [(2 * _power_of_two(pass_cycles(rows, size.lanes)), SUM_BITS)]
    memories += [(fifo_depth(rows), WORD_BITS)]
    if size.engines:  # tanh, and each engine's program and points
        memories += [(256, 14), *[(512, 17), (rows, WORD_BITS)] * size.engines]
    return memories


def other_memories(geometry: Geometry, size: Size, board: Board) -> list[Memory]:
    """The rest of an encoder's, but for those in SPRAM."""
    transform, block, rows = geometry
    bulk = [(_power_of_two(size.channels) * 256, 8)]
    if geometry.is_tuned:
        # The firmware's code in two banks and its data, the table, the prior and the window.
        memories = [(1024, 16), (512, 16), (256, 32), (224, 16), (block, 14)]
        memories += [(512, 15) if transform == Transform.MDCT else (block, 14)]
        memories += [(size.channels, 32)] * size.crcs_in_ram
        bulk += [(words, WORD_BITS) for words in tuned_memories(geometry, size.channels)]
    else:
        memories = [(rows, WORD_BITS)] * 2 + [(QUANTISER_FIFO, WORD_BITS)]
        bulk += [(_power_of_two(size.channels) * _power_of_two(2 * block), WORD_BITS)]
    return memories + bulk * (not board.has_spram)


def rams_for(memories: list[Memory], board: Board) -> int:
    """On ECP5 the shallowest are left to logic."""
    return sum(
        min(-(-depth // d) * -(-width // w) for d, w in board.ram_shapes)
        for depth, width in memories
        if depth > board.deepest_in_logic
    )


def block_rams(geometry: Geometry, size: Size, board: Board) -> int:
    """Those of a node."""
    memories = transform_memories(geometry, size) + other_memories(geometry, size, board)
    link = [(SEALER_RING, 8)] + [(2 << COMMAND_WINDOW_BITS, 9)] * (not board.has_spram)
    return rams_for(memories + link, board)


def _fitting_tuned(geometry: Geometry, board: Board, channels: int) -> Size | None:
    # The UP5K is short of cells, except that the matrix leaves it no block RAM to spare.
    size = Size(channels, crcs_in_ram=board.has_spram, roomy=not board.is_ice40)
    if geometry.transform == Transform.FOLDED:
        if channels > board.tuned_channels:
            return None
        size = replace(
            size, lanes=board.tuned_lanes, engines=board.tuned_engines, crcs_in_ram=False
        )
    overflows = board.has_spram and max(tuned_memories(geometry, channels)) > SPRAM_WORDS
    return None if overflows or block_rams(geometry, size, board) > board.block_rams else size


def _widest_tuned(geometry: Geometry, board: Board, channels: int) -> Size:
    if size := _fitting_tuned(geometry, board, channels):
        return size
    fewer = (n for n in range(channels - 1, 0, -1) if _fitting_tuned(geometry, board, n))
    blocks = reversed(SQUARE_BLOCKS[geometry.transform])
    shorter = (Geometry(geometry.transform, block, block) for block in blocks)
    cures = [f"{n} --channels" for n in islice(fewer, 1)]
    cures += [f"--block {g.block}" for g in shorter if _fitting_tuned(g, board, channels)][:1]
    raise InputError(
        f"{channels} channel{'s' * (channels > 1)} of {geometry} would not fit the board; "
        f"use at most {' or '.join(cures)}"
    )


def _fitting(geometry: Geometry, board: Board, channels: int) -> Size | None:
    transform, block, rows = geometry
    for lanes in _useful_lanes(geometry, min(board.multipliers - 1, _MOST_LANES)):
        shallow = transform == Transform.SIGNS or -(-block // lanes) * rows <= board.deepest_lane
        if shallow and block_rams(geometry, Size(channels, lanes), board) <= board.block_rams:
            return Size(channels, lanes)
    return None


def widest(geometry: Geometry, board: Board, channels: int | None = None) -> Size:
    """The fastest encoder of this geometry that the board holds."""
    channels = USUAL_CHANNELS if channels is None else channels
    if not 1 <= channels <= board.channels:
        raise InputError(f"--channels must be from 1 to {board.channels} on this board")
    if geometry.transform == Transform.AEDCST:
        return Size(channels, board.lanes, board.engines)
    if geometry.is_tuned:
        return _widest_tuned(geometry, board, channels)
    if size := _fitting(geometry, board, channels):
        return size
    smaller = (geometry._replace(size=rows) for rows in range(geometry.size - 1, 0, -1))
    most = next(each.size for each in smaller if _fitting(each, board, channels))
    raise InputError(
        f"a {geometry.size}×{geometry.block} matrix does not fit the board's memory, which holds "
        f"{most} measurements of such blocks; train with fewer, or with --matrix signs"
    )


def narrowest(geometry: Geometry, board: Board, channels: int | None = None) -> Size:
    """The encoder with the fewest cells and multipliers."""
    size = widest(geometry, board, channels)
    return replace(size, lanes=min(size.lanes, 1), engines=min(size.engines, 1), roomy=False)


def tuned_cycles(geometry: Geometry, size: Size) -> float:
    """A sample's, on vibration at the default quality in frames of at least 1,024."""
    rest = _UNIT_CYCLES[size.roomy] + _FRAME_CYCLES[size.roomy] / max(geometry.block, 1024)
    if geometry.transform == Transform.MDCT:
        return rest + geometry.block.bit_length() + 4
    return rest + max(64 / size.lanes, 14 / size.engines) + 2


def simulated(geometry: Geometry) -> Size:
    """For the compiled simulator. The link sets its pace, and more lanes only slow each cycle."""
    if geometry.transform == Transform.AEDCST:
        return Size(MAX_CHANNELS, lanes=10, engines=2)
    if geometry.transform == Transform.FOLDED:
        return Size(MAX_CHANNELS, lanes=4, engines=1, crcs_in_ram=True, roomy=True)
    if geometry.transform == Transform.MDCT:
        return Size(MAX_CHANNELS, crcs_in_ram=True, roomy=True)
    return Size(MAX_CHANNELS, _useful_lanes(geometry, most=8)[0])
