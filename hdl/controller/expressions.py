"""Reads the expressions of one Python function into trees, and refuses what the language lacks."""

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any, NoReturn

from vibzip.hdl.controller import trees
from vibzip.hdl.controller.code import Routine, Variable, Word
from vibzip.hdl.controller.instructions import BITS, DATA_WORDS, CompileError, Op, Sign, wrapped
from vibzip.hdl.controller.trees import Call, Element, Named, Product, Tree, binary, choice
from vibzip.model.jit.native import plain

NODE, WORDS = "node", "node.words"
_OPERATORS = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUB,
    ast.BitAnd: Op.AND,
    ast.BitOr: Op.OR,
    ast.LShift: Op.LEFT,
    ast.RShift: Op.RIGHT,
}
_COMPARISONS = {
    ast.Lt: Sign.NEGATIVE,
    ast.LtE: Sign.NEGATIVE | Sign.ZERO,
    ast.Eq: Sign.ZERO,
    ast.NotEq: Sign.NONZERO,
    ast.GtE: Sign.POSITIVE | Sign.ZERO,
    ast.Gt: Sign.POSITIVE,
}


class Reader:
    """`link` gives a function's routine or its number as an operation, or None while it is open."""

    def __init__(
        self, function: Any, words: int, link: Callable[[Any], Routine | int | None]
    ) -> None:
        lines, first = inspect.getsourcelines(function)
        module = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1)
        self.definition = module.body[0]
        self._file, self._words, self._link = Path(function.__code__.co_filename).name, words, link
        self._globals = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        self._locals = {name: Variable(name) for name in function.__code__.co_varnames}
        self.variables: dict[str, Variable] = {}
        """The locals that have a value, so far in the text."""
        self.aliases = {WORDS}
        """The names of the data memory."""
        self._conditions: set[ast.expr] = set()

    def assigned(self, name: str) -> Variable:
        return self.variables.setdefault(name, self._locals[name])

    def origin(self, at: Any) -> str:
        return f"{self._file}:{at.lineno}"

    def refuse(self, at: Any, reason: str = "is not in the controller's language") -> NoReturn:
        raise CompileError(f"{self.origin(at)}: `{ast.unparse(at).splitlines()[0]}` {reason}")

    def _is_static(self, at: ast.expr) -> bool:
        return not any(
            (isinstance(part, ast.Name) and part.id in self._locals)
            or (isinstance(part, ast.Call) and not hasattr(builtins, ast.unparse(part.func)))
            for part in ast.walk(at)
        )

    def static(self, at: ast.expr) -> Any:
        """The value of an expression without locals."""
        if not self._is_static(at):
            self.refuse(at)
        try:
            return eval(compile(ast.Expression(at), self._file, "eval"), self._globals)
        except Exception as error:  # the author's own expression, which may raise anything
            self.refuse(at, f"has no value: {error}")

    def condition(self, at: ast.expr) -> Tree:
        """Of an `if` or a `while`. It, and the terms of its logic, may be named with `:=`."""
        terms = [at]
        while terms:
            self._conditions.add(term := terms.pop())
            match term:
                case ast.BoolOp(_, operands):
                    terms += operands
                case ast.UnaryOp(ast.Not(), operand):
                    terms.append(operand)
        return self.value(at, truth=True)

    def value(self, at: ast.expr, *, truth: bool = False) -> Tree:
        """With `truth`, it only matters whether the value is zero."""
        if self._is_static(at):
            constant = self.static(at)
            if not isinstance(constant, Integral) or wrapped(int(constant)) != int(constant):
                self.refuse(at, f"is not a signed integer of {BITS} bits")
            return int(constant)
        match at:
            case ast.Name(name) if name != NODE:
                return self.variables.get(name) or self.refuse(at, "has no value here")
            case ast.NamedExpr(ast.Name(name), value) if at in self._conditions:
                named = self.value(value)
                return Named(self.assigned(name), named)
            case ast.Subscript():
                return self.word(at)
            case ast.BinOp(left, operator, right):
                return self.combine(at, operator, self.value(left), self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return choice(self.value(operand, truth=True), Sign.NONZERO, 0, 1)
            case ast.UnaryOp(ast.USub() | ast.Invert() as operator, operand):
                return binary(Op.SUB, -isinstance(operator, ast.Invert), self.value(operand))
            case ast.BoolOp(operator, operands):
                return self._logic(isinstance(operator, ast.Or), operands, truth)
            case ast.Compare():
                return self._comparison(at)
            case ast.IfExp(test, then, otherwise):
                if isinstance(condition := self.value(test, truth=True), int):
                    return self.value(then if condition else otherwise, truth=truth)
                arms = self.value(then, truth=truth), self.value(otherwise, truth=truth)
                return choice(condition, Sign.NONZERO, *arms)
            case ast.Call(keywords=[]):
                return self.call(at)
        self.refuse(at)

    def word(self, at: ast.Subscript) -> Word | Element:
        if ast.unparse(at.value) not in self.aliases:
            self.refuse(at)
        index, base = trees.split(self.value(at.slice))
        if index != 0:
            return Element(base % DATA_WORDS, index)
        if not 0 <= base < self._words:
            self.refuse(at, f"is not among the {self._words} words")
        return Word(base)

    def combine(self, at: ast.AST, operator: ast.operator, left: Tree, right: Tree) -> Tree:
        if op := _OPERATORS.get(type(operator)):
            if op in (Op.LEFT, Op.RIGHT) and isinstance(right, int) and not 0 <= right < BITS:
                self.refuse(at, f"does not shift by 0 to {BITS - 1}")
            return binary(op, left, right)
        match operator, left, right:
            case ast.Mult(), int(first), int(second):
                return wrapped(first * second)
            case (ast.Mult(), value, int(factor)) | (ast.Mult(), int(factor), value):
                return Product(value, factor)
            case ast.FloorDiv(), _, int(power) if power > 0 and power.bit_count() == 1:
                return binary(Op.RIGHT, left, power.bit_length() - 1)
            case ast.Mod(), _, int(power) if power > 0 and power.bit_count() == 1:
                return binary(Op.AND, left, power - 1)
        self.refuse(at)

    def _logic(self, either: bool, operands: list[ast.expr], truth: bool) -> Tree:
        first = self.value(operands[0], truth=truth)
        if len(operands) == 1 or (isinstance(first, int) and bool(first) == either):
            return first
        if either and not truth and not trees.is_truth(first):
            self.refuse(operands[0], "must be a comparison, since `or` gives its value here")
        rest = self._logic(either, operands[1:], truth)
        return choice(first, Sign.NONZERO, *((1, rest) if either else (rest, 0)))

    def _comparison(self, at: ast.Compare) -> Tree:
        sides = [self.value(side) for side in (at.left, *at.comparators)]
        if not all(map(trees.is_pure, sides[1:-1])):
            self.refuse(at, "has a call between two comparisons")
        result: Tree = 1
        for place, operator in reversed(list(enumerate(at.ops))):
            signs = _COMPARISONS.get(type(operator)) or self.refuse(at)
            result = choice(binary(Op.SUB, sides[place], sides[place + 1]), signs, result, 0)
        return result

    def call(self, at: ast.Call, *, used: bool = True) -> Tree:
        function = plain(self.static(at.func))
        nodes = [ast.unparse(argument) == NODE for argument in at.args]
        given = [argument for argument, node in zip(at.args, nodes, strict=True) if not node]
        values = [self.value(argument, truth=function is bool) for argument in given]
        match function, values:
            case builtins.min | builtins.max, [left, right]:
                return binary(Op.MIN if function is min else Op.MAX, left, right)
            case builtins.abs, [value]:
                return binary(Op.ABS, value, 0)
            case builtins.int, [value]:
                return value
            case builtins.bool, [value]:
                return choice(value, Sign.NONZERO)
        if not inspect.isfunction(function):
            self.refuse(at)
        if (callee := self._link(function)) is None:
            self.refuse(at, "is recursive")
        if isinstance(callee, int) and len(values) > 1:
            self.refuse(at, "must pass at most one value to an operation")
        if nodes != [name == NODE for name in inspect.signature(function).parameters]:
            self.refuse(at, "does not match the routine's parameters")
        if used and not isinstance(callee, int) and not callee.gives_value:
            self.refuse(at, "returns nothing")
        return Call(callee, tuple(values))
