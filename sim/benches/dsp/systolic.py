"""MacArray and SignArray against `fixed.dense`. They are built with the usual model."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.base import MatrixModel
from vibzip.model.dsp.fixed import MAX_SHIFT, dense
from vibzip.model.stream.parameters import Table
from vibzip.sim.benches.driver import STALLS, Traffic, exchange, load, start, write
from vibzip.sim.stimuli import (
    bench_geometry,
    extreme_model,
    settings,
    usual_model,
    usual_signals,
    vibration,
    worst_for_dense,
)


async def check(
    dut: Any,
    model: MatrixModel,
    blocks: np.ndarray,
    stalls: tuple[float, float] = (0, 0),
    shift: int = -1,
) -> Traffic:
    sums = dense(blocks, model.weights, model.biases, model.shift if shift < 0 else shift)
    return await exchange(dut, {"i": blocks.ravel()}, {"o": sums.ravel()}, stalls)


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def built_in_weights(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut, ("i", "load"))
    _, block, size = geometry = bench_geometry()
    traffic = await check(dut, usual_model(geometry), usual_signals(block, 2), stalls)
    if stalls == (0, 0):
        assert traffic.period("o", size) == settings()["cycles_per_block"]


@cocotb.test()
async def every_sum_at_its_worst(dut: Any) -> None:
    await start(dut, ("i", "load"))
    await load(dut, model := extreme_model(bench_geometry()))
    blocks = worst_for_dense(model)
    await check(dut, model, np.concatenate([blocks, ~blocks[:2]]))


@cocotb.test()
async def every_shift(dut: Any) -> None:
    await start(dut, ("i", "load"))
    await load(dut, model := usual_model(bench_geometry()))
    for shift in reversed(range(MAX_SHIFT + 1)):
        await write(dut, Table.SHIFT, [shift])
        blocks = vibration(model.geometry.block)[None] >> (MAX_SHIFT - shift) // 2
        await check(dut, model, blocks, shift=shift)
