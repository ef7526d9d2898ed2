"""Framer against `node.frame`, around a codec that sends each byte as a turn, and as `raw`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.raw import Raw
from vibzip.model.stream import node, packets
from vibzip.model.stream.segments import Packed
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import marked, samples, turn
from vibzip.sim.stimuli import settings, usual_signals

_SIZE = packets.payload_size(packets.SIZES[0])


async def power_up(dut: Any, *, raw: bool) -> int:
    channels, inputs = settings()["channels"], ("i", "notes", "pieces", "length")
    await start(dut, inputs, last_channel=channels - 1, payload_size=_SIZE, raw=int(raw))
    return channels


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def bytes_in_any_order(dut: Any, stalls: tuple[float, float]) -> None:
    channels, random, position = await power_up(dut, raw=False), np.random.default_rng(7), 0
    for length, size in ((1, 0), (65_535, 700), (300, 150)):
        notes = [random.bytes(1 + channel) for channel in range(channels)]
        opening = [item for channel, note in enumerate(notes) for item in turn(note, channel)]
        await exchange(dut, {"notes": opening}, {"o": []}, stalls)

        owners = np.append(random.integers(channels, size=size), range(channels))
        data = np.frombuffer(random.bytes(len(owners)), np.uint8)
        turns = [
            turn(bytes([byte]), int(owner), closes=moment >= size)[0]
            for moment, (byte, owner) in enumerate(zip(data, owners, strict=True))
        ]
        bodies = node.frame(notes, Packed.split(data, owners, channels), position, length, _SIZE)
        inputs = {"i": [1, 2], "pieces": turns, "length": [length]}
        await exchange(dut, inputs, {"samples": [1, 2], "o": marked(bodies)}, stalls, "length")
        position += length


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def raw_passes_the_codec_by(dut: Any, stalls: tuple[float, float]) -> None:
    channels = await power_up(dut, raw=True)
    segments = np.split(usual_signals(20 * channels, 2).reshape(-1, channels), [1, 2, 25, 49])
    bodies = node.run(Raw(), [node.Samples(counts, [b""] * channels) for counts in segments], _SIZE)
    await exchange(dut, {"i": samples(*segments)}, {"samples": [], "o": marked(bodies)}, stalls)
