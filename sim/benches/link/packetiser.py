"""Packetiser against `node.frame`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.format1.wire import trailer
from vibzip.model.stream import node, packets
from vibzip.model.stream.segments import Packed
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import marked, turn
from vibzip.sim.stimuli import settings


@cocotb.test()
@cocotb.parametrize(stalls=STALLS, packet=[packets.SIZES[0], packets.SIZES[-1]])
async def slices_in_order(dut: Any, stalls: tuple[float, float], packet: int) -> None:
    channels, size = settings()["channels"], packets.payload_size(packet)
    await start(dut, payload_size=size)
    random = np.random.default_rng(6)
    # With the note's 10 bytes and the trailer's 12, some of these end exactly at a packet's end.
    items, bodies = [], []
    for sizes in ([1], [size - 22], [size - 21], [size - 10, 1], [2 * size, 9, size], [40] * 9):
        notes = [random.bytes(10) for _ in range(channels)]
        blocks = [random.bytes(n + c % 2) for n in sizes for c in range(channels)]
        items += [item for channel, note in enumerate(notes) for item in turn(note, channel)]
        for index, block in enumerate(blocks):
            channel, closes = index % channels, index >= len(blocks) - channels
            content = notes[channel] + b"".join(blocks[channel::channels])
            items += turn(block + trailer(content, 0, 1) * closes, channel, closes=closes)
        owners = np.repeat(np.arange(len(blocks)) % channels, [len(block) for block in blocks])
        packed = Packed.split(np.frombuffer(b"".join(blocks), np.uint8), owners, channels)
        bodies += node.frame(notes, packed, 0, 1, size)
    await exchange(dut, {"i": items}, {"o": marked(bodies)}, stalls)
