"""Sealer against `packets.seal`."""

from typing import Any

import cocotb
import numpy as np

from vibzip.model.stream.packets import crc16, seal
from vibzip.sim.benches.driver import STALLS, exchange, start
from vibzip.sim.runtime.items import marked


def awkward_bodies() -> list[bytes]:
    """All zeros, no zeros, the shortest and the longest, and CRCs that hold a zero themselves."""
    random = np.random.default_rng(7)
    pairs = [bytes([1, n]) for n in range(256)]
    bodies = [body for body in pairs if 0xFF in crc16(body).to_bytes(2)]
    bodies += [b"\1" + (crc16(b"\1") ^ 0x84CF).to_bytes(2), b"\0", b"\1", bytes(252), b"\xff" * 252]
    return bodies + [random.bytes(size) for size in (252, 251, 252, 252, 2, 3, 100, 252)]


@cocotb.test()
@cocotb.parametrize(stalls=STALLS)
async def seals(dut: Any, stalls: tuple[float, float]) -> None:
    await start(dut)
    bodies = awkward_bodies() * 2
    await exchange(dut, {"i": marked(bodies)}, {"o": b"".join(map(seal, bodies))}, stalls)
