"""The controller's instruction set. It has an accumulator A and an 8-bit index X.

    0 oooo 0 w x aaaaaaaa    `Op` on the word at a, or at a + X if x; if w, A is then stored there
    0 oooo 1 vvvvvvvvvv      `Op` on a signed constant
    1 0 ccc ttttttttttt      jump to t if A's sign is one of those in c, a `Sign`
    1 1 lll ttttttttttt      call t, and leave the return address in word `LINKS` + l

There is no stack: a routine always has the same link word, and its RETURN names it.
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

from vibzip.model.errors import InputError

BITS = 32
ADDRESS_BITS, CONSTANT_BITS, TARGET_BITS, LINK_BITS, OPERATION_BITS = 8, 10, 11, 3, 5
DATA_WORDS, CODE_WORDS = 1 << ADDRESS_BITS, 1 << TARGET_BITS
LINKS = DATA_WORDS - (1 << LINK_BITS)
INDEXED, WRITE_BACK, IMMEDIATE, CALL, FLOW = 8, 9, 10, 14, 15
"""The places of an instruction's single bits."""


class CompileError(InputError):
    """A program that is outside the language, or too large for the controller."""


class Op(IntEnum):
    """What is done with A and the operand M."""

    LOAD = 0
    INDEX = 1
    """X = M"""
    MIN = 2
    MAX = 3
    AND = 4
    OR = 5
    POINT = 6
    """X = A | M"""
    STORE = 7
    ADD = 8
    SUB = 9
    FROM = 10
    """A = M - A"""
    ABS = 11
    """A = M - A if A is negative"""
    RIGHT = 12
    LEFT = 13
    OPERATE = 14
    """A = the result of operation number M on A"""
    RETURN = 15


class Sign(IntFlag):
    NEGATIVE = 1
    ZERO = 2
    POSITIVE = 4
    NONZERO = 5
    ANY = 7

    @classmethod
    def of(cls, value: int) -> "Sign":
        return cls.NEGATIVE if value < 0 else cls.POSITIVE if value else cls.ZERO


INVERTING = frozenset(Op) - {Op.ADD, Op.RIGHT, Op.LEFT, Op.OPERATE, Op.RETURN, Op.STORE}
"""These work on ~M, as subtraction must. Their constants are kept inverted, which saves logic."""


def wrapped(value: int, bits: int = BITS) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def on_word(op: Op, address: int, *, indexed: bool = False, write_back: bool = False) -> int:
    return op << TARGET_BITS | write_back << WRITE_BACK | indexed << INDEXED | address


def on_constant(op: Op, value: int) -> int:
    field = (~value if op in INVERTING else value) % (1 << CONSTANT_BITS)
    return op << TARGET_BITS | 1 << IMMEDIATE | field


def jump(signs: Sign, target: int) -> int:
    return 1 << FLOW | int(signs) << TARGET_BITS | target


def call(link: int, target: int) -> int:
    return 1 << FLOW | 1 << CALL | (link - LINKS) << TARGET_BITS | target


@dataclass(frozen=True)
class Program:
    code: tuple[int, ...]
    data: tuple[int, ...]
    """The data memory's signed words at power-up. The author's come first."""
    operations: int
    """How many the datapath has."""
    notes: tuple[str, ...]
    """Each instruction in words, with the line that it came from."""

    def listing(self) -> str:
        rows = enumerate(zip(self.code, self.notes, strict=True))
        return "\n".join(f"{place:4}  {word:04x}  {note}" for place, (word, note) in rows)
