"""Tanh against `tanh.tanh`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.aedcst import LATENT
from vibzip.model.tanh import INPUT_LIMIT, saturates, tanh
from vibzip.sim.benches.driver import STALLS, Traffic, exchange, start
from vibzip.sim.stimuli import usual_signals


async def check(dut: Any, blocks: np.ndarray, stalls: tuple[float, float]) -> Traffic:
    await start(dut)
    expected = {"o": tanh(blocks).ravel(), "saturated": saturates(blocks)}
    return await exchange(dut, {"i": blocks.ravel()}, expected, stalls)


@cocotb.test()
async def every_input(dut: Any) -> None:
    traffic = await check(dut, np.arange(-32768, 32768).reshape(-1, LATENT), (0, 0))
    assert traffic.period("o", LATENT) == LATENT


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def flags_each_block(dut: Any, stalls: tuple[float, float]) -> None:
    edges = np.resize([INPUT_LIMIT + 1, INPUT_LIMIT, -INPUT_LIMIT, -INPUT_LIMIT - 1], LATENT)
    await check(dut, np.concatenate([usual_signals(LATENT, 20), np.diag(edges)]), stalls)
