"""MATLAB files: vectors, matrices, and structs and cells of them."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from vibzip.host.formats.binary import hdf5, variables
from vibzip.host.formats.binary.tree import Tree
from vibzip.host.formats.contents import Contents
from vibzip.host.formats.outline import Outline
from vibzip.host.formats.spool import write_columns
from vibzip.model.errors import InputError

# A matrix element up to its values: the tag, array flags, dimensions, name and the values' tag.
# Packed here because scipy cannot stream.
_MATRIX = struct.Struct("=II IIII IIii II8s II")
_INT8, _INT32, _UINT32, _DOUBLE, _ELEMENT, _DOUBLE_CLASS = 1, 5, 6, 9, 14, 6
_HDF5_BASED = 2


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    from scipy.io import matlab

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == _HDF5_BASED:
            with hdf5.read_matlab(path) as contents:
                yield contents
            return
        loaded = matlab.loadmat(file, simplify_cells=True)
    tree = Tree()
    for name, value in loaded.items():
        if isinstance(value, matlab.MatlabOpaque):
            tree.leave_out((name,), hdf5.MATLAB_OBJECT)
        elif not name.startswith("__"):
            tree.add((name,), value)
    yield variables.contents(tree)


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    from scipy.io import savemat

    length, rate, names, units, first = outline
    size = 8 * length * len(names)
    if _MATRIX.size + size >= 1 << 31:
        raise InputError(
            f"a MAT variable holds under 2 GiB, not {size / 2**30:.1f} GiB; "
            "write .parquet or .npy instead, or a part with --start and --end"
        )
    labels = {"names": np.array(names, object), "units": np.array(units, object)}
    savemat(file, {"fs": rate, **labels} | ({"start_time": first / rate} if first else {}))
    file.write(
        _MATRIX.pack(
            *(_ELEMENT, _MATRIX.size - 8 + size),
            *(_UINT32, 8, _DOUBLE_CLASS, 0),
            *(_INT32, 8, length, len(names)),
            *(_INT8, 4, b"data"),
            *(_DOUBLE, size),
        )
    )
    starts, row = [file.tell() + 8 * length * i for i in range(len(names))], 0
    for chunk in chunks:
        write_columns(file, chunk, starts, row, float)
        row += len(chunk)
