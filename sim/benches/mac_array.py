"""MacArray against `aedcst.dense`. It is built with the gearbox model."""

from dataclasses import replace
from typing import Any

import cocotb
import numpy as np

from vibzip.model.aedcst import BLOCK, LATENT, Model, dense
from vibzip.model.commands import Table
from vibzip.sim.benches.driver import STALLS, Traffic, exchange, load, start
from vibzip.sim.stimuli import (
    extreme_model,
    gearbox_model,
    settings,
    usual_signals,
    vibration,
    worst_for_dense,
)


async def check(dut: Any, model: Model, blocks: np.ndarray, stalls: tuple[float, float]) -> Traffic:
    sums = dense(blocks, model.weights, model.biases, model.shift)
    return await exchange(dut, {"i": blocks.ravel()}, {"o": sums.ravel()}, stalls)


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def built_in_weights(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut, ("i", "load"))
    traffic = await check(dut, gearbox_model(), usual_signals(BLOCK, 4), stalls)
    if stalls == (0, 0):
        assert traffic.period("o", LATENT) == settings()["cycles_per_block"]


@cocotb.test()
async def every_sum_at_its_worst(dut: Any) -> None:
    await start(dut, ("i", "load"))
    await load(dut, extreme_model())
    await check(dut, extreme_model(), worst_for_dense(extreme_model()), (0, 0))


@cocotb.test()
async def every_shift(dut: Any) -> None:
    await start(dut, ("i", "load"))
    for shift in range(16):
        model = replace(gearbox_model(), shift=shift)
        await load(dut, model, first=0 if shift == 0 else Table.SHIFT)
        await check(dut, model, vibration(BLOCK)[None] >> (15 - shift) // 2, (0, 0))
