"""The UART's Receiver, on a line that misbehaves. The bench `node` has it on a sound one."""

from typing import Any

import cocotb
from cocotb.triggers import ClockCycles

from vibzip.sim.benches.driver import exchange, start
from vibzip.sim.stimuli import settings


def frame(byte: int, stop: int = 1) -> list[tuple[int, int]]:
    """Levels, each with its cycles."""
    return [
        (level, settings()["cycles"]) for level in (0, *(byte >> n & 1 for n in range(8)), stop)
    ]


async def play(dut: Any, levels: list[tuple[int, int]]) -> None:
    for dut.rx.value, cycles in levels:
        await ClockCycles(dut.clk, cycles)


@cocotb.test()
async def glitches_and_breaks_give_nothing(dut: Any) -> None:
    await start(dut, (), rx=1)
    bit = settings()["cycles"]
    faults = [[(0, cycles)] for cycles in range(1, bit // 2)]
    faults += [frame(0x55, stop=0), frame(0xFF, stop=0), [(0, 35 * bit)]]
    levels = [x for n, fault in enumerate(faults) for x in (*fault, (1, bit), *frame(0xF0 ^ n))]
    cocotb.start_soon(play(dut, levels))
    await exchange(dut, {}, {"o": [0xF0 ^ n for n in range(len(faults))]})
