"""Stream types and the small parts that every stage is made with."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from vibzip.model.fixed import WORD_BITS

WORD = signed(WORD_BITS)
SAMPLE = data.StructLayout({"value": WORD, "last": 1})
"""`last` ends the segment, and is set on the last channel's sample."""
BYTE = data.StructLayout({"data": 8, "last": 1})
"""`last` ends a block, a packet or a command."""
PARAMETER = data.StructLayout({"word": WORD, "row": 8, "table": 8})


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


def register(m: Module, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """`value`, that many cycles later.

    Data needs no reset, and a DSP block or a RAM can only absorb a register that has none. Flags
    that say whether data is valid do need one.
    """
    for _ in range(cycles):
        shape = value.shape()
        delayed = Signal(shape, reset_less=not reset, name="delayed")
        m.d.sync += delayed.eq(value)
        value = delayed
    return value


def count(m: Module, counter: Signal, last: Any) -> None:
    """Step `counter`, and return to 0 after `last`."""
    m.d.sync += counter.eq(counter + 1)
    if not (isinstance(last, int) and last + 1 == 1 << len(counter)):
        with m.If(counter == last):
            m.d.sync += counter.eq(0)


def any_of(values: Iterable[Any]) -> Any:
    return reduce(or_, values)


def select(*choices: tuple[Any, Any]) -> Any:
    """The value whose flag is high, or 0. No two are high at once."""
    return any_of(Mux(flag, value, 0) for flag, value in choices)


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


def lookup(m: Module, index: Value, entries: Iterable[int], shape: Any) -> Signal:
    """A constant table in logic, which leaves the block RAMs to the weights."""
    result = Signal(shape, name="entry")
    with m.Switch(index):
        for case, entry in enumerate(entries):
            with m.Case(case):
                m.d.comb += result.eq(entry)
    return result


def linear_logic(function: Callable[[int], int], value: Value, bits: int | None = None) -> Value:
    """The XOR gates for a function that is affine over GF(2), derived from the model's own code.

    Such a function's response to each single bit defines it.
    """
    bits, constant = bits or len(value), function(0)
    responses = [function(1 << place) ^ constant for place in range(len(value))]
    masks = [
        sum((response >> bit & 1) << place for place, response in enumerate(responses))
        for bit in range(bits)
    ]
    return Cat((value & mask).xor() for mask in masks) ^ Const(constant, bits)


def crc_step(function: Callable[[bytes, int], int], state: Value, byte: Value) -> Value:
    """The logic for one byte of the CRC that the host computes with `function`."""
    return linear_logic(lambda x: function(bytes([x & 255]), x >> 8), Cat(byte, state), len(state))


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
