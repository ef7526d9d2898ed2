"""The controller's instruction set in Python. Where the processor would wrap, this stops."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from vibzip.hdl.controller import instructions as isa
from vibzip.hdl.controller.instructions import Op, Program, Sign, wrapped

_PATIENCE = 1_000_000
_LIMIT = 1 << isa.BITS - 1
_GARBAGE = 12_345
"""For A and X at reset, and for A after an operation that gives nothing."""
_ARITHMETIC: dict[Op, Callable[[int, int], int]] = {
    Op.LOAD: lambda a, m: m,
    Op.MIN: min,
    Op.MAX: max,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.FROM: lambda a, m: m - a,
    Op.ABS: lambda a, m: m - a if a < 0 else a,
    Op.LEFT: lambda a, m: a << m if 0 <= m < isa.BITS else _LIMIT,
    Op.RIGHT: lambda a, m: a >> m if 0 <= m < isa.BITS else _LIMIT,
}


class _Jump(NamedTuple):
    target: int
    signs: int
    link: int | None
    """Of a call."""


class _Step(NamedTuple):
    op: Op
    constant: int | None
    address: int
    indexed: int
    stores: bool


def _decode(word: int) -> _Jump | _Step:
    if word >> isa.FLOW:
        field, target = (word >> isa.TARGET_BITS) % (1 << isa.LINK_BITS), word % isa.CODE_WORDS
        if word >> isa.CALL & 1:
            return _Jump(target, Sign.ANY.value, isa.LINKS + field)
        return _Jump(target, field, None)
    op = Op(word >> isa.TARGET_BITS)
    if word >> isa.IMMEDIATE & 1:
        constant = wrapped(~word if op in isa.INVERTING else word, isa.CONSTANT_BITS)
        return _Step(op, constant, 0, 0, stores=False)
    stores = op is Op.STORE or bool(word >> isa.WRITE_BACK & 1)
    return _Step(op, None, word % isa.DATA_WORDS, word >> isa.INDEXED & 1, stores)


class Emulator:
    """Runs `program` from reset, from one operation to the next."""

    def __init__(self, program: Program) -> None:
        self._program, self._words = program, list(program.data)
        self._code, self._counter, self._x = [_decode(word) for word in program.code], 0, _GARBAGE

    def resume(self, result: int | None = None) -> tuple[int, int]:
        """Take the last operation's `result`, and give the next one's number and argument.

        Raises OverflowError for a value beyond 32 bits, or a shift by other than 0 to 31 places.
        """
        words, a = self._words, _GARBAGE if result is None else result
        for _ in range(_PATIENCE):
            if not -_LIMIT <= a < _LIMIT:
                raise OverflowError(self._program.listing().splitlines()[self._counter - 1])
            step = self._code[self._counter]
            self._counter += 1
            if isinstance(step, _Jump):
                if step.link is not None:
                    words[step.link] = self._counter
                if step.signs >> (a >= 0) + (a > 0) & 1:
                    self._counter = step.target
                continue

            op, constant, address, indexed, stores = step
            address = (address + indexed * self._x) % isa.DATA_WORDS
            m = words[address] if constant is None else constant
            if arithmetic := _ARITHMETIC.get(op):
                a = arithmetic(a, m)
            elif op is Op.OPERATE:
                return m, a
            elif op is Op.RETURN:
                self._counter = m
            elif op is not Op.STORE:
                self._x = m if op is Op.INDEX else a | m
            if stores:
                words[address] = a
        raise TimeoutError(f"no operation was started in {_PATIENCE:,} instructions")
