"""The range coder against its model. It is built with `extreme_table(0)`."""

from itertools import pairwise
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge, with_timeout

from vibzip.hdl.tuned.ladder import LEVEL, LEVEL_BITS
from vibzip.hdl.tuned.range_coder import RangeCoder
from vibzip.model.format1.layout import CONTEXTS, PROBABILITY_BITS, TABLE_SIZE
from vibzip.model.format1.range_decoder import FULL_RANGE
from vibzip.model.stream.parameters import Table
from vibzip.model.tuned import range_coder
from vibzip.model.tuned.machine import MACHINE, Register
from vibzip.sim.benches.driver import PERIOD_NS, STALLS, Traffic, exchange, start, write
from vibzip.sim.runtime.items import turn
from vibzip.sim.tuned_stimuli import extreme_table

_CHANNEL = 11
_FIRST_LOW, _FIRST_RANGE = 8 << range_coder.LOW_BITS, FULL_RANGE << 8
_Level = tuple[int, bool, int, int]


class Pair:
    """The gateware and its model, which are told the same."""

    def __init__(self, dut: Any, table: np.ndarray, channel: int = _CHANNEL) -> None:
        self._channel = channel
        self._dut, self._node = dut, np.zeros(1, MACHINE).view(np.recarray)[0]
        self._node.table[:] = table
        range_coder.swap_low(self._node, _FIRST_LOW)
        range_coder.swap_range(self._node, _FIRST_RANGE)

    async def begin(self) -> None:
        await start(self._dut, ("i", "load"), start=0, o__ready=0)
        await self.operate(range_coder.route, self._channel)
        await self.operate(range_coder.swap_low, _FIRST_LOW, check=False)
        await self.operate(range_coder.swap_range, _FIRST_RANGE, check=False)

    async def operate(self, operation: Any, *argument: int, check: bool = True) -> None:
        dut, expected = self._dut, operation(self._node, *argument)
        dut.start.value = 1 << RangeCoder.OPERATIONS.index(operation)
        dut.argument.value = sum(argument)
        for _ in range(20):
            await RisingEdge(dut.clk)
            dut.start.value = 0
            if dut.done.value:
                assert not check or int(dut.result.value) == (expected or 0), operation.__name__
                return
        raise AssertionError(f"{operation.__name__} was never done")

    def expect(self, levels: list[_Level]) -> bytes:
        self._node.registers[Register.SENT] = 0
        for level in levels:
            range_coder.put_level(self._node, *level)
        return bytes(self._node.output[: self._node.registers[Register.SENT]].astype(np.uint8))

    async def code(self, levels: list[_Level], stalls: tuple[float, float]) -> Traffic:
        names = "level", "negative", "context", "odd"
        items = [LEVEL.const(dict(zip(names, each, strict=True))).as_bits() for each in levels]
        turns = [turn(bytes([byte]), self._channel)[0] for byte in self.expect(levels)]
        traffic = await exchange(self._dut, {"i": items}, {"o": turns}, stalls)
        # A queue of levels that send nothing can outlast the driver's wait.
        if self._dut.coding.value:
            await with_timeout(FallingEdge(self._dut.coding), 1000 * PERIOD_NS, "ns")
            await RisingEdge(self._dut.clk)
        return traffic

    async def end(self) -> None:
        await self.operate(range_coder.produced)
        await self.operate(range_coder.swap_low, 0)
        await self.operate(range_coder.swap_range, 0)


def random_levels(count: int, bits: int, seed: int) -> list[_Level]:
    random = np.random.default_rng(seed)
    sizes = random.integers(1 << bits, size=count) >> random.integers(bits, size=count)
    others = random.integers((2, CONTEXTS, 2), size=(count, 3))
    return [tuple(row) for row in np.column_stack([sizes, others]).tolist()]


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def every_length_of_ladder(dut: Any, stalls: tuple[float, float]) -> None:
    pair = Pair(dut, extreme_table(0))
    await pair.begin()
    longest = [((1 << LEVEL_BITS) - 1, True, context, 0) for context in (0, CONTEXTS - 1)]
    await pair.code(longest + random_levels(80, LEVEL_BITS, 1) + random_levels(80, 2, 2), stalls)
    await pair.end()


@cocotb.test()
async def a_trial_is_counted_and_not_sent(dut: Any) -> None:
    pair = Pair(dut, extreme_table(0))
    await pair.begin()
    await pair.operate(range_coder.route, _CHANNEL + range_coder.MUTED)
    await pair.code(random_levels(50, 4, 3), (0, 0))
    for bit in range(40):
        await pair.operate(range_coder.put, bit // 3)
    await pair.operate(range_coder.emit, 0x5A)
    await pair.end()


@cocotb.test()
async def carries_after_a_full_byte(dut: Any) -> None:
    """They are rare, so the model looks for levels that make one, and a 0xFF without."""

    def carries(seed: int) -> set[int]:
        pair = Pair(dut, extreme_table(0))
        data = pair.expect(random_levels(200, 3, seed))
        return {byte >> 7 for before, byte in pairwise(data) if before == 0xFF}

    seed = next(seed for seed in range(1000) if carries(seed) == {0, 1})
    pair = Pair(dut, extreme_table(0), channel=15 - _CHANNEL)
    await pair.begin()
    await pair.code(random_levels(200, 3, seed), (0.1, 0.1))
    await pair.end()


@cocotb.test()
async def keeps_its_pace(dut: Any) -> None:
    """Last, since what is loaded outlives a reset. A 1 is two rungs, a sign and three bits."""
    table = np.full(TABLE_SIZE, 1 << PROBABILITY_BITS - 1, np.uint16)
    pair = Pair(dut, table)
    await pair.begin()
    await write(dut, Table.ODDS, table.tolist())
    traffic = await pair.code([(1, False, 0, 0)] * 100, (0, 0))
    assert traffic.period("i", 1) <= 2 * 3 + 1 + 3 + 3 / 8
