"""Gives the variables their words and the instructions their bits."""

from collections.abc import Sequence
from itertools import pairwise

from vibzip.hdl.controller import instructions as isa
from vibzip.hdl.controller.code import (
    Code,
    Flow,
    Instruction,
    Routine,
    Variable,
    Word,
    compact,
    live_after,
)
from vibzip.hdl.controller.instructions import CompileError, Op, Program
from vibzip.hdl.controller.outliner import outline

_JUMPS = "NEVER", "IF<0", "IF=0", "IF<=0", "IF>0", "IF!=0", "IF>=0", "JUMP"
_LAST = isa.DATA_WORDS - 1


def _share_words(routine: Routine) -> dict[Variable, int]:
    """Number a routine's own variables, alike only if they are never needed together."""
    foreign = {parameter for callee in routine.callees() for parameter in callee.parameters}
    rivals = {parameter: set(routine.parameters) for parameter in routine.parameters}
    for step in routine.code:
        if isinstance(step.operand, Variable) and step.operand not in foreign:
            rivals.setdefault(step.operand, set())
    for step, live in zip(routine.code, live_after(routine.code), strict=True):
        stores = step.op is Op.STORE or step.write_back
        if stores and isinstance(step.operand, Variable) and step.operand in rivals:
            for other in live & rivals.keys():
                rivals[step.operand].add(other)
                rivals[other].add(step.operand)
    numbers: dict[Variable, int] = {}
    for variable, others in rivals.items():
        taken = {numbers.get(other) for other in others}
        numbers[variable] = next(number for number in range(len(rivals)) if number not in taken)
    return numbers


def _place_variables(routines: Sequence[Routine], first: int) -> int:
    """Put each routine's beyond those of all that it calls. Gives the first word left free."""
    homes: dict[Routine, dict[Variable, int]] = {}
    ends: dict[Routine, int] = {}
    for routine in routines:
        start = max((ends[callee] for callee in routine.callees()), default=first)
        own = {variable: start + number for variable, number in _share_words(routine).items()}
        passed = {p: homes[callee][p] for callee in routine.callees() for p in callee.parameters}
        homes[routine], ends[routine] = own | passed, max(own.values(), default=start - 1) + 1
        for step in routine.code:
            if isinstance(step.operand, Variable):
                step.operand = Word(homes[routine][step.operand], name=step.operand.name)
    return ends[routines[-1]]


def _place_links(routines: Sequence[Routine]) -> int:
    """Likewise, from the memory's last word but one downwards. Gives the words taken.

    A routine that ends with a call may share that routine's link, and jump to it instead.
    """
    depths: dict[Routine, int] = {}
    for routine in routines:
        calls = [
            (s, s.callee, then.op is Op.RETURN) for s, then in pairwise(routine.code) if s.callee
        ]
        depths[routine] = max((depths[callee] + (not last) for _, callee, last in calls), default=1)
        for step, callee, last in calls:
            step.operand = Word(_LAST - depths[callee], name=callee.name)
            step.target, step.callee, step.passes = callee.code[0], None, False
            if last and depths[callee] == depths[routine]:
                step.op = Flow.JUMP
        for step in routine.code:
            if step.op is Op.RETURN:
                step.operand = Word(_LAST - depths[routine])
    return depths[routines[-1]]


def _encode(step: Instruction, places: dict[Instruction, int]) -> int:
    op, operand = step.op, step.operand
    if step.target and op is Flow.JUMP:
        return isa.jump(step.signs, places[step.target])
    if step.target and isinstance(operand, Word):
        return isa.call(operand.address, places[step.target])
    assert isinstance(op, Op) and not isinstance(operand, Variable)
    if isinstance(operand, int):
        return isa.on_constant(op, operand)
    return isa.on_word(op, operand.address, indexed=operand.indexed, write_back=step.write_back)


def _describe(step: Instruction, places: dict[Instruction, int]) -> str:
    name = _JUMPS[step.signs] if step.op is Flow.JUMP else step.op.name + "!" * step.write_back
    what = "" if step.target or step.op in (Op.ABS, Op.POINT) else str(step.operand)
    if isinstance(word := step.operand, Word):
        what = f"[{word.address}{' + X' * word.indexed}] {word.name}"
    if step.target:
        what = f"{places[step.target]} {what}"
    return f"{name:8}{what:32}{step.origin}"


def assemble(routines: Sequence[Routine], operations: int, words: Sequence[int]) -> Program:
    """`routines` has each one after those that it calls, and so the main one last.

    The data memory holds the author's words, the variables, the long constants and, at its end,
    the links, of which the last is the outliner's.
    """
    end, links = _place_variables(routines, len(words)), _place_links(routines)
    code: Code = compact([step for routine in reversed(routines) for step in routine.code])
    pool: dict[int, int] = {}
    for step in code:
        if (
            isinstance(value := step.operand, int)
            and isa.wrapped(value, isa.CONSTANT_BITS) != value
        ):
            step.operand = Word(pool.setdefault(value, end + len(pool)), name=str(value))
    free = isa.DATA_WORDS - end - len(pool) - links
    if free < 0:
        raise CompileError(
            f"the data memory overflows by {-free} of {isa.DATA_WORDS} words: the author has "
            f"{len(words)}, variables take {end - len(words)}, long constants {len(pool)} "
            f"and return addresses {links}"
        )
    if links > 1 << isa.LINK_BITS:
        raise CompileError(f"calls nest {links - 1} deep, and {_LAST - isa.LINKS} is the most")
    code = outline(code, _LAST)
    if len(code) > isa.CODE_WORDS:
        raise CompileError(f"{len(code)} instructions are more than the {isa.CODE_WORDS} that fit")

    places = {step: place for place, step in enumerate(code)}
    data = (*words, *[0] * (end - len(words)), *pool, *[0] * (free + links))
    notes = tuple(_describe(step, places) for step in code)
    return Program(tuple(_encode(step, places) for step in code), data, operations, notes)
