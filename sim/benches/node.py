"""The whole node, driven by the host's own link code, against `node.run`.

It is built with the usual model, and may be a `SerialNode` or a bare `Node`.
"""

import random
from itertools import islice
from typing import Any

import cocotb
import numpy as np
from cobs import cobs
from cocotb.task import bridge
from cocotb.triggers import Timer

from vibzip.model.codecs.aedcst import BLOCK
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.raw import Raw
from vibzip.model.stream import commands, node, packets
from vibzip.model.stream.commands import Opcode
from vibzip.model.stream.link import Link, is_acknowledgement
from vibzip.sim.benches.pipes import NodePipe, has_uart, power_up
from vibzip.sim.stimuli import (
    bench_geometry,
    extreme_model,
    settings,
    usual_model,
    usual_signals,
    worst_for_dense,
)


async def check(
    pipe: NodePipe, model: Model, counts: np.ndarray, packet: int, *, load: bool
) -> None:
    channels, size = counts.shape[1], packets.payload_size(packet)
    notes = [bytes([channel, 0, 255]) for channel in range(channels)]
    first, rest = np.split(counts, [len(counts) // 2 + 7])
    feed: node.Feed = (
        b"\0record" * 40,
        node.Samples(first, notes),
        node.Samples(rest, notes),
        b"end",
    )
    expected = list(node.run(model, feed, size))

    def converse() -> list[bytes]:
        link = Link(pipe, first_sequence=250)
        link.start(model, channels, size)
        pipe.heard.clear()
        queue = [*(commands.load(model) if load else ()), *node.to_commands(feed)]
        return list(islice(link.converse(queue), len(expected)))

    assert await bridge(converse)() == expected
    frames = [frame + b"\0" for frame in bytes(pipe.heard).split(b"\0")[:-1]]
    stream = [frame for frame in frames if not is_acknowledgement(cobs.decode(frame[:-1]))]
    assert stream == [packets.seal(body) for body in expected]


def three_channels() -> np.ndarray:
    return usual_signals(BLOCK, 5).reshape(3, -1).T


def built_in() -> Model:
    return usual_model(bench_geometry())


@cocotb.test()
async def built_in_weights(dut: Any) -> None:
    await check(await power_up(dut), built_in(), three_channels(), packets.DEFAULT_SIZE, load=False)


@cocotb.test()
async def raw_and_back(dut: Any) -> None:
    pipe, counts = await power_up(dut), three_channels()[-200:]
    await check(pipe, Raw(), counts, 64, load=False)
    await check(pipe, Raw(), counts[:, :1], packets.DEFAULT_SIZE, load=False)
    await check(pipe, built_in(), counts, packets.DEFAULT_SIZE, load=False)


@cocotb.skipif(not has_uart(), reason="only a UART has a rate")
@cocotb.test()
@cocotb.parametrize(skew=[0.97, 1.03])
async def host_clock_off(dut: Any, skew: float) -> None:
    await check(await power_up(dut, skew), built_in(), three_channels()[:170], 256, load=False)


@cocotb.test()
async def damaged_commands_are_sent_again(dut: Any) -> None:
    pipe, dice, faults = await power_up(dut), random.Random(9), list[int]()

    def tamper(data: bytes) -> bytes:
        if len(faults) == 3 or len(data) < 200:
            return data
        faults.append(place := dice.randrange(len(data)))
        return data[:place] + (b"", b"\0", b"\x55\xaa")[len(faults) - 1] + data[place + 1 :]

    pipe.tamper = tamper
    await check(pipe, built_in(), three_channels(), 64, load=False)
    assert len(faults) == 3


@cocotb.test()
async def starts_afresh_after_a_host_dies(dut: Any) -> None:
    pipe = await power_up(dut)
    abandoned = [commands.start(3, 59), *commands.samples(three_channels())][:-2]
    data = b"".join(packets.seal(c.body(number)) for number, c in enumerate(abandoned))
    pipe.send(data[:-20])
    await Timer(len(data) * pipe.byte_ns, "ns")
    await check(pipe, built_in(), three_channels()[:, :2], 70, load=False)


@cocotb.test()
async def every_channel(dut: Any) -> None:
    pipe, channels = await power_up(dut), settings().get("channels", 3)
    counts = np.resize(three_channels(), (150, channels))
    await check(pipe, built_in(), counts[:40], 69, load=False)
    await check(pipe, Raw(), counts, packets.SIZES[-1], load=False)


@cocotb.test()
async def short_and_stray_commands_are_only_acknowledged(dut: Any) -> None:
    pipe = await power_up(dut)
    bodies_and_sequences = [
        (commands.start(1, 59).body(40), 40),
        ([Opcode.SAMPLES], 40),
        ([Opcode.SAMPLES, 41], 41),
        ([Opcode.LAST_SAMPLES, 99], 41),
        ([Opcode.LAST_SAMPLES, 42, 7], 42),
        ([Opcode.NOTE, 43, packets.Kind.RECORD | packets.LAST], 43),
        ([Opcode.COMMIT, 44, 0, 0], 44),
        ([0xFF, 45, 1, 2, 3, 4], 45),
    ]
    pipe.send(b"".join(packets.seal(bytes(body)) for body, _ in bodies_and_sequences))
    await Timer(200 * pipe.byte_ns, "ns")
    heard = packets.Splitter().feed(pipe.take())
    assert all(map(is_acknowledgement, heard))
    replies = [commands.Acknowledgement.from_body(body)[:2] for body in heard]
    assert replies == [(n == 0, number) for n, (_, number) in enumerate(bodies_and_sequences)]


@cocotb.test()
async def loaded_extremes(dut: Any) -> None:
    """Last, since what is loaded outlives a reset."""
    model = extreme_model(bench_geometry())
    worst, usual = worst_for_dense(model), usual_signals(model.geometry.block, 1)
    counts = np.concatenate([worst[:6], ~worst[:3], usual]).reshape(-1, 1)
    await check(await power_up(dut), model, counts, packets.DEFAULT_SIZE, load=True)
