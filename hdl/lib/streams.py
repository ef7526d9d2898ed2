"""What the streams between stages carry, and the ways of joining them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import select
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.stream.packets import MAX_CHANNELS

WORD = signed(WORD_BITS)
SAMPLE = data.StructLayout({"value": WORD, "last": 1})
"""`last` ends the segment, and is set on the last channel's sample."""
BYTE = data.StructLayout({"data": 8, "last": 1})
"""`last` ends a block, a packet or a command."""
PIECE = data.StructLayout(
    {"data": 8, "last": 1, "closes": 1, "record": 1, "channel": range(MAX_CHANNELS)}
)
"""A byte of a segment. Channels take turns: `last` ends a turn, which `closes` the segment or not.

A record is sent between segments, in channel 0's place.
"""
PARAMETER = data.StructLayout({"word": WORD, "row": 8, "table": 8})
"""A word that the host loads, and its place."""


def sink(shape: Any, *, always_ready: bool = False) -> Any:
    return In(stream.Signature(shape, always_ready=always_ready))


def source(shape: Any, *, always_ready: bool = False) -> Any:
    return Out(stream.Signature(shape, always_ready=always_ready))


def fires(port: Any) -> Value:
    """High in a cycle in which the stream moves an item."""
    return port.valid & port.ready


def writes_to(load: Any, table: int) -> Value:
    """High while a PARAMETER stream offers a word of that table."""
    return load.valid & (load.payload.table == table)


def chain(m: Module, *stages: Any) -> None:
    """Connect each stage's `o` to the next one's `i`."""
    for earlier, later in pairwise(stages):
        wiring.connect(m, earlier.o, later.i)


def take_turns(m: Module, inputs: Sequence[Any], ready: Any) -> tuple[Signal, Signal, Any]:
    """Serve the streams round-robin, each up to its next `last`, while the taker is `ready`.

    Returns a flag for each stream, and the `valid` and the payload of the one whose turn it is.
    Passing over an idle stream takes a cycle.
    """
    turn, begun = Signal(len(inputs), init=1), Signal()
    valid, payload = Signal(), Signal.like(inputs[0].payload, name="payload")
    m.d.comb += valid.eq(select(*zip(turn, (i.valid for i in inputs), strict=True)))
    m.d.comb += payload.eq(select(*zip(turn, (i.payload for i in inputs), strict=True)))
    m.d.comb += [i.ready.eq(own & ready) for own, i in zip(turn, inputs, strict=True)]
    with m.If(valid & ready):
        m.d.sync += begun.eq(~payload.last)
    with m.If(Mux(valid, ready & payload.last, ~begun)):
        m.d.sync += turn.eq(turn.rotate_left(1))
    return turn, valid, payload


class SkidBuffer(wiring.Component):
    """Passes an item a cycle, and registers `valid`, `ready` and the payload to cut their paths."""

    def __init__(self, shape: Any) -> None:
        super().__init__({"i": sink(shape), "o": source(shape)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spare, spare_valid = Signal.like(self.i.payload, reset_less=True), Signal()
        m.d.comb += self.i.ready.eq(~spare_valid)
        with m.If(~spare_valid):
            m.d.sync += spare.eq(self.i.payload)
        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += [self.o.valid.eq(self.i.valid | spare_valid), spare_valid.eq(0)]
            with m.If(spare_valid):
                m.d.sync += self.o.payload.eq(spare)
            with m.Else():
                m.d.sync += self.o.payload.eq(self.i.payload)
        with m.Elif(self.i.valid):
            m.d.sync += spare_valid.eq(1)
        return m
