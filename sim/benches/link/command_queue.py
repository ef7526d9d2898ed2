"""CommandQueue against `packets.Splitter`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.stream.packets import Splitter, seal
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.benches.link.sealer import awkward_bodies
from vibzip.sim.runtime.items import marked
from vibzip.sim.stimuli import settings


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def passes_only_sound_commands(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut)
    random = np.random.default_rng(8)
    for body in awkward_bodies():
        flipped, cut = bytearray(seal(body)), bytearray(seal(body))
        flipped[random.integers(len(flipped) - 1)] ^= 1 << int(random.integers(8))
        del cut[random.integers(len(cut) - 1)]
        data = flipped + seal(body) + b"\0\0" + cut + seal(b"") + seal(body)
        sound = Splitter().feed(bytes(data))
        assert sound == [body, body]
        await exchange(dut, {"i": data}, {"o": marked(sound)}, stalls)


@cocotb.test()
async def drops_whole_commands_when_full(dut: Any) -> None:
    await start(dut, o__ready=0)
    capacity = settings()["capacity"]
    bodies = [bytes([number]) * 250 for number in range(1, capacity // 250 + 3)]
    await exchange(dut, {"i": b"".join(map(seal, bodies))}, {})
    await exchange(dut, {}, {"o": marked(bodies[: capacity // 250])})
    endless = b"\1" * 2 * capacity + b"\0"
    await exchange(dut, {"i": endless + seal(b"next")}, {"o": marked([b"next"])})
