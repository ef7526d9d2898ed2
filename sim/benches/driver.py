"""One driver for every stream bench: arrays in, arrays out, under seeded stalls."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, First, RisingEdge, Timer

from vibzip.model.codecs.base import Model
from vibzip.model.dsp.fixed import WORD_BITS

PERIOD_NS = 10
STALLS = [(0.0, 0.0), (0.5, 0.0), (0.0, 0.7), (0.3, 0.3)]
"""How often the inputs are withheld, and how often the outputs are refused."""
_PATIENCE = 20_000
_AFTERMATH = 200
_RUNS = (1, 1, 1, 2, 3, 8, 8, 40) * 25 + (3000,)
_DROWSY = 8
"""Falling asleep costs about as much as watching this many cycles."""


async def start(dut: Any, idle: Iterable[str] = ("i",), **constants: int) -> None:
    """Start the clock, idle the input streams, set the other inputs, and reset."""
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start()
    for name in idle:
        getattr(dut, f"{name}__valid").value = 0
    for name, value in constants.items():
        getattr(dut, name).value = value
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    await RisingEdge(dut.clk)


async def load(dut: Any, model: Model) -> None:
    for table, words in model.parameters().items():
        await write(dut, table, words.astype(np.uint16).tolist())


async def write(dut: Any, table: int, words: list[int]) -> None:
    """Write a table through the `load` port."""
    for row, word in enumerate(words):
        dut.load__valid.value = 1
        dut.load__payload.value = (table << 8 | row % 256) << WORD_BITS | word
        await RisingEdge(dut.clk)
    dut.load__valid.value = 0
    await ClockCycles(dut.clk, 4)


@dataclass
class _Port:
    """One stream of the design. Stalls come in runs, so that buffers really fill and empty."""

    name: str
    valid: Any
    ready: Any
    payload: Any
    share: float
    dice: random.Random
    items: list[int] = field(default_factory=list)
    cycles: list[int] = field(default_factory=list)
    run: int = 0
    """The cycles for which `stalls` will give the same again."""
    _stalled: bool = False
    _flag: bool | None = None

    def stalls(self) -> bool:
        if self.run <= 0:
            self._stalled = self.dice.random() < self.share
            self.run = self.dice.choice(_RUNS)
        self.run -= 1
        return self._stalled

    def drive(self, flag: Any, level: bool) -> bool:
        """Set our half of the handshake. Gives whether it changed, as only then is it written."""
        if changes := level != self._flag:
            flag.value = self._flag = level
        return changes


@dataclass
class Traffic:
    cycles: dict[str, list[int]]
    """For every stream, the cycle in which each item moved."""

    def period(self, name: str, items: int) -> float:
        """The cycles from one group of `items` to the next, once the design has settled."""
        moments = self.cycles[name][items - 1 :: items]
        settled = moments[len(moments) // 2 :]
        return (settled[-1] - settled[0]) / (len(settled) - 1)


async def _sleep(signals: list[Any], most: int) -> int:
    """From a rising edge, until one of the signals changes. Gives the edges that have passed."""
    before = get_sim_time("ns")
    await First(*(each.value_change for each in signals), Timer(most * PERIOD_NS + 1, "ns"))
    return round((get_sim_time("ns") - before) / PERIOD_NS)


async def exchange(
    dut: Any,
    inputs: Mapping[str, Iterable[int]],
    expected: Mapping[str, Iterable[int]],
    stalls: tuple[float, float] = (0.0, 0.0),
    prompt: str = "",
    patience: int = _PATIENCE,
) -> Traffic:
    """Feed the input streams, and check that the output streams give `expected` and no more.

    It also holds the outputs to the handshake: an item on offer stays, unchanged, until taken.
    The input named `prompt` is never withheld. Nothing may move for at most `patience` cycles.
    """

    def port(name: str, share: float) -> _Port:
        valid, ready, payload = (
            getattr(dut, f"{name}__{x}") for x in ("valid", "ready", "payload")
        )
        return _Port(name, valid, ready, payload, share, random.Random(f"{name} {stalls}"))

    sinks = [port(name, 0 if name == prompt else stalls[0]) for name in inputs]
    sources = [port(name, stalls[1]) for name in expected]
    for sink in sinks:
        sink.items = [int(item) % (1 << len(sink.payload)) for item in inputs[sink.name]]
    wanted = {s.name: [int(x) % (1 << len(s.payload)) for x in expected[s.name]] for s in sources}
    offered = {sink.name: False for sink in sinks}
    waiting: dict[str, int | None] = {source.name: None for source in sources}
    edge, cycle, idle = RisingEdge(dut.clk), 0, 0

    def finished() -> bool:
        taken = all(len(sink.cycles) == len(sink.items) for sink in sinks)
        return taken and all(len(source.items) == len(wanted[source.name]) for source in sources)

    while idle < _AFTERMATH or not finished():
        assert idle < patience, f"stuck after {[len(p.cycles) for p in sinks + sources]} items"
        for sink in sinks:
            if not offered[sink.name]:
                more = len(sink.cycles) < len(sink.items) and not sink.stalls()
                if sink.drive(sink.valid, more) or more or cycle % 4 == 0:
                    # What stands on a stream that is not valid must make no difference.
                    item = sink.items[len(sink.cycles)] if more else cycle * 0x9E3779B1 >> 2
                    sink.payload.value = item % (1 << len(sink.payload))
                offered[sink.name] = more
        accepting = [not source.stalls() for source in sources]
        for source, accept in zip(sources, accepting, strict=True):
            source.drive(source.ready, accept)
        await edge
        cycle, idle = cycle + 1, idle + 1

        for sink in sinks:
            if offered[sink.name] and sink.ready.value:
                offered[sink.name], idle = False, 0
                sink.cycles.append(cycle)
        for source, accept in zip(sources, accepting, strict=True):
            name, index = source.name, len(source.items)
            value = int(source.payload.value) if source.valid.value else None
            assert waiting[name] in (None, value), f"{name} withdrew or changed item {index}"
            waiting[name] = None if accept else value
            if value is not None:
                assert index < len(wanted[name]), f"{name} gave an item too many"
                should = wanted[name][index]
                assert value == should, f"{name}[{index}] is {value:#x}, not {should:#x}"
                if accept:
                    source.items.append(value)
                    source.cycles.append(cycle)
                    idle = 0

        # Python is slow, so it sleeps until the design moves or a stall that matters ends.
        if idle > _DROWSY:
            refused = [source for source in sources if waiting[source.name] is not None]
            withheld = [s for s in sinks if not offered[s.name] and len(s.cycles) < len(s.items)]
            end = _AFTERMATH if finished() else patience
            if (most := min([end - idle] + [p.run for p in refused + withheld])) > _DROWSY:
                watched = [sink.ready for sink in sinks if offered[sink.name]]
                watched += [source.valid for source in sources] + [p.payload for p in refused]
                slept = await _sleep(watched, most)
                cycle, idle = cycle + slept, idle + slept
                for each in refused + withheld:
                    each.run -= slept
    for source in sources:
        source.ready.value = 0
    return Traffic({p.name: p.cycles for p in sinks + sources})
