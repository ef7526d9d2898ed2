"""What the datapath's units share: how they are commanded, and how they reach the work memory."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.controller.instructions import BITS
from vibzip.hdl.lib.streams import WORD

Operation = Callable[..., Any]


class Unit(wiring.Component):
    """Performs its OPERATIONS as their models do, with the handshake of `Controller`.

    Only one operation of one unit is in hand at a time. An idle unit's `result` and `work` are all
    zeros, so those of all units are joined by OR.
    """

    OPERATIONS: ClassVar[tuple[Operation, ...]]

    def __init__(self, members: Mapping[str, Any]) -> None:
        commands = {"start": In(len(self.OPERATIONS)), "argument": In(BITS)}
        super().__init__({**commands, "done": Out(1), "result": Out(BITS), **members})

    def starts(self, *operations: Operation) -> Any:
        return Cat(self.start[self.OPERATIONS.index(each)] for each in operations).any()

    def performs(self, m: Module, operation: Operation) -> Signal:
        """High from the cycle after the operation's start to that in which it is done."""
        flag = Signal(name=f"in_{operation.__name__}")
        m.d.sync += flag.eq(self.starts(operation) | flag & ~self.done)
        return flag


def work_port(words: int) -> Any:
    """`word` is what stood at `address` a cycle ago, unless that was a write."""
    members = {"address": Out(range(words)), "write": Out(1), "data": Out(WORD.width)}
    return Out(wiring.Signature({**members, "word": In(WORD)}))


def lengths(region_bits: int) -> data.StructLayout:
    """What `configure` set. `block` and `frame` are the lengths less one, which serve as masks."""
    return data.StructLayout({"block_bits": 4, "block": region_bits, "frame": region_bits})


def length_of(mask: Any) -> Any:
    return Cat(0, mask) & Cat(~mask, 1)


def absolute(value: Any) -> Any:
    """Unsigned. -x is ~(x - 1), and in that order it takes one iCE40 cell a bit."""
    signs = value[-1].replicate(len(value))
    return (value.as_unsigned() + signs)[: len(value)] ^ signs
