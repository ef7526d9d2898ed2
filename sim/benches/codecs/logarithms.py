"""Logarithms against the firmware's own routines."""

import random
from collections.abc import Iterable
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge

from vibzip.hdl.controller.instructions import BITS, wrapped
from vibzip.hdl.tuned.logarithms import Logarithms
from vibzip.model.jit.native import plain
from vibzip.model.tuned.firmware import logarithms
from vibzip.model.tuned.frames import OCTAVE
from vibzip.sim.benches.driver import start

_EDGES = [wrapped(sign * (1 << n) + d) for n in range(BITS) for sign in (1, -1) for d in (-1, 0, 1)]


async def check(dut: Any, operation: Any, arguments: Iterable[int], cycles: int) -> None:
    await start(dut, (), start=0)
    for argument in arguments:
        dut.start.value, dut.argument.value = (
            1 << Logarithms.OPERATIONS.index(operation),
            argument % 2**BITS,
        )
        for _ in range(cycles):
            await RisingEdge(dut.clk)
            dut.start.value = 0
            assert not dut.done.value
        await RisingEdge(dut.clk)
        assert dut.done.value
        assert dut.result.value.to_signed() == plain(operation)(argument), argument
    await RisingEdge(dut.clk)
    assert not int(dut.result.value), "an idle unit's result joins the others' by OR"


@cocotb.test()
async def log(dut: Any) -> None:
    dice = random.Random(0)
    anywhere = (dice.getrandbits(BITS - 1) >> dice.randrange(BITS) for _ in range(1500))
    await check(dut, logarithms.log, [*_EDGES, *range(2 * OCTAVE), *anywhere], 4)


@cocotb.test()
async def power(dut: Any) -> None:
    await check(dut, logarithms.power, [*_EDGES, *range(-3, 30 * OCTAVE, 5)], 4)


@cocotb.test()
async def straighten(dut: Any) -> None:
    await check(dut, logarithms.straighten, [*range(0, 64 * OCTAVE, 29), 64 * OCTAVE], 2)
