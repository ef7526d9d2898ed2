"""NumPy's .npy files and .npz archives."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from vibzip.host.formats.binary import variables
from vibzip.host.formats.binary.tree import Tree
from vibzip.host.formats.checks import as_table, numbered
from vibzip.host.formats.contents import Contents, Loaded, Signal
from vibzip.host.formats.outline import Outline
from vibzip.host.formats.spool import columns_of
from vibzip.model.errors import InputError


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, SyntaxError, OverflowError, TokenError) as error:
        raise InputError(
            "it is cut short, damaged or not a plain array of numbers; "
            "save the samples again with numpy.save"
        ) from error
    if array.dtype.names:
        tree = Tree()
        tree.add((), array)
        yield variables.contents(tree)
    else:
        table = as_table(array)
        signals = [Signal(name) for name in numbered(table.shape[1])]
        yield Contents(signals, {}, lambda chosen: Loaded(columns_of(table, chosen)))


@contextmanager
def read_archive(path: Path) -> Iterator[Contents]:
    tree = Tree()
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        for name in archive:
            try:
                tree.add((name,), archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                tree.leave_out((name,), "pickled, which is unsafe to load")
    yield variables.contents(tree)


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    length, names = outline.length, outline.names
    shape = (int(length),) if len(names) == 1 else (int(length), len(names))
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for chunk in chunks:
        file.write(chunk.astype("<f8", copy=False).tobytes())
