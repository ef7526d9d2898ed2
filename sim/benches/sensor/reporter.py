"""Reporter against `Station.report`. It is built with `raw_station("iis3dwb", 2)`."""

from dataclasses import replace
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles

from vibzip.model.sensors.reports import Fault
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import PRESSURES, Station
from vibzip.model.stream.parameters import Table
from vibzip.sim.benches.driver import STALLS, exchange, load, start, write
from vibzip.sim.benches.sensor.sensor_node import raw_station
from vibzip.sim.listening import NOTE
from vibzip.sim.runtime.items import turn
from vibzip.sim.stimuli import settings


async def check(dut: Any, station: Station, stalls: tuple[float, float]) -> None:
    random = np.random.default_rng(11)
    for fault in (Fault.NONE, *Fault):
        ticks, dropped, timed = random.integers((1 << 32, 1 << 16, 2)).tolist()
        dut.ticks.value, dut.dropped.value, dut.timed.value = ticks, dropped, timed
        dut.fault.value, dut.start.value = fault.value, 1
        await dut.clk.rising_edge
        # Only what was timed at the start may be sent.
        dut.start.value, dut.timed.value = 0, 1
        report = station.report(settings()["clock_hz"], ticks * timed, dropped, fault)
        items = turn(
            station.description.to_bytes() + report.to_bytes(), 0, closes=True, record=True
        )
        items += [turn(NOTE, channel)[0] for channel in range(len(AXES)) if not fault]
        taken = cocotb.start_soon(ClockCycles(dut.taken, 1))
        await exchange(dut, {}, {"o": items}, stalls)
        assert taken.done() == bool(timed) and not dut.busy.value
        taken.cancel()


@cocotb.test()
@cocotb.parametrize(stalls=[STALLS[0], STALLS[2]])
async def built_in_description(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut, ("load",), start=0, pressure=0, o__ready=0)
    await check(dut, raw_station("iis3dwb", 2), stalls)


@cocotb.test()
async def loaded_description_and_budgets(dut: Any) -> None:
    await start(dut, ("load",), start=0, pressure=0, o__ready=0)
    await load(dut, station := replace(raw_station("iis3dwb", 2), fingerprint=b"\xfe\x00vibzip"))
    budgets = np.random.default_rng(12).integers(1 << 16, size=PRESSURES).tolist()
    await write(dut, Table.BUDGETS, budgets)
    await check(dut, station, STALLS[0])
    for dut.pressure.value, budget in enumerate(budgets):
        await ClockCycles(dut.clk, 2)
        assert dut.budget.value == budget
