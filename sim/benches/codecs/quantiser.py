"""Quantiser against `fixed.quantise`. It is built with the usual model."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.dsp.fixed import quantise
from vibzip.sim.benches.driver import STALLS, exchange, load, start
from vibzip.sim.stimuli import extreme_model, usual_model, usual_signals


async def check(dut: Any, model: MatrixModel, stalls: tuple[float, float]) -> None:
    edges = [sign * (model.thresholds.astype(int) + d) for sign in (1, -1) for d in (-1, 0, 1)]
    blocks = np.concatenate([usual_signals(LATENT, 20), np.clip(edges, -32768, 32767)])
    levels = quantise(blocks, model.thresholds, model.scales)
    traffic = await exchange(dut, {"i": blocks.ravel()}, {"o": levels.ravel()}, stalls)
    if stalls == (0, 0):
        assert traffic.period("o", LATENT) == LATENT


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def built_in_parameters(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut, ("i", "load"))
    await check(dut, usual_model(), stalls)


@cocotb.test()
async def loaded_extremes(dut: Any) -> None:
    await start(dut, ("i", "load"))
    await load(dut, extreme_model())
    await check(dut, extreme_model(), STALLS[-1])
