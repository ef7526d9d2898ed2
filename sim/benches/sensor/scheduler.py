"""Scheduler and its Backlog: every sample is either sent in its right place, or skipped."""

from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, Timer

from vibzip.model.sensors.reports import Fault
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import GRID_STEP, PRESSURES
from vibzip.model.stream.parameters import Table
from vibzip.sim.benches.driver import PERIOD_NS, start, write
from vibzip.sim.stimuli import settings

_FIFO_SAMPLES = 5460
_LONGEST = (1 << 15) - GRID_STEP
_COUNTS = np.random.default_rng(10).integers(1 << 16, size=(8000, len(AXES))).tolist()


class Surroundings:
    """The reader, the reporter and the encoder. `spans` are the segments' positions and lengths."""

    def __init__(self, dut: Any) -> None:
        self._dut, self._ticks, self._position = dut, 0, 0
        self.spans: list[tuple[int, int]] = []
        self.reports: list[tuple[int, int]] = []
        """The fault, and the segments dropped since the start."""

    async def begin(self, length: int) -> None:
        quiet = dict.fromkeys(("tick", "fault", "loading", "busy", "reporting"), 0)
        await start(self._dut, ("i", "load"), live=1, o__ready=1, skips__ready=1, **quiet)
        await write(self._dut, Table.SEGMENT_LENGTH, [length])
        for task in (self._encode(), self._skip(), self._report()):
            cocotb.start_soon(task)

    async def sample(self, until: int, rest: int = 8, fault: Fault = Fault.NONE) -> None:
        """A sample takes four cycles and `rest`."""
        dut, edge = self._dut, self._dut.clk.rising_edge
        dut.fault.value, dut.live.value = fault.value, not fault
        for counts in _COUNTS[self._ticks : until]:
            dut.tick.value = 1
            await edge
            dut.tick.value, dut.i__valid.value = 0, not fault
            for dut.i__payload.value in counts:
                await edge
            dut.i__valid.value = 0
            await Timer(rest * PERIOD_NS - 1, "ns")
            await edge
        self._ticks = until

    async def _moves(self, name: str) -> None:
        """Until the edge at which the stream moves an item."""
        valid, ready = (getattr(self._dut, f"{name}__{flag}") for flag in ("valid", "ready"))
        while True:
            await self._dut.clk.rising_edge
            if not ready.value:
                await ready.rising_edge
            elif not valid.value:
                await valid.rising_edge
            else:
                return

    async def _encode(self) -> None:
        while True:
            words, last = 0, 0
            while not last:
                await self._moves("o")
                last, word = divmod(int(self._dut.o__payload.value), 1 << 16)
                assert word == _COUNTS[self._position][words % len(AXES)]
                words += 1
                self._position += words % len(AXES) == 0
            length, odd = divmod(words, len(AXES))
            assert not odd
            self.spans.append((self._position - length, length))

    async def _skip(self) -> None:
        while True:
            await self._moves("skips")
            self._position += 1

    async def _report(self) -> None:
        dut = self._dut
        while True:
            await dut.reports.rising_edge
            await dut.clk.rising_edge
            if dut.reports.value:
                dut.reporting.value = 1
                await ClockCycles(dut.clk, 5)
                dropped = (int(dut.dropped.value) - settings()["first_dropped"]) % (1 << 16)
                self.reports.append((int(dut.reported.value), dropped))
                dut.reporting.value = 0


@cocotb.test()
async def the_longest_gap_is_reported_at_its_end(dut: Any) -> None:
    await (around := Surroundings(dut)).begin(_LONGEST)
    dut.fault.value, dut.live.value = Fault.WRONG_SETUP.value, 0
    for ticks, reports in ((_LONGEST - 1, []), (1, [(Fault.WRONG_SETUP, 0)])):
        dut.tick.value = 1
        await ClockCycles(dut.clk, ticks)
        dut.tick.value = 0
        await Timer((2 * ticks + 20) * PERIOD_NS + 1, "ns")
        assert around.reports == reports and not around.spans


@cocotb.test()
@cocotb.parametrize(fault=[Fault.SILENT, Fault.STUCK])
async def a_fault_is_a_gap_up_to_the_grid(dut: Any, fault: Fault) -> None:
    await (around := Surroundings(dut)).begin(128)
    await around.sample(150)
    await around.sample(400, fault=fault)
    await around.sample(530)

    dut.loading.value = 1
    await ClockCycles(dut.clk, 20)
    assert not dut.halted.value
    await around.sample(535, fault=Fault.UNLOADED)
    assert dut.halted.value
    assert around.spans == [(0, 128), (128, 22), (512, 18)]
    assert around.reports == [(0, 0)] * 2 + [(fault, 0)] * 3 + [(0, 0)]


@cocotb.test()
async def a_full_fifo_cuts_the_segment_short(dut: Any) -> None:
    await (around := Surroundings(dut)).begin(2048)
    # In quarters of a step. It would take 28 reviews to get there.
    dut.o__ready.value, dut.floor.value = 0, 4 * 28
    await around.sample(_FIFO_SAMPLES + 100, rest=2)
    assert dut.pressure.value == PRESSURES - 1
    dut.o__ready.value = 1
    await around.sample(6000, rest=100)
    await around.sample(7200)
    await around.sample(7205, fault=Fault.SILENT)
    assert around.spans == [(0, 2048), (2048, 2048), (4096, _FIFO_SAMPLES - 4096), (6144, 1056)]
    assert around.reports == [(0, 0)] * 3 + [(0, 1)]
    # Four reviews found the link behind, the last of them at the ceiling, and two did not.
    assert dut.pressure.value == int(PRESSURES - 1 - 2 / 4)


@cocotb.test()
async def a_segment_ends_at_the_length_last_loaded(dut: Any) -> None:
    await (around := Surroundings(dut)).begin(_LONGEST)
    await around.sample(200)
    await write(dut, Table.SEGMENT_LENGTH, [256])
    await around.sample(260)
    assert around.spans == [(0, 256)]
