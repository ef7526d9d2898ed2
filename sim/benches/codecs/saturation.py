"""SaturationFlags against `fixed.exceeds`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.dsp.fixed import exceeds
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.stimuli import settings


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def flags_each_block(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut)
    size, limit = settings()["size"], settings()["limit"]
    edges = [0, limit, limit + 1, 32767, -limit - 1, -limit - 2, -32768]
    blocks = np.concatenate([edge * np.eye(size, dtype=int) for edge in edges * 4])
    blocks = np.random.default_rng(0).permutation(blocks)
    expected = {"o": blocks.ravel(), "flags": exceeds(blocks, limit)}
    await exchange(dut, {"i": blocks.ravel()}, expected, stalls)
