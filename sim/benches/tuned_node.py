"""A whole tuned node, as in the bench `node`. It is built with the usual setup."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.raw import Raw
from vibzip.sim.benches.node import check
from vibzip.sim.benches.pipes import has_uart, power_up
from vibzip.sim.stimuli import bench_geometry
from vibzip.sim.tuned_stimuli import extreme_setup, hard_signals, usual_setup


def columns(length: int, *names: str) -> np.ndarray:
    signals = hard_signals(length)
    return np.column_stack([signals[name] for name in names])


@cocotb.test()
async def built_in_then_raw_then_loaded(dut: Any) -> None:
    pipe, geometry = await power_up(dut), bench_geometry()
    counts = columns(130, "vibration", "noise", "drift")
    await check(pipe, usual_setup(geometry), counts[:, :1], 244, load=False)
    await check(pipe, Raw(), columns(40, "square", "noise", "drift"), 64, load=False)
    shorter = geometry._replace(block=64, size=64)
    await check(pipe, extreme_setup(shorter, 2048.0, prd=10, seed=2), counts, 64, load=True)


@cocotb.skipif(has_uart(), reason="a UART would only add time")
@cocotb.test()
async def full_scale_in_the_longest_blocks(dut: Any) -> None:
    """A segment of a square wave and one of noise, each of which all but fills a frame."""
    setup = extreme_setup(bench_geometry(), seed=1)
    counts = columns(setup.frame - 8, "square", "noise").T.reshape(-1, 1)
    await check(await power_up(dut), setup, counts, 256, load=True)
