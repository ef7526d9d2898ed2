"""The tuned encoder against `node.run`, on short signals. It is built with the usual setup."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.lapped.config import PRDS
from vibzip.model.stream import node, packets
from vibzip.model.stream.geometry import Geometry
from vibzip.model.tuned.setup import Setup
from vibzip.sim.benches.driver import STALLS, exchange, load, start
from vibzip.sim.runtime.items import marked, samples
from vibzip.sim.stimuli import bench_geometry, settings
from vibzip.sim.tuned_stimuli import capped, extreme_setup, hard_signals, usual_setup

_PATIENCE = 3_000_000
_SLOW = 1024.0
"""A sample rate at which a frame is 128 samples, if a block is not longer."""


def shortest() -> Geometry:
    return bench_geometry()._replace(block=64, size=64)


async def check(
    dut: Any,
    setup: Setup,
    segments: list[np.ndarray],
    stalls: tuple[float, float],
    *,
    loads: bool = True,
) -> None:
    channels, size = segments[0].shape[1], packets.payload_size(packets.SIZES[0])
    await start(dut, ("i", "notes", "load"), last_channel=channels - 1, payload_size=size, raw=0)
    if loads:
        await load(dut, setup)
    bodies = node.run(setup, [node.Samples(counts, [b""] * channels) for counts in segments], size)
    await exchange(
        dut, {"i": samples(*segments)}, {"o": marked(bodies)}, stalls, patience=_PATIENCE
    )


def cut(names: list[str], lengths: list[int]) -> list[np.ndarray]:
    signals = hard_signals(sum(lengths))
    return np.split(np.column_stack([signals[name] for name in names]), np.cumsum(lengths)[:-1])


@cocotb.test()
async def built_in_setup(dut: Any) -> None:
    """First, since what is loaded outlives a reset."""
    setup = usual_setup(bench_geometry())
    await check(dut, setup, cut(["vibration"], [setup.frame - 9]), STALLS[3], loads=False)


@cocotb.skipif(not settings().get("longest"), reason="it is slow")
@cocotb.test()
async def fills_its_memories(dut: Any) -> None:
    """The finest steps give the largest levels, and a third frame reaches the ring's end."""
    setup = usual_setup(bench_geometry(), prd=PRDS[0])
    await check(dut, setup, cut(["tone", "slow square", "step"], [2 * setup.frame + 9]), STALLS[0])


@cocotb.skipif(not settings().get("longest"), reason="it is slow")
@cocotb.test()
async def a_segment_that_needs_every_bit_of_its_length(dut: Any) -> None:
    await check(dut, usual_setup(bench_geometry()), cut(["drift"], [1 << 15, 1]), STALLS[0])


@cocotb.test()
async def default_quality(dut: Any) -> None:
    setup = usual_setup(shortest(), _SLOW)
    await check(dut, setup, cut(["step", "drift"], [140]), STALLS[1])


@cocotb.test()
async def set_prd(dut: Any) -> None:
    setup = extreme_setup(shortest(), _SLOW, prd=2, seed=1)
    await check(dut, setup, cut(["square", "constant", "vibration"], [128, 1]), STALLS[2])


@cocotb.test()
async def under_a_cap(dut: Any) -> None:
    setup = capped(usual_setup(shortest(), _SLOW / 2, prd=5), channels=1, bits=1)
    await check(dut, setup, cut(["noise"], [128, 40]), STALLS[3])
