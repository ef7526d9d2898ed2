"""How a segment's samples are cut into blocks."""

import numpy as np


def block_count(length: int, hop: int) -> int:
    return -(-length // hop)


def to_blocks(counts: np.ndarray, hop: int) -> np.ndarray:
    """(samples, channels) to rows of `hop` samples in the gateware's order, channel fastest.

    The last block of each channel is filled up with zeros.
    """
    length, channels = counts.shape
    if missing := -length % hop:
        counts = np.concatenate([counts, np.zeros((missing, channels), counts.dtype)])
    return counts.reshape(-1, hop, channels).transpose(0, 2, 1).reshape(-1, hop)
