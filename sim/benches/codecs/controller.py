"""Controller against the calls that its program makes when Python runs it."""

import json
import random
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import FallingEdge

from vibzip.sim.benches.driver import start
from vibzip.sim.stimuli import settings

_PATIENCE = 20_000


@cocotb.test()
async def makes_the_same_calls(dut: Any) -> None:
    """A call is an operation, its argument if it has one, its result and the words it loads.

    In about half of the other cycles, a word that the program never reads is loaded too. A call's
    `late` words come some time after it, for a program that waits for them.
    """
    calls, spare = json.loads(Path(settings()["calls"]).read_text()), settings()["spare"]
    dice = random.Random(1)
    await start(dut, idle=["load"], done=0)

    async def cycle(load: list[int] | None = None, result: int | None = None) -> None:
        row, word = load or (spare, dice.getrandbits(16))
        valid = load is not None or dice.random() < noise
        dut.load__valid.value = valid
        dut.load__payload.value = row << 16 | word % 2**16 if valid else dice.getrandbits(24)
        dut.result.value = dice.getrandbits(32) if result is None else result % 2**32
        await FallingEdge(dut.clk)

    await FallingEdge(dut.clk)
    late: list[list[int]] = []
    for index, call in enumerate(calls):
        noise = dice.choice((0, 0, 0.25, 0.7))
        for waited in range(_PATIENCE):
            if int(dut.start.value):
                break
            dut.done.value = dice.getrandbits(1)
            await cycle(late.pop() if late and waited > 50 else None)
        assert int(dut.start.value) == 1 << call["operation"], f"call {index} should be {call}"
        argument = int(dut.argument.value)
        if call["argument"] is not None:
            assert dut.argument.value.to_signed() == call["argument"], f"call {index}: {call}"
        loads = [None] * dice.choice((0, 0, 1, 2, 9)) + (call["loads"] or [None])
        for left in reversed(range(len(loads))):
            assert int(dut.argument.value) == argument
            dut.done.value = not left
            await cycle(loads.pop(0), None if left else call["result"])
            assert not int(dut.start.value)
        late = call["late"]
