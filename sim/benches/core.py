"""Encoder and Sealer together against `node.run`. They are built with the usual model."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.stream import node, packets
from vibzip.sim.benches.driver import STALLS, Traffic, exchange, start
from vibzip.sim.runtime.items import samples
from vibzip.sim.stimuli import bench_geometry, settings, usual_model, usual_signals, vibration


async def check(dut: Any, segments: list[np.ndarray], stalls: tuple[float, float]) -> Traffic:
    await start(dut)
    feed = [node.Samples(counts, [b""] * counts.shape[1]) for counts in segments]
    bodies = node.run(
        usual_model(bench_geometry()), feed, packets.payload_size(packets.DEFAULT_SIZE)
    )
    return await exchange(
        dut, {"i": samples(*segments)}, {"o": b"".join(map(packets.seal, bodies))}, stalls
    )


@cocotb.test()
@cocotb.parametrize(stalls=STALLS[1:])
async def every_kind_of_signal(dut: Any, stalls: tuple[float, float]) -> None:
    block = bench_geometry().block
    signal = usual_signals(block, 2).ravel()
    counts = np.stack([np.roll(signal, 333 * c) for c in range(settings()["channels"])], axis=1)
    await check(dut, np.split(counts, [1, 2, 2 + block, 6 * block + 7]), stalls)


@cocotb.test()
async def sustains_its_rate(dut: Any) -> None:
    channels, block = settings()["channels"], bench_geometry().block
    counts = vibration(24 * block * channels).reshape(channels, -1).T
    traffic = await check(dut, np.split(counts, 2), (0, 0))
    period = traffic.period("i", channels * block) / channels
    assert abs(period / settings()["cycles_per_block"] - 1) < 0.02
