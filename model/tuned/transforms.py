"""From a span of levelled samples to a frame of coefficients: the fold, then either transform."""

import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.lapped.learned import SAG, SAG_BITS
from vibzip.model.dsp import dcst, dct4, products
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.format1.layout import WINDOW_BITS
from vibzip.model.jit.native import kernel
from vibzip.model.tuned.machine import COEFFICIENTS, Machine, Register

OPEN_START, OPEN_END, BOTH_OPEN = 1, 2, 3
"""A frame overlaps its neighbours, but not across a segment's edge, so a segment decodes alone."""


@kernel
def transform(node: Machine, edges: int) -> None:
    """The span starts half a block before the frame. Its Euclidean norm is under NORM_LIMIT."""
    bits = node.registers[Register.BLOCK_BITS]
    size, frame = 1 << bits, 1 << node.registers[Register.FRAME_BITS]
    for start in range(0, frame, size):
        opens = start > 0 or edges & OPEN_START > 0
        closes = start + size < frame or edges & OPEN_END > 0
        block = node.work[COEFFICIENTS * node.region + start :][:size]
        _fold(node, node.work[start:], block, opens, closes)
        if not node.shift:
            dct4.transform(block, bits, node.scratch[:size])
    if node.shift:
        _learned(node, node.work[COEFFICIENTS * node.region :][:frame])


@kernel
def _fold(node: Machine, span: np.ndarray, block: np.ndarray, before: int, after: int) -> None:
    """Two blocks' worth of `span` into one: even about its start, odd about its end.

    The window is as long as a block, and rises. Each loop runs one way, so that it vectorises.
    """
    size, half, window = len(block), len(block) // 2, node.window
    rounding, last = np.int32(1 << WINDOW_BITS - 1), np.uint64(size - 1)
    early, late, ending = span[half:], span[size:], block[half:]
    if not before:
        for offset in range(half):
            block[offset] = early[offset]
    for offset in range(half * before):
        own, other = np.uint64(half + offset), np.uint64(half - 1 - offset)
        total = window[own] * span[own] + window[other] * span[other]
        block[offset] = np.int32(total + rounding) >> WINDOW_BITS
    if not after:
        for offset in range(half):
            ending[offset] = late[offset]
    for offset in range(half * after):
        mirror = last - np.uint64(offset)
        total = window[mirror] * late[offset] - window[offset] * late[mirror]
        ending[offset] = np.int32(total + rounding) >> WINDOW_BITS


@kernel
def _learned(node: Machine, frame: np.ndarray) -> None:
    """The first paper's datapath, on all of a frame's blocks: matrix, tanh, DCST."""
    words, memory = node.latent[:LATENT], node.latent[LATENT:]
    halves, sums = node.scratch[:LATENT], node.scratch[LATENT:]
    halves[:] = 1 << node.shift >> 1
    for number in range(len(frame) // LATENT):
        block = frame[number * LATENT :]
        for row in range(LATENT):
            words[row] = block[row]
        products.weigh(words, node.weights, halves, sums)
        for row in range(LATENT):
            value = sums[row] >> node.shift
            sag = SAG[np.uint8(value >> WORD_BITS - SAG_BITS)]
            memory[np.uint64(row * dcst.LANES + number)] = value - sag
    dcst.transform_lanes(memory, frame)
