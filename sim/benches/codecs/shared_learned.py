"""SharedLearned against the stages' models. It is built with the usual setup's matrix."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.lapped.learned import SAG, SAG_BITS
from vibzip.model.dsp import dcst, fixed
from vibzip.model.format1.models import Folded
from vibzip.sim.benches.driver import STALLS, Traffic, exchange, start
from vibzip.sim.runtime.items import samples
from vibzip.sim.stimuli import settings
from vibzip.sim.tuned_stimuli import FOLDED, usual_setup


def transformed(words: np.ndarray) -> np.ndarray:
    model = usual_setup(FOLDED).model
    assert isinstance(model, Folded)
    sums = fixed.dense(words.reshape(-1, LATENT), model.weights, model.biases, model.shift)
    return dcst.transform(sums - SAG[sums >> fixed.WORD_BITS - SAG_BITS]).ravel()


async def check(dut: Any, blocks: list[int], stalls: tuple[float, float]) -> Traffic:
    """Each user sends frames of so many `blocks`."""
    users, random = range(settings()["users"]), np.random.default_rng(7)
    await start(dut, ["load", *(f"i__{user}" for user in users)])
    inputs, expected = {}, {}
    for user in users:
        frames = [random.integers(-6000, 6000, n * LATENT, np.int16) for n in np.roll(blocks, user)]
        inputs[f"i__{user}"] = samples(*frames)
        expected[f"o__{user}"] = transformed(np.concatenate(frames))
    return await exchange(dut, inputs, expected, stalls)


@cocotb.test()
@cocotb.parametrize(stalls=STALLS[1:])
async def each_gets_its_own_results(dut: Any, stalls: tuple[float, float]) -> None:
    await check(dut, [1, 3, 1], stalls)


@cocotb.test()
async def the_array_never_waits_between_users(dut: Any) -> None:
    traffic = await check(dut, [2, 2], (0, 0))
    results = (cycles for name, cycles in traffic.cycles.items() if name.startswith("o"))
    ends = sorted(cycle for cycles in results for cycle in cycles[LATENT - 1 :: LATENT])
    assert (ends[-1] - ends[0]) / (len(ends) - 1) < 1.01 * settings()["cycles_per_block"]
