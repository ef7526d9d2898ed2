"""Merger: every packet once, whole, and in its input's order."""

import random
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge

from vibzip.model.stream.packets import CHANNEL_MASK, FIRST, SIZES, payload_size
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import marked
from vibzip.sim.stimuli import settings

_LONGEST = payload_size(SIZES[-1])


async def collect(dut: Any, count: int, refusals: float) -> tuple[list[bytes], int]:
    """The bodies, and the cycles from the first byte to the last. One refusal fills every queue."""
    dice, bodies, cycles, waiting = random.Random(3), [b""], 0, None
    while len(bodies) <= count:
        dut.o__ready.value = accepts = dice.random() >= refusals and not (refusals and cycles < 900)
        await RisingEdge(dut.clk)
        item = int(dut.o__payload.value) if dut.o__valid.value else None
        assert waiting in (None, item), "an item was withdrawn or changed"
        waiting, cycles = None if accepts else item, cycles + bool(cycles or item is not None)
        assert cycles < 100_000
        if accepts and item is not None:
            bodies[-1] += bytes([item & 0xFF])
            bodies += [b""] * (item >> 8)
    return bodies[:-1], cycles


async def check(dut: Any, lengths: list[int], stalls: tuple[float, float]) -> float:
    """Gives the cycles a byte."""
    inputs, channels, dice = settings()["inputs"], settings()["channels"], random.Random(2)
    names = [f"i__{number}" for number in range(inputs)]
    await start(dut, names, o__ready=0)
    sent = {
        name: [bytes([FIRST | dice.randrange(channels)]) + dice.randbytes(n) for n in lengths]
        for name in names
    }
    listener = cocotb.start_soon(collect(dut, inputs * len(lengths), stalls[1]))
    await exchange(dut, {name: marked(bodies) for name, bodies in sent.items()}, {}, stalls)
    heard, cycles = await listener
    for number, bodies in enumerate(sent.values()):
        own = [body for body in heard if (body[0] & CHANNEL_MASK) // channels == number]
        assert own == [bytes([body[0] + number * channels]) + body[1:] for body in bodies]
    return cycles / sum(map(len, heard))


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def short_and_long_packets(dut: Any, stalls: tuple[float, float]) -> None:
    await check(dut, [1, _LONGEST, 1, 1, 2, _LONGEST, _LONGEST, 7, 100, 1], stalls)


@cocotb.test()
async def sends_a_byte_a_cycle(dut: Any) -> None:
    assert await check(dut, [_LONGEST] * 4, (0, 0)) < 1.01
