"""Segmenter against `wire.trailer`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.dsp.blocks import block_count
from vibzip.model.format1.wire import LONGEST_SEGMENT, trailer
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import marked, turn
from vibzip.sim.stimuli import settings


@cocotb.test()
@cocotb.parametrize(stalls=STALLS, near_carry=[0, *((1 << bits) - 100 for bits in (16, 47, 32))])
async def closes_segments(dut: Any, stalls: tuple[float, float], near_carry: int) -> None:
    channels, hop = settings()["channels"], settings()["hop"]
    await start(dut, ("i", "notes", "pieces", "length"), last_channel=channels - 1, skips=0)
    position, random = near_carry, np.random.default_rng(5)
    for word in range(3):
        getattr(dut, f"position_{word}").value = position >> 16 * word & 0xFFFF

    for length in (1, hop, 3 * hop + 1, 2 * hop) + (LONGEST_SEGMENT,) * (stalls == (0, 0)):
        halves = random.bytes(3), random.bytes(20)
        contents = [random.bytes(10) if channel else b"" for channel in range(channels)]
        opening = [item for c, note in enumerate(contents) for item in turn(note, c)]
        first = turn(halves[0], 0, record=True)
        notes = first + turn(halves[1], 0, closes=True, record=True) + opening
        closed = halves[1] + trailer(b"".join(halves), position, 0)
        expected = first + turn(closed, 0, closes=True, record=True) + opening
        await exchange(dut, {"notes": notes}, {"o": expected}, stalls)

        rows, blocks, expected = block_count(length, hop), [], []
        for row, channel in np.ndindex(rows, channels):
            blocks.append(random.bytes(random.choice([1, 2, 50]) if rows < 9 else 1))
            contents[channel] += blocks[-1]
            tail = trailer(contents[channel], position, length) if row == rows - 1 else b""
            expected += turn(blocks[-1] + tail, channel, closes=bool(tail))
        # The block buffer offers a length before that segment's last blocks.
        inputs = {"length": [length], "i": marked(blocks)}
        await exchange(dut, inputs, {"o": expected}, stalls, prompt="length")
        position += length
