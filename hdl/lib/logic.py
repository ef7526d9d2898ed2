"""The small pieces of logic that every stage is made with."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value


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


def at_most(value: Any, limit: int) -> Any:
    """`value <= limit` in plain logic. Yosys would spend a slow carry chain on the constant."""
    result = Const(1)
    for place, bit in enumerate(value):
        result = ~bit | result if limit >> place & 1 else ~bit & result
    return result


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
