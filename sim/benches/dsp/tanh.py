"""Tanh against `tanh.tanh`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.dsp.tanh import tanh
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.stimuli import usual_signals


@cocotb.test()
async def every_input(dut: Any) -> None:
    await start(dut)
    words = np.arange(-32768, 32768)
    traffic = await exchange(dut, {"i": words}, {"o": tanh(words)})
    assert traffic.period("o", 1) == 1


@cocotb.test()
@cocotb.parametrize(stalls=STALLS[1:])
async def stalled(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut)
    words = usual_signals(LATENT, 20).ravel()
    await exchange(dut, {"i": words}, {"o": tanh(words)}, stalls)
