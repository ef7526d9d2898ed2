"""Dcst against `dcst.transform`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.dsp.dcst import transform
from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.dsp.tanh import tanh
from vibzip.sim.benches.driver import STALLS, Traffic, exchange, start
from vibzip.sim.stimuli import settings, usual_signals, worst_for_dcst


async def check(dut: Any, blocks: np.ndarray, stalls: tuple[float, float]) -> Traffic:
    await start(dut)
    return await exchange(dut, {"i": blocks.ravel()}, {"o": transform(blocks).ravel()}, stalls)


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def usual(dut: Any, stalls: tuple[float, float]) -> None:
    blocks = usual_signals(LATENT, 5, limit=int(tanh(np.array(WORD_MAX))))
    traffic = await check(dut, blocks, stalls)
    if stalls == (0, 0):
        engines = settings()["engines"]
        assert traffic.period("o", engines * LATENT) / engines == settings()["cycles_per_block"]


@cocotb.test()
async def largest_values_of_both_signs(dut: Any) -> None:
    blocks = worst_for_dcst()[:24]
    await check(dut, np.concatenate([blocks, -blocks]), (0, 0))
