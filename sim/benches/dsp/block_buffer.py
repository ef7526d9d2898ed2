"""BlockBuffer against `blocks.to_blocks`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.dsp.blocks import to_blocks
from vibzip.model.format1.wire import LONGEST_SEGMENT
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import samples
from vibzip.sim.stimuli import settings


@cocotb.test()
@cocotb.parametrize(stalls=STALLS, spare_channels=[0, 2])
async def cuts_and_pads_segments(
    dut: Any, stalls: tuple[float, float], spare_channels: int
) -> None:
    hop = settings()["hop"]
    lengths = [1, 1, hop, hop - 1, hop + 1, 7 * hop, 2, 3 * hop + 17]
    await check(dut, settings()["channels"] - spare_channels, lengths, stalls)


@cocotb.skipif(not settings().get("longest"), reason="it is slow")
@cocotb.test()
async def the_longest_segment(dut: Any) -> None:
    await check(dut, 1, [LONGEST_SEGMENT, 1], STALLS[0])


async def check(dut: Any, channels: int, lengths: list[int], stalls: tuple[float, float]) -> None:
    size, hop = settings()["size"], settings()["hop"]
    await start(dut, last_channel=channels - 1)
    random = np.random.default_rng(channels)
    segments = [random.integers(-32768, 32768, (length, channels)) for length in lengths]

    hops = np.concatenate([to_blocks(counts, hop) for counts in segments]).reshape(
        -1, channels, hop
    )
    streams = np.pad(np.concatenate(hops, axis=1), ((0, 0), (size - hop, 0)))
    blocks = np.array([streams[:, n * hop : n * hop + size] for n in range(len(hops))])
    await exchange(dut, {"i": samples(*segments)}, {"o": blocks.ravel(), "length": lengths}, stalls)
