"""Compiles a subset of Python for the controller, so that the model's source is the firmware.

Routines are functions, plain or compiled by numba, that do not recurse. A parameter named `node`
is only passed on. Every other value is a signed 32-bit integer. The author sees to it that none
overflows, and that goes for the left side of a comparison less the right, and a loop's counter less
its limit. Global names are constants, routines or operations, and what depends only on constants is
worked out by Python. A branch that a constant rules out is not read.

- `node.words[index]` is the data memory, also after `words = node.words`. An index that varies is
  not checked.
- Statements: assignments, `if`, `while`, `for` over a `range` with a constant step, `break`,
  `continue`, `return` and calls. A loop's variable is not assigned in it, and ends with it.
- Operators: `+ - & | ~`, shifts by 0 to 31, `*` by a constant, `//` and `%` by a constant power
  of two, comparisons, `and or not`, `if else`, `min` and `max` of two, `abs`, `int` and `bool`.
- `:=` may name the condition of an `if` or a `while`, or a term of its `and`, `or` or `not`.
- An operation takes at most one value beside `node`. Its body is not read, so any such routine
  that leaves the data memory alone can be given to the datapath instead.

A word that is written from outside is seen, at the latest, after the next operation or the next
turn of a loop.
"""

from collections.abc import Callable, Sequence
from typing import Any

from vibzip.hdl.controller.assembler import assemble
from vibzip.hdl.controller.code import Routine
from vibzip.hdl.controller.expressions import Reader
from vibzip.hdl.controller.instructions import OPERATION_BITS, CompileError, Program, wrapped
from vibzip.hdl.controller.optimiser import finish, inline, optimise
from vibzip.hdl.controller.statements import Translator
from vibzip.model.jit.native import plain

Function = Callable[..., Any]


def compile_program(
    main: Function, operations: Sequence[Function], words: Sequence[int]
) -> Program:
    """An operation's number is its index, and `words` are the author's words at power-up."""
    if len(operations) > 1 << OPERATION_BITS:
        raise CompileError(f"{len(operations)} operations are more than {1 << OPERATION_BITS}")
    initial = [int(word) for word in words]
    if any(wrapped(word) != word for word in initial):
        raise CompileError("the initial words must be signed integers of 32 bits")
    linked: dict[Function, Routine | int | None] = {plain(f): n for n, f in enumerate(operations)}
    routines: list[Routine] = []

    def link(function: Function) -> Routine | int | None:
        if function not in linked:
            linked[function] = None
            translator = Translator(Reader(function, len(initial), link))
            linked[function] = routine = translator.routine(is_main=function is plain(main))
            routines.append(routine)
        return linked[function]

    link(plain(main))
    routines = _inline(routines)
    for routine in routines:
        routine.code = finish(routine.code)
    return assemble(routines, len(operations), initial)


def _inline(routines: list[Routine]) -> list[Routine]:
    """Optimise each, and keep it only if calling it is shorter than repeating it."""
    for routine in routines:
        routine.code = optimise(routine.code)
    kept = []
    for routine in routines[:-1]:
        routine.code = optimise(routine.code)
        callers = [caller for caller in routines for c in caller.callees() if c is routine]
        size, calls = len(routine.code), len(callers)
        if calls * (size - 1) > size + calls * (1 + len(routine.parameters)):
            kept.append(routine)
        else:
            for caller in dict.fromkeys(callers):
                inline(caller, routine)
    main = routines[-1]
    main.code = optimise(main.code)
    reached = {main}
    for routine in (main, *reversed(kept)):
        if routine in reached:
            reached.update(routine.callees())
    return [routine for routine in (*kept, main) if routine in reached]
