"""RlePacker against `rle.pack`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs import rle
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import marked
from vibzip.sim.stimuli import settings, usual_signals


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def every_run_and_width(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut, ("i", "saturated"))
    size = settings()["size"]
    random = np.random.default_rng(4)
    edges = [sign * (1 << bits) + d for bits in (5, 10) for sign in (1, -1) for d in (-1, 0)]
    levels = np.concatenate(
        [
            usual_signals(size, 3),
            usual_signals(size, 10) // 600,
            np.diag(np.resize([*edges, 1, -32768, 32767], size))[:: 1 + size // 100],
        ]
    ).astype(np.int16)
    saturated = random.random(len(levels)) < 0.3
    packed, ends = rle.pack(levels, saturated)
    blocks = [part.tobytes() for part in np.split(np.frombuffer(packed, np.uint8), ends[:-1])]
    inputs = {"i": levels.ravel(), "saturated": saturated}
    traffic = await exchange(dut, inputs, {"o": marked(blocks)}, stalls)
    if stalls == (0, 0):
        extras = sum(byte >= rle.RUN for byte in packed)
        assert traffic.cycles["o"][-1] <= levels.size + extras + len(levels) + 5
