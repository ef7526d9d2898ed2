"""The items of the gateware's streams, as whole numbers."""

from collections.abc import Iterable

import numpy as np

from vibzip.hdl.lib.streams import PIECE
from vibzip.model.dsp.fixed import WORD_BITS


def samples(*segments: np.ndarray) -> list[int]:
    """Of a SAMPLE stream, from each segment's (samples, channels)."""
    items: list[int] = []
    for counts in segments:
        items += counts.astype(np.uint16).ravel().tolist()
        items[-1] |= 1 << WORD_BITS
    return items


def marked(groups: Iterable[bytes]) -> list[int]:
    """Of a BYTE stream, with `last` at the end of each group."""
    return [
        byte | (index == len(group) - 1) << 8
        for group in groups
        for index, byte in enumerate(group)
    ]


def turn(data: bytes, channel: int, *, closes: bool = False, record: bool = False) -> list[int]:
    """Of a PIECE stream."""
    common = {"channel": channel, "closes": closes, "record": record}
    return [
        PIECE.const({"data": byte, "last": index == len(data) - 1, **common}).as_bits()
        for index, byte in enumerate(data)
    ]
