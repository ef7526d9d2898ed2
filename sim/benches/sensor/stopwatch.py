"""Stopwatch against a train of ticks."""

from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, Timer

from vibzip.model.sensors.reports import TIMED_SAMPLES
from vibzip.sim.benches.driver import PERIOD_NS, start
from vibzip.sim.stimuli import settings


async def pulse(dut: Any, pin: Any, period: int, times: int = 1, level: int = 1) -> None:
    for _ in range(times):
        pin.value = level
        await dut.clk.rising_edge
        pin.value = 1 - level
        await Timer((period - 1) * PERIOD_NS - 1, "ns")
        await dut.clk.rising_edge


@cocotb.test()
async def counts_only_an_unbroken_run(dut: Any) -> None:
    await start(dut, (), tick=0, live=1, taken=0)
    for period in (2 * settings()["period"] - 1, 3):
        await pulse(dut, dut.tick, 5, times=100)
        await pulse(dut, dut.live, 2, level=0)
        await pulse(dut, dut.tick, period, TIMED_SAMPLES)
        assert not dut.done.value
        await pulse(dut, dut.tick, period, times=3)
        await pulse(dut, dut.live, 2, level=0)
        assert dut.done.value and dut.cycles.value == period * TIMED_SAMPLES
        await pulse(dut, dut.taken, 2)
        await ClockCycles(dut.clk, 2)
        assert not dut.done.value
