"""A node in a bench as the byte pipe of `model.link`: at its UART's pins, or just behind them."""

import logging
import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import cocotb
from cocotb.queue import Queue
from cocotb.task import resume
from cocotb.triggers import ClockCycles, Event, First, Timer
from cocotbext.uart import UartSink, UartSource

from vibzip.hdl.link.uart import SMALLEST_DIVISOR
from vibzip.sim.benches.driver import PERIOD_NS, start
from vibzip.sim.stimuli import settings

_QUIET_BYTES = 600
_BITS_PER_BYTE = 10


class NodePipe(ABC):
    """`tamper` may damage what is written, and `heard` keeps all that is read."""

    def __init__(self, bit_ns: float) -> None:
        self.byte_ns, self.heard = round(_BITS_PER_BYTE * bit_ns), bytearray()
        self.tamper: Callable[[bytes], bytes] = lambda data: data
        self._received, self._packet_ends = bytearray(), Event()

    @abstractmethod
    def send(self, data: bytes) -> None: ...

    def _receive(self, byte: int) -> None:
        self._received.append(byte)
        if not byte:
            self._packet_ends.set()

    def take(self) -> bytes:
        """What has come since the last time."""
        data, self._received = bytes(self._received), bytearray()
        self._packet_ends.clear()
        self.heard += data
        return data

    @resume
    async def write(self, data: bytes) -> None:
        self.send(self.tamper(data))

    @resume
    async def read(self) -> bytes:
        quiet = Timer(settings().get("quiet_bytes", _QUIET_BYTES) * self.byte_ns, "ns")
        await First(self._packet_ends.wait(), quiet)
        return self.take()

    def close(self) -> None:  # noqa: B027 - the end of a test ends its tasks
        pass


class Pins(NodePipe):
    """The UART at our end is cocotbext-uart's, and `skew` times as slow as the node's."""

    def __init__(self, dut: Any, skew: float = 1.0) -> None:
        super().__init__(bit_ns := settings()["cycles"] * PERIOD_NS * skew)
        self._source, self._sink = UartSource(dut.rx, 1e9 / bit_ns), UartSink(dut.tx, 1e9 / bit_ns)
        for end in (self._source, self._sink):
            end.log.setLevel(logging.WARNING)
        cocotb.start_soon(self._collect())

    def send(self, data: bytes) -> None:
        self._source.write_nowait(data)

    async def _collect(self) -> None:
        while True:
            for byte in await self._sink.read():
                self._receive(byte)


class Streams(NodePipe):
    """A byte takes 3 cycles here, and 80 or more at the pins. Now and then one is refused."""

    def __init__(self, dut: Any) -> None:
        super().__init__(SMALLEST_DIVISOR * PERIOD_NS)
        self._dut, self._unsent = dut, Queue[bytes]()
        cocotb.start_soon(self._feed())
        cocotb.start_soon(self._collect())

    def send(self, data: bytes) -> None:
        self._unsent.put_nowait(data)

    async def _feed(self) -> None:
        dut, edge = self._dut, self._dut.clk.rising_edge
        while True:
            data = await self._unsent.get()
            await edge  # so that no write races an edge
            dut.i__valid.value = 1
            for byte in data:
                dut.i__payload.value = byte
                await edge
                while not dut.i__ready.value:
                    await edge
            dut.i__valid.value = 0

    async def _collect(self) -> None:
        dut, dice = self._dut, random.Random(1)
        while True:
            await dut.clk.rising_edge
            if not dut.o__valid.value:
                await dut.o__valid.rising_edge
                continue
            self._receive(int(dut.o__payload.value))
            if dice.random() < 0.05:
                dut.o__ready.value = 0
                await ClockCycles(dut.clk, dice.choice((1, 2, 3, 40) * 10 + (2000,)))
                dut.o__ready.value = 1


def has_uart() -> bool:
    """Then the bench is told the `cycles` in a bit."""
    return "cycles" in settings()


async def power_up(dut: Any, skew: float = 1.0, **inputs: int) -> NodePipe:
    if has_uart():
        await start(dut, idle=(), rx=1, **inputs)
        return Pins(dut, skew)
    await start(dut, ("i",), o__ready=1, **inputs)
    return Streams(dut)
