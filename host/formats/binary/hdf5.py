"""HDF5 files, and MATLAB's version 7.3, which is HDF5 with conventions of its own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vibzip.host.formats.binary import variables
from vibzip.host.formats.binary.tree import Place, Tree, Variable
from vibzip.host.formats.contents import Contents
from vibzip.host.formats.extra import library
from vibzip.host.formats.spool import VALUES_PER_BLOCK, mapped
from vibzip.model.errors import InputError

MATLAB_OBJECT = "a MATLAB object, such as a table; save its columns as plain arrays"
_MOST_LABELS = 4096


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    h5py, tree = library("h5py"), Tree("/")

    def visit(name: str, node: Any) -> None:
        place = tuple(name.split("/"))
        if "pandas_type" in node.attrs:
            # Its index and its columns' names lie apart from the values, partly pickled.
            raise InputError("it is a pandas store; save the table with to_parquet")
        tree.add_attributes(place, node.attrs)
        if not isinstance(node, h5py.Dataset):
            return
        if node.shape is None:
            tree.leave_out(place, "empty")
        elif h5py.check_string_dtype(node.dtype) and node.size <= _MOST_LABELS:
            tree.add(place, node[()])
        elif node.dtype.names:
            for field in node.dtype.names:
                tree.add_variable(_variable((*place, field), node, field=field))
        else:
            variable = _variable(place, node)
            tree.add_variable(variable._replace(whole=partial(_mapped, path, node, variable)))

    with h5py.File(path, "r") as file:
        tree.add_attributes((), file.attrs)
        file.visititems(visit)
        yield variables.contents(tree)


def _mapped(path: Path, node: Any, variable: Variable) -> np.ndarray | None:
    """Only a data set that is stored in one piece, uncompressed, has an offset."""
    offset, stored = node.id.get_offset(), node.id.get_type()
    if offset is None or stored != library("h5py").h5t.py_create(variable.dtype):
        return None
    return mapped(path, offset, variable.dtype, variable.shape)


@contextmanager
def read_matlab(path: Path) -> Iterator[Contents]:
    tree = Tree()
    with library("h5py").File(path, "r") as file:
        for name in file:
            if not name.startswith("#"):  # #refs# and #subsystem# are reached from the variables
                _add_matlab(tree, (name,), file[name])
        yield variables.contents(tree)


def _add_matlab(tree: Tree, place: Place, node: Any) -> None:
    if "MATLAB_object_decode" in node.attrs:
        tree.leave_out(place, MATLAB_OBJECT)
    elif "MATLAB_sparse" in node.attrs or _class(node) == "logical":
        tree.leave_out(place, "not a plain array")
    elif _class(node) == "char":
        tree.add(place, _strings(node))
    elif node.attrs.get("MATLAB_empty"):  # its values are its dimensions
        tree.leave_out(place, "empty")
    elif not hasattr(node, "dtype"):
        for name in node:
            _add_matlab(tree, (*place, name), node[name])
    elif node.dtype == object:
        _add_references(tree, place, node)
    elif node.dtype.names:
        tree.leave_out(place, "complex")
    else:
        tree.add_variable(_variable(place, node, transposed=True))


def _add_references(tree: Tree, place: Place, node: Any) -> None:
    """A cell array, or else one field of an array of structs, whose numbers go before it."""
    items = [node.file[reference] for reference in node[()].T.flat]
    if _class(node) == "cell" and all(_class(item) == "char" for item in items):
        tree.add(place, [_strings(item) for item in items])
        return
    for number, item in enumerate(items, 1):
        at = len(place) if _class(node) == "cell" else -1
        inner = (*place[:at], str(number), *place[at:]) if len(items) > 1 else place
        _add_matlab(tree, inner, item)


def _class(node: Any) -> str:
    return np.asarray(node.attrs.get("MATLAB_class", "")).astype(str).item()


def _strings(node: Any) -> list[str]:
    if node.attrs.get("MATLAB_empty"):
        return [""]
    return [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in node[()].T]


def _variable(place: Place, node: Any, field: str = "", transposed: bool = False) -> Variable:
    """With dimensions of 1 dropped. MATLAB stores its dimensions in reverse."""
    axes = [axis for axis, size in enumerate(node.shape) if size != 1][:: -1 if transposed else 1]
    dtype = node.dtype[field] if field else node.dtype
    shape = (*(node.shape[axis] for axis in axes), *dtype.shape) or (1,)
    return Variable(place, shape, dtype.base, partial(_blocks, node, field, axes, shape))


def _blocks(node: Any, field: str, axes: list[int], shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    source = node.fields(field) if field else node
    if not axes:
        yield np.reshape(source[()], shape)
        return
    # Whole chunks, so that none is decompressed twice.
    chunk = node.chunks[axes[0]] if node.chunks else 1
    step = chunk * max(1, VALUES_PER_BLOCK // (chunk * math.prod(shape[1:])))
    for start in range(0, shape[0], step):
        block = source[(slice(None),) * axes[0] + (slice(start, start + step),)]
        yield np.moveaxis(block, axes[0], 0).reshape(-1, *shape[1:])
