"""NumPy's .npy files."""

from collections.abc import Iterable
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from vibzip.host.formats.channels import Wanted, choose
from vibzip.host.formats.checks import as_recording, as_table, numbered
from vibzip.host.formats.outline import Outline
from vibzip.host.recording import Recording
from vibzip.model.errors import InputError


def read(path: Path, rate: float | None, channels: Wanted) -> Recording:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, SyntaxError, OverflowError, TokenError) as error:
        raise InputError(
            "it is cut short, damaged or not a plain array of numbers; "
            "save the samples again with numpy.save"
        ) from error
    table = as_table(array)
    names = numbered(table.shape[1])
    chosen = choose(names, channels)
    return as_recording(_columns(table, chosen), rate, [names[i] for i in chosen])


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    length, names = outline.length, outline.names
    shape = (int(length),) if len(names) == 1 else (int(length), len(names))
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for chunk in chunks:
        file.write(chunk.astype("<f8", copy=False).tobytes())


def _columns(table: np.ndarray, chosen: list[int]) -> np.ndarray:
    """Evenly spaced columns are a view, which leaves the samples on disk; others are copied."""
    step = chosen[1] - chosen[0] if len(chosen) > 1 else 1
    if (np.diff(chosen) == step).all():
        return table[:, chosen[0] :: step][:, : len(chosen)]
    return table[:, chosen]
