"""How the integer model is compiled to machine code, with numba."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.cgutils import false_bit, get_or_insert_function, true_bit
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

int32, int64 = (cast(Callable[[int], int], kind) for kind in (np.int32, np.int64))
"""numba works in 64 bits unless told otherwise, and a vector holds more narrow numbers."""


def kernel(function: Function, **options: Any) -> Function:
    """For a function that allocates nothing, and that is called from other compiled functions.

    Without numba's runtime, passing an array costs no reference count.
    """
    options |= {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
    compiled = numba.njit(**options)(function)
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(_widened, args)), kws)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A kernel for inner loops, whose constant arguments and tuples must stay out of memory."""
    return kernel(function, forceinline=True)


def plain(function: Function) -> Function:
    """The Python function behind a kernel, which needs no compiling."""
    return cast(Function, getattr(function, "py_func", function))


def _count_leading_zeros(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctlz(args[0], true_bit)


leading_zeros = cast(Callable[[int], int], intrinsic(_count_leading_zeros))
"""Of a 64-bit number that is not 0, in one instruction. For compiled functions only."""


def _expect_false(_: Any, condition: Any) -> Any:
    def write(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(false_bit.type, [false_bit.type] * 2)
        expect = get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [args[0], false_bit])

    return types.boolean(types.boolean), write


seldom = cast(Callable[[bool], bool], intrinsic(_expect_false))
"""A condition, whose branch is then given neither registers nor a place in the loop."""


def _widened(argument: Any) -> Any:
    """numba would compile a kernel anew for every constant and every width that it is given."""
    whole = isinstance(argument, types.Integer | types.Boolean | types.IntEnumMember)
    return types.int64 if whole else argument


@cache
def _sources() -> str:
    """A digest of the files that kernels take code or constants from."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


class _Cache(FunctionCache):
    """numba would get its whole compiler ready, which takes half a second, only to load code."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def entry(function: Function, **options: Any) -> Function:
    """For a function that Python calls. It is kept on disk, and lets other threads run.

    numba would notice a change only in the function's own file, not in those of its kernels. It
    names what it keeps after the function, so the name is made to change with any of them.
    """
    function.__qualname__ += f"_{_sources()}"
    options.setdefault("nogil", True)
    options |= {"no_cfunc_wrapper": True, "error_model": "numpy"}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def brief(function: Function) -> Function:
    """An entry that is done with a segment sooner than another thread could take its turn."""
    return entry(function, nogil=False)


def long_summing(function: Function, **options: Any) -> Function:
    """An entry that may add floats up in any order, which lets its loops vectorise."""
    return entry(function, fastmath={"reassoc", "contract", "nsz"}, **options)


def summing(function: Function) -> Function:
    """The same, and `brief`."""
    return long_summing(function, nogil=False)


class _FirstCompilation(event.Listener):
    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify: Callable[[], None] | None = notify

    def on_start(self, _: Any) -> None:
        if notify := self._notify:
            self._notify = None
            notify()

    def on_end(self, _: Any) -> None:
        pass


def on_compiling(notify: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within this, `notify` is called before anything that is not on disk yet is compiled."""
    return event.install_listener("numba:compile", _FirstCompilation(notify))
