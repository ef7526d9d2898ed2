"""Short vectors for compiled functions, which keep them in the processor's vector registers.

numba vectorises plain loops by itself, but not one that carries a vector from turn to turn. These
are LLVM's own vectors, so they run on any processor. `+ - * & | ^ << >>` work lane by lane, on
two vectors or on a vector and a number, and whole numbers wrap. No index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any
_WORD = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({count} x {dtype})")


@register_model(_Vector)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _operation(typer: Callable[..., Any]) -> Callable[..., Lanes]:
    """`typer` takes the arguments' types, and gives the signature and what writes the code."""
    return cast(Callable[..., Lanes], intrinsic(prefer_literal=True)(typer))


def _shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, len(places))(places))


def _address(context: Any, builder: Any, kind: Any, values: Any, vector: Any) -> Any:
    """`values` start with an array of this `kind`, and an index."""
    assert kind.layout == "C", "lanes lie side by side"
    data = context.make_array(kind)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


@_operation
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """A constant `count` of a contiguous array's elements, from `index`, as if it were flat."""
    result = _Vector(array.dtype, count.literal_value)

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = context.get_value_type(result)
        return builder.load(_address(context, builder, array, values, vector), align=1)

    return result(array, types.intp, count), write


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`. The array's whole numbers may be the narrower."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = context.get_value_type(_Vector(array.dtype, lanes.count))
        value = values[2] if array.dtype == lanes.dtype else builder.trunc(values[2], vector)
        builder.store(value, _address(context, builder, array, values, vector), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), write


@_operation
def scatter(_: Any, array: Any, index: Any, stride: Any, lanes: Any) -> Any:
    """`store`, into every `stride`-th element."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        element, place = context.get_value_type(array.dtype), values[1]
        for lane in range(lanes.count):
            value = builder.trunc(builder.extract_element(values[3], _WORD(lane)), element)
            builder.store(value, _address(context, builder, array, (values[0], place), element))
            place = builder.add(place, values[2])
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, lanes), write


@_operation
def load_word(_: Any, array: Any, index: Any) -> Any:
    """Eight bytes of a byte array, from `index` on, as one little-endian number."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, ir.IntType(64)), align=1)

    return types.int64(array, types.intp), write


@_operation
def store_word(_: Any, array: Any, index: Any, word: Any) -> Any:
    """The reverse of `load_word`."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, values, ir.IntType(64)), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.int64), write


@_operation
def pick(_: Any, lanes: Any, places: Any) -> Any:
    """The lanes at a tuple of places. If those are constants, it is one instruction."""
    result = _Vector(lanes.dtype, len(places))

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        picked = context.get_constant_null(result)
        for lane in range(result.count):
            value = builder.extract_element(values[0], builder.extract_value(values[1], lane))
            picked = builder.insert_element(picked, value, _WORD(lane))
        return picked

    return result(lanes, places), write


@_operation
def reverse(_: Any, lanes: Any) -> Any:
    """The lanes in the opposite order."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[0], [*reversed(range(lanes.count))])

    return lanes(lanes), write


@_operation
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """Whole numbers as a wider or narrower numpy `dtype`."""
    result = _Vector(dtype.instance_type, lanes.count)

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        widen = builder.sext if lanes.dtype.signed else builder.zext
        change = widen if result.dtype.bitwidth > lanes.dtype.bitwidth else builder.trunc
        return change(values[0], context.get_value_type(result))

    return result(lanes, dtype), write


@_operation
def widen(_: Any, lanes: Any) -> Any:
    """Floats in double precision."""
    result = _Vector(types.float64, lanes.count)

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.fpext(values[0], context.get_value_type(result))

    return result(lanes), write


@_operation
def float_bits(_: Any, lanes: Any) -> Any:
    """The bits of 32-bit whole numbers once they are floats: an exponent, and then a mantissa."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        floats = builder.sitofp(values[0], ir.VectorType(ir.FloatType(), lanes.count))
        return builder.bitcast(floats, values[0].type)

    return lanes(lanes), write


@_operation
def total(_: Any, lanes: Any) -> Any:
    """The sum of whole numbers."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector, count = values[0], lanes.count
        while count := count // 2:
            upper = [count + lane % count for lane in range(lanes.count)]
            vector = builder.add(vector, _shuffle(builder, vector, vector, upper))
        return builder.extract_element(vector, _WORD(0))

    return lanes.dtype(lanes), write


@_operation
def interleave(_: Any, first: Any, second: Any) -> Any:
    """A lane of each in turn."""
    places = [lane + side * first.count for lane in range(first.count) for side in (0, 1)]
    result = _Vector(first.dtype, len(places))

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[1], places)

    return result(first, first), write


@_operation
def pair_up(_: Any, first: Any, second: Any) -> Any:
    """The same for the low halves of 32-bit lanes."""
    result = _Vector(types.int16, 2 * first.count)

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        low = builder.and_(values[0], values[0].type([0xFFFF] * first.count))
        high = builder.shl(values[1], values[1].type([16] * first.count))
        return builder.bitcast(builder.or_(low, high), context.get_value_type(result))

    return result(first, first), write


@_operation
def dot_pairs(_: Any, words: Any, factors: Any) -> Any:
    """Each two 16-bit lanes times two factors, their own or the only two, added up in 32 bits.

    Processors do that several times as fast as they multiply 32-bit lanes.
    """
    count = words.count

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        left, right = values
        if factors.count < count:
            # Repeated as one 32-bit lane, which takes nothing but a load.
            both = builder.bitcast(right, ir.VectorType(_WORD, 1))
            right = builder.bitcast(_shuffle(builder, both, both, [0] * (count // 2)), left.type)
        wide = ir.VectorType(_WORD, count)
        terms = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
        sides = (_shuffle(builder, terms, terms, [*range(side, count, 2)]) for side in (0, 1))
        return builder.add(*sides)

    return _Vector(types.int32, count // 2)(words, factors), write


@_operation
def negative_part(_: Any, lanes: Any) -> Any:
    """Of whole numbers: 0 in place of those above it."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        zeros = values[0].type(None)
        return builder.select(builder.icmp_signed("<", values[0], zeros), values[0], zeros)

    return lanes(lanes), write


@_operation
def signs(_: Any, lanes: Any) -> Any:
    """Of whole numbers: a bit for each lane, from the lowest, that is set if it is negative."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        negative = builder.icmp_signed("<", values[0], values[0].type(None))
        return builder.zext(builder.bitcast(negative, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes), write


def _alike(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Both operands as vectors: a number is repeated in every lane."""
    (lanes, other), (left, right) = signature.args, values
    if other != lanes:
        number = context.cast(builder, right, other, lanes.dtype)
        right = builder.insert_element(left, number, _WORD(0))
        right = _shuffle(builder, right, right, [0] * lanes.count)
    return left, right


@_operation
def products(_: Any, lanes: Any, other: Any) -> Any:
    """The whole 64-bit products of 32-bit lanes, in an order that only `narrowed` undoes.

    The even lanes come first, since processors multiply every second lane in place. Floats are
    simply multiplied.
    """
    if isinstance(lanes.dtype, types.Float):
        return lanes(lanes, other), lambda *a: a[1].fmul(*_alike(*a), flags=["contract"])
    half = ir.VectorType(ir.IntType(64), lanes.count // 2)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = [builder.bitcast(x, half) for x in _alike(context, builder, signature, values)]
        word = half([32] * half.count)
        even, odd = (
            builder.mul(*(builder.ashr(x, word) for x in operands))
            for operands in ([builder.shl(x, word) for x in pairs], pairs)
        )
        return _shuffle(builder, even, odd, [*range(lanes.count)])

    return _Vector(types.int64, lanes.count)(lanes, other), write


@_operation
def narrowed(_: Any, lanes: Any, shift: Any) -> Any:
    """A sum of `products`, shifted right, in 32 bits. If it is negative, shift by 32 at most.

    Floats stay as they are.
    """
    if isinstance(lanes.dtype, types.Float):
        return lanes(lanes, shift), lambda _, __, ___, values: values[0]
    count = lanes.count

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shifted = builder.lshr(*_alike(context, builder, signature, values))
        words = builder.bitcast(shifted, ir.VectorType(_WORD, 2 * count))
        return _shuffle(builder, words, words, [n // 2 * 2 + n % 2 * count for n in range(count)])

    return _Vector(types.int32, count)(lanes, shift), write


def _extreme(comparison: str) -> Callable[..., Lanes]:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = _alike(context, builder, signature, values)
        return builder.select(builder.icmp_signed(comparison, left, right), left, right)

    return _operation(lambda _, lanes, other: (lanes(lanes, other), write))


minimum, maximum = _extreme("<"), _extreme(">")
"""Of signed whole numbers, lane by lane."""


def _define(symbol: Callable[..., Any], whole: str, real: str = "") -> None:
    """An operator, by the names of LLVM's instructions for it."""

    @type_callable(symbol)
    def _type(_: Any) -> Any:
        return lambda lanes, other: lanes if isinstance(lanes, _Vector) else None

    @lower_builtin(symbol, _Vector, types.Any)
    def _write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = _alike(context, builder, signature, values)
        if isinstance(signature.args[0].dtype, types.Float):
            return getattr(builder, real)(left, right, flags=["contract"])
        return getattr(builder, whole)(left, right)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_")
_define(operator.rshift, "ashr")
_define(operator.lshift, "shl")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
