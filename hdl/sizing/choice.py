"""The fastest encoder, or the most of them, that a board holds."""

from dataclasses import replace

from vibzip.constraints.boards import Board
from vibzip.hdl.sizing.cycles import block_cycles
from vibzip.hdl.sizing.memories import (
    SPRAM_WORDS,
    block_rams,
    core_memories,
    node_memories,
    tuned_memories,
)
from vibzip.hdl.sizing.size import USUAL_CHANNELS, Size, Width, check_channels
from vibzip.model.errors import InputError
from vibzip.model.format1.layout import BLOCKS
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.packets import MAX_CHANNELS

_MOST_LANES = 27
"""The longest chain whose timing is checked. A larger device gets more encoders instead."""
_LANES_SIDE_BY_SIDE = 16
"""Of the first paper's encoder. With these, two share each of the 85F's rows of DSP blocks."""


def _has_memory(geometry: Geometry, size: Size, board: Board) -> bool:
    return block_rams(node_memories(geometry, size, board), board) <= board.block_rams


def _useful_lanes(geometry: Geometry, most: int) -> list[int]:
    """Numbers of lanes that the stages around the array keep up with, the fastest first.

    So the array alone sets the speed. The block buffer takes under 3 cycles a sample, and a level
    of up to two bytes leaves in under 6.
    """
    _, block, size = geometry
    floor = max(3 * block + 16, 6 * size + 24)
    cycles = {lanes: block_cycles(size, block, lanes) for lanes in range(1, most + 1)}
    return sorted((lanes for lanes in cycles if cycles[lanes] >= floor), key=cycles.__getitem__)


def _fitting_matrix(geometry: Geometry, board: Board, channels: int) -> Size | None:
    transform, block, rows = geometry
    for lanes in _useful_lanes(geometry, min(board.multipliers - 1, _MOST_LANES)):
        shallow = transform == Transform.SIGNS or -(-block // lanes) * rows <= board.deepest_lane
        if shallow and _has_memory(geometry, Size(channels, lanes), board):
            return Size(channels, lanes)
    return None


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
    return size if _has_memory(geometry, size, board) and not overflows else None


def _tuned_cure(geometry: Geometry, board: Board, channels: int) -> str:
    """Fewer channels or a shorter block, or both if neither is enough."""

    def most_channels(block: int) -> int:
        shorter = geometry._replace(block=block, size=block)
        return next((n for n in range(channels, 0, -1) if _fitting_tuned(shorter, board, n)), 0)

    most = {block: most_channels(block) for block in BLOCKS[geometry.transform]}
    best = max(most, key=lambda block: (most[block], block))
    cures = [f"{most[geometry.block]} --channels"] if most[geometry.block] else []
    if most[best] == channels:
        cures.append(f"--block {best}")
    return " or ".join(cures) or f"{most[best]} --channels and --block {best}"


def _widest_tuned(geometry: Geometry, board: Board, channels: int) -> Size:
    if size := _fitting_tuned(geometry, board, channels):
        return size
    raise InputError(
        f"{channels} channel{'s' * (channels > 1)} of {geometry} would not fit the board; "
        f"use at most {_tuned_cure(geometry, board, channels)}"
    )


def widest(geometry: Geometry, board: Board, channels: int | None = None) -> Size:
    """The fastest encoder of this geometry that the board holds."""
    channels = USUAL_CHANNELS if channels is None else channels
    if not 1 <= channels <= board.channels:
        raise InputError(f"--channels must be from 1 to {board.channels} on this board")
    if geometry.transform == Transform.AEDCST:
        return Size(channels, board.lanes, board.engines)
    if geometry.is_tuned:
        return _widest_tuned(geometry, board, channels)
    if size := _fitting_matrix(geometry, board, channels):
        return size
    smaller = (geometry._replace(size=rows) for rows in range(geometry.size - 1, 0, -1))
    most = next(each.size for each in smaller if _fitting_matrix(each, board, channels))
    raise InputError(
        f"a {geometry.size}×{geometry.block} matrix does not fit the board's memory, which holds "
        f"{most} measurements of such blocks; train with fewer, or with --matrix signs"
    )


def narrowest(geometry: Geometry, board: Board, channels: int | None = None) -> Size:
    """The encoder with the fewest cells and multipliers."""
    size = widest(geometry, board, channels)
    return replace(size, lanes=min(size.lanes, 1), engines=min(size.engines, 1), roomy=False)


def _fitting_core(geometry: Geometry, board: Board, channels: int, encoders: int) -> Width | None:
    try:
        size = widest(geometry, board, channels // encoders)
    except InputError:
        return None
    if geometry.transform == Transform.AEDCST:
        size = replace(size, lanes=_LANES_SIDE_BY_SIDE)
    width = Width(size, encoders)
    memories = core_memories(geometry, width, board)
    rams = block_rams(memories, board, thrifty=width.is_thrifty(geometry))
    fits = width.multipliers(geometry) <= board.multipliers and rams <= board.block_rams
    return width if fits and width.channels == channels else None


def widest_core(geometry: Geometry, board: Board, channels: int | None = None) -> Width:
    """The most encoders that can share the channels equally.

    By default each has one of its own, and a lone one has a node's three.
    """
    if channels is not None:
        check_channels(channels)
    most = board.tuned_encoders if geometry.transform == Transform.FOLDED else board.encoders
    for encoders in range(most, 1, -1):
        if width := _fitting_core(geometry, board, channels or encoders, encoders):
            return width
    return Width(widest(geometry, board, channels))


def simulated(geometry: Geometry) -> Size:
    """For the compiled simulator. The link sets its pace, and more lanes only slow each cycle."""
    if geometry.transform == Transform.AEDCST:
        return Size(MAX_CHANNELS, lanes=10, engines=2)
    if geometry.transform == Transform.FOLDED:
        return Size(MAX_CHANNELS, lanes=4, engines=1, crcs_in_ram=True, roomy=True)
    if geometry.transform == Transform.MDCT:
        return Size(MAX_CHANNELS, crcs_in_ram=True, roomy=True)
    return Size(MAX_CHANNELS, _useful_lanes(geometry, most=8)[0])
