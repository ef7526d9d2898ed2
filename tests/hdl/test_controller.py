"""Programs must make the same calls in Python as they do once compiled for the controller."""

import ast
import json
import random
import runpy
from contextlib import suppress
from enum import IntEnum

import pytest

from vibzip.hdl.controller import CompileError, Controller, compile_program
from vibzip.model.dsp import fixed
from vibzip.model.jit.native import kernel
from vibzip.sim.emulator import Emulator
from vibzip.sim.random_programs import WORDS, random_program
from vibzip.sim.verilator import run_bench

LOWEST, HIGHEST = -(2**31), 2**31 - 1
EXTREMES = [LOWEST, LOWEST + 1, HIGHEST, HIGHEST - 1, 0, 1, -1, 2**30, -(2**30), 0x55555555]


class Word(IntEnum):
    INBOX = WORDS
    FLAG = WORDS + 1
    SPARE = WORDS + 2


INITIAL = [*range(-8, WORDS - 8), LOWEST, 0, 0]


class Finished(Exception):
    pass


class Node:
    """Notes the calls, and gives them seeded results."""

    def __init__(self, limit):
        self.words, self.calls, self.dice, self.limit = list(INITIAL), [], random.Random(0), limit

    def note(self, operation, argument=None, result=None, loads=(), late=()):
        if len(self.calls) == self.limit:
            raise Finished
        number = OPERATIONS.index(operation)
        self.calls.append(
            dict(operation=number, argument=argument, result=result, loads=loads, late=late)
        )
        for row, word in (*loads, *late):
            self.words[row] = word
        return result


def take(node):
    return node.note(take, result=node.dice.choice((0, 1, 2, -1, node.dice.randint(-999, 999))))


def give(node, value):
    node.note(give, int(value))


def swap(node, value):
    return node.note(swap, int(value), node.dice.randint(-9, 9))


def extreme(node):
    return node.note(extreme, result=node.dice.choice([*EXTREMES, node.dice.randint(LOWEST, 0)]))


def receive(node):
    node.note(receive, loads=[(Word.INBOX, node.dice.choice((-(2**15), 2**15 - 1, -1, 0, 77)))])


def request(node):
    node.note(request, late=[(Word.FLAG, 1)])


OPERATIONS = [take, give, swap, extreme, receive, request]


def clamp(value, low, high):
    return min(max(value, low), high)


def is_odd(value: int) -> bool:
    """Annotations and docstrings are ignored."""
    if value & 1:  # noqa: SIM103
        return True
    return False


def at_the_extremes(node):
    while True:
        a, b, places = extreme(node), extreme(node), take(node) & 31
        give(node, clamp(a, b, 2**30))
        give(node, clamp(b, LOWEST, a))
        give(node, a & b)
        give(node, ~a | b)
        give(node, a >> places)
        give(node, a >> 31 << 31)
        give(node, a >> places << places)
        give(node, (a >> 1) + (b >> 1))
        give(node, (a >> 5) * -23)
        give(node, int(a < 0) + 2 * int(a > 0) + 4 * int(a == 0) + 8 * int(not b))
        if a > 0 and is_odd(b):
            give(node, HIGHEST - a)
        elif a < 0 and a > LOWEST:
            give(node, abs(a) if b else -a)
        if (a < 0) == (b < 0):
            give(node, int(a <= b))
        if fixed.WORD_BITS > 99:
            give(node, a / b)
        give(node, node.words[Word.INBOX])
        receive(node)
        give(node, node.words[Word.INBOX])
        node.words[Word.FLAG] = 0
        request(node)
        while not node.words[Word.FLAG]:
            pass


def calls_of(main, limit):
    node = Node(limit)
    with suppress(Finished):
        main(node)
    return node.calls


def written(tmp_path, text):
    (path := tmp_path / "firmware.py").write_text(text)
    return runpy.run_path(str(path), {f.__name__: f for f in OPERATIONS})["main"]


def fits(value):
    if abs(value) >= 2**29:
        raise Finished
    return value


class StopBeforeOverflow(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        local = isinstance(node, ast.Name) and len(node.id) == 1
        read = (local or isinstance(node, ast.Subscript)) and isinstance(node.ctx, ast.Load)
        checked = ast.Call(ast.Name("fits", ast.Load()), [node], [])
        return checked if read or isinstance(node, ast.BinOp) else node


def random_case(tmp_path, seed, routines, limit):
    text, names = random_program(seed, routines), dict(globals())
    exec(ast.unparse(StopBeforeOverflow().visit(ast.parse(text))), names)
    program = compile_program(written(tmp_path, text), OPERATIONS, INITIAL)
    return program, calls_of(names["main"], limit)


def on_the_processor(tmp_path, program, calls):
    (path := tmp_path / "calls.json").write_text(json.dumps(calls))
    run_bench(Controller(program), "codecs.controller", calls=str(path), spare=Word.SPARE)


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_compile_faithfully(tmp_path, seed):
    """In the emulator, which can try many more programs than Verilator can."""
    program, calls = random_case(tmp_path, seed, routines=4, limit=300)
    emulator, result = Emulator(program), None
    for call in calls:
        operation, argument = emulator.resume(result)
        assert operation == call["operation"] and call["argument"] in (None, argument)
        result = call["result"]


@pytest.mark.parametrize("value", ["a + a", "-a - a - 1", "abs(-a - a)", "a << 1", "1 >> a"])
def test_the_emulator_stops_at_an_overflow_and_names_its_line(tmp_path, value):
    main = written(tmp_path, f"def main(node):\n a = take(node)\n give(node, {value})")
    emulator = Emulator(compile_program(main, OPERATIONS, INITIAL))
    emulator.resume()
    with pytest.raises(OverflowError, match=r"firmware\.py:3$"):
        emulator.resume(2**30)


def test_processor_runs_a_program_that_spans_three_banks(tmp_path):
    program, calls = random_case(tmp_path, seed=7, routines=30, limit=1500)
    # If the compiler changes, another seed may be needed to fill seven block RAMs.
    assert 1536 < len(program.code) <= 1792 and len(calls) == 1500
    on_the_processor(tmp_path, program, calls)


def test_processor_at_the_extremes_and_with_loaded_words(tmp_path):
    program = compile_program(at_the_extremes, OPERATIONS, INITIAL)
    on_the_processor(tmp_path, program, calls_of(at_the_extremes, 3000))


def test_kernels_compile_as_their_functions_do():
    wrapped_operations = [kernel(operation) for operation in OPERATIONS]
    program = compile_program(kernel(at_the_extremes), wrapped_operations, INITIAL)
    assert program == compile_program(at_the_extremes, OPERATIONS, INITIAL)
    assert "test_controller.py:" in program.listing()


@pytest.mark.parametrize(
    "statement",
    [
        *("give(node, a * a)", "give(node, a ^ 1)", "a //= 3", "a = 1.5", "a = 2**31", "a <<= 32"),
        *("a = [a]", "a = node", "a = node.other", "node.words[19] = 0", "a = node.words[-1]"),
        *("a = a or 2", "a = min(a, a, a)", "a = missing", "b = b + 1", "assert a", "main(node)"),
        *("give(a)", "give(node, value=a)", "a = idle(node)", "idle(node, a)", "a, b = a"),
        *("for i in range(0, 9, a): pass", "for i in range(9): i = 1", "for i in (1, 2): pass"),
        *("give(node, i)", "a = a + (a := 1)"),
    ],
)
def test_what_the_language_lacks_is_refused_by_line(tmp_path, statement):
    lines = "def idle(node): pass", "def main(node):", " for i in range(2): a = take(node)"
    main = written(tmp_path, "\n".join([*lines, f" {statement}"]))
    with pytest.raises(CompileError, match=r"^firmware\.py:4: "):
        compile_program(main, OPERATIONS, INITIAL)


def test_a_full_data_memory_is_explained():
    with pytest.raises(CompileError, match=r"overflows by \d+ of 256 words: the author has 255"):
        compile_program(at_the_extremes, OPERATIONS, [0] * 255)
