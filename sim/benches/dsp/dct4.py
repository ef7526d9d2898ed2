"""Dct4 against `dct4.transform`."""

from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge

from vibzip.model.dsp.dct4 import FEWEST_BITS, NORM_LIMIT, SCRATCH, transform
from vibzip.sim.benches.driver import STALLS, Traffic, exchange, start
from vibzip.sim.stimuli import settings


def sizes() -> range:
    return range(FEWEST_BITS, settings()["largest"].bit_length())


def at_the_limit(shape: np.ndarray) -> np.ndarray:
    return np.trunc(shape * (NORM_LIMIT / np.linalg.norm(shape))).astype(np.int32)


def noise(bits: int, seed: int = 0) -> np.ndarray:
    return at_the_limit(np.random.default_rng([bits, seed]).normal(size=1 << bits))


async def follow(dut: Any, blocks: list[np.ndarray]) -> None:
    """Change `bits` as early as is allowed, which under no stalls is also as late."""
    for block in blocks:
        dut.bits.value = len(block).bit_length() - 1
        left = len(block)
        while left:
            await FallingEdge(dut.clk)
            if not dut.o__valid.value:
                await dut.o__valid.rising_edge
                continue
            left -= int(dut.o__ready.value)
        await dut.clk.rising_edge


async def check(dut: Any, blocks: list[np.ndarray], stalls: tuple[float, float]) -> Traffic:
    expected = [block.copy() for block in blocks]
    for block in expected:
        transform(block, len(block).bit_length() - 1, np.empty(SCRATCH, np.int32))
    await start(dut, bits=FEWEST_BITS)
    cocotb.start_soon(follow(dut, blocks))
    streams = {"i": np.concatenate(blocks)}, {"o": np.concatenate(expected)}
    # The largest block is silent for longer than the driver expects of any other stage.
    return await exchange(dut, *streams, stalls, patience=settings()["cycles"][-1] + 10_000)


@cocotb.test()
async def every_size_on_time(dut: Any) -> None:
    blocks = [noise(bits) for bits in (*reversed(sizes()), sizes()[-1])]
    traffic = await check(dut, blocks, (0, 0))
    firsts = np.cumsum([0] + [len(block) for block in blocks[:-1]])
    assert np.diff(np.array(traffic.cycles["i"])[firsts]).tolist() == settings()["cycles"][::-1]


@cocotb.test()
@cocotb.parametrize(stalls=STALLS[1:])
async def changing_size_under_stalls(dut: Any, stalls: tuple[float, float]) -> None:
    order = [min(bits, sizes()[-1]) for bits in (7, 6, 6, 8, 7)]
    await check(dut, [noise(bits, seed) for seed, bits in enumerate(order)], stalls)


@cocotb.test()
async def all_the_energy_in_one_value(dut: Any) -> None:
    """Impulses and the transform's own cosines, with an odd and an even number of stages."""
    blocks = []
    for bits in sizes()[:2]:
        places = np.arange(size := 1 << bits)
        for k in (0, 1, size // 2, size - 1):
            cosine = np.cos(np.pi / size * (places + 0.5) * (k + 0.5))
            blocks += [at_the_limit(sign * x) for x in (cosine, places == k) for sign in (1, -1)]
    await check(dut, blocks, (0, 0))
