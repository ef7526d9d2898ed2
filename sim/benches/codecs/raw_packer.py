"""RawPacker against `raw.pack`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs import raw
from vibzip.model.format1.wire import LONGEST_SEGMENT
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import samples, turn
from vibzip.sim.stimuli import settings, usual_signals


@cocotb.test()
@cocotb.parametrize(stalls=STALLS, single=[False, True])
async def packs_and_closes(dut: Any, stalls: tuple[float, float], single: bool) -> None:
    channels = 1 if single else settings()["channels"]
    counts = usual_signals(30 * channels, 2).reshape(-1, channels)
    await check(dut, np.split(counts, [1, 2, 4, 300]), stalls)


@cocotb.skipif(not settings().get("longest"), reason="it is slow")
@cocotb.test()
async def the_longest_segment(dut: Any) -> None:
    counts = np.resize(usual_signals(30, 2), (LONGEST_SEGMENT, 1))
    await check(dut, [counts, counts[:1]], STALLS[0])


async def check(dut: Any, segments: list[np.ndarray], stalls: tuple[float, float]) -> None:
    channels = segments[0].shape[1]
    await start(dut, last_channel=channels - 1)
    turns = []
    for counts in segments:
        contents = [packed.content for packed in raw.pack(counts)]
        for row, channel in np.ndindex(len(counts) + 1, channels):
            turns += turn(contents[channel][2 * row :][:2], channel, closes=row == len(counts))
    expected = {"o": turns, "length": [len(counts) for counts in segments]}
    traffic = await exchange(dut, {"i": samples(*segments)}, expected, stalls)
    if stalls == (0, 0):
        assert np.median(np.diff(traffic.cycles["i"])) == 4
