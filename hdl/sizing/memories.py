"""A design's memories, and the block RAMs that they take.

The stages take their depths from here where they can. A test holds the rest to the real designs.
"""

from typing import NamedTuple

from vibzip.constraints.boards import Board
from vibzip.hdl.sizing.cycles import pass_cycles
from vibzip.hdl.sizing.size import Size, Width
from vibzip.model.dsp.dct4 import FRACTION_BITS, TWIDDLE_BITS
from vibzip.model.dsp.fixed import SUM_BITS, WEIGHT_BITS, WORD_BITS
from vibzip.model.format1 import models
from vibzip.model.format1.layout import MEAN_BITS, TABLE_SIZE, window
from vibzip.model.format1.wire import CRC_BYTES
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.tuned.machine import SLOTS, work_words
from vibzip.model.tuned.setup import region_bits

QUANTISER_FIFO = 256
"""Enough levels to ride out the packer's pause while a packet leaves."""
SEALER_RING = 512
"""Room for the longest packet to be finished while the one before it leaves."""
PACKET_QUEUE = 2048
"""Bytes of packets that wait for another encoder's to leave. It fills one ECP5 block RAM."""
COMMAND_WINDOW_BITS = 11
"""2,048 bytes last 20 ms at 1 Mbaud, longer than the 16 ms that a USB chip may hold a reply."""
SPRAM_WORDS = 1 << 14
SMALL_MEMORY = 256, 16
"""Several tuned encoders are short of block RAM, and keep memories up to this size in logic."""


class Memory(NamedTuple):
    depth: int
    bits: int


_TANH, _SAG = Memory(256, 16), Memory(256, 14)
_DCST_PROGRAM = Memory(407, 17)
_CONTROLLER = Memory(1024, 16), Memory(512, 16), Memory(256, 32)
"""The firmware's code in two banks, and its data."""


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def fifo_depth(rows: int) -> int:
    """Of the FIFO behind a systolic array, which takes a whole block's results in one burst."""
    return max(256, 4 * _power_of_two(rows))


def tuned_memories(geometry: Geometry, channels: int) -> tuple[int, int]:
    """The words of the ring and of the work memory."""
    region = 1 << region_bits(geometry)
    return SLOTS * region * channels, work_words(region, geometry.block, channels)


def _of_transform(geometry: Geometry, size: Size) -> list[Memory]:
    transform, block, rows = geometry
    if transform == Transform.MDCT:
        cosines, points = Memory(block // 2, TWIDDLE_BITS), Memory(block, WORD_BITS + FRACTION_BITS)
        return [cosines, points]
    sums = Memory(2 * _power_of_two(pass_cycles(rows, size.lanes)), SUM_BITS)
    memories = [sums, Memory(fifo_depth(rows), WORD_BITS)]
    if transform != Transform.SIGNS:
        bits = models.WEIGHT_BITS if geometry.is_tuned else WEIGHT_BITS
        memories += [Memory(-(-block // size.lanes) * rows, bits)] * size.lanes
    if size.engines:
        memories += [_SAG if geometry.is_tuned else _TANH]
        memories += [_DCST_PROGRAM, Memory(rows, WORD_BITS)] * size.engines
    return memories


def _beside_transform(geometry: Geometry, size: Size, board: Board) -> list[Memory]:
    transform, block, rows = geometry
    bulk = [Memory(_power_of_two(size.channels) * 256, 8)]  # the packetiser's
    if geometry.is_tuned:
        points = (models.Mdct if transform == Transform.MDCT else models.Folded).window_points
        table, prior = Memory(TABLE_SIZE, WORD_BITS), Memory(block, MEAN_BITS)
        memories = [
            *_CONTROLLER,
            table,
            prior,
            Memory(points, int(window(points).max()).bit_length()),
        ]
        memories += [Memory(size.channels, 8 * CRC_BYTES)] * size.crcs_in_ram
        bulk += [Memory(words, WORD_BITS) for words in tuned_memories(geometry, size.channels)]
    else:
        thresholds = scales = Memory(rows, WORD_BITS)
        memories = [thresholds, scales, Memory(QUANTISER_FIFO, WORD_BITS)]
        bulk += [Memory(_power_of_two(size.channels) * _power_of_two(2 * block), WORD_BITS)]
    return memories if board.has_spram else memories + bulk


def core_memories(geometry: Geometry, width: Width, board: Board) -> list[Memory]:
    """But for those in SPRAM, and for FIFOs of a few words."""
    memories = width.encoders * _beside_transform(geometry, width.size, board)
    memories += width.transforms(geometry) * _of_transform(geometry, width.size)
    if width.encoders > 1:
        memories += width.encoders * [Memory(PACKET_QUEUE, 9)]
    return [*memories, Memory(SEALER_RING, 8)]


def node_memories(geometry: Geometry, size: Size, board: Board) -> list[Memory]:
    """A node is a core of one encoder, and a queue of commands."""
    queue = [] if board.has_spram else [Memory(2 << COMMAND_WINDOW_BITS, 9)]
    return core_memories(geometry, Width(size), board) + queue


def block_rams(memories: list[Memory], board: Board, *, thrifty: bool = False) -> int:
    """Synthesis leaves the shallowest to logic, and if `thrifty` all up to SMALL_MEMORY."""
    small_depth, small_bits = SMALL_MEMORY if thrifty else (0, 0)
    return sum(
        min(-(-depth // d) * -(-bits // b) for d, b in board.ram_shapes)
        for depth, bits in memories
        if depth > board.deepest_in_logic and (depth > small_depth or bits > small_bits)
    )
