"""Write a recording to a file, in the format that its extension names."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from vibzip.host.formats.binary import mat, npy, parquet, uff_out, wav
from vibzip.host.formats.checks import checked_rate
from vibzip.host.formats.outline import Outline
from vibzip.host.formats.text import text_out
from vibzip.host.output import PathLike, replacing
from vibzip.model.errors import InputError

_WRITERS = {
    ".npy": npy.write,
    ".csv": text_out.write,
    ".wav": wav.write,
    ".mat": mat.write,
    ".parquet": parquet.write,
    ".uff": uff_out.write,
    ".unv": uff_out.write,
}


def write(
    path: PathLike,
    chunks: Iterable[np.ndarray],
    *,
    length: int,
    rate: float,
    names: Sequence[str],
    units: Sequence[str],
    first: int = 0,
) -> None:
    """Stream float64 chunks of the shape (n, channels), `length` samples in all. NaN is a gap.

    The file appears whole or not at all. A time column starts at the sample number `first`.
    """
    writer = _WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise InputError(f"cannot write {path}: end its name in one of {', '.join(_WRITERS)}")
    outline = Outline(length, checked_rate(rate), names, units, first)
    with replacing(path) as file:
        writer(file, _counted(chunks, length, len(names)), outline)


def _counted(chunks: Iterable[np.ndarray], length: int, channels: int) -> Iterator[np.ndarray]:
    """Headers are written first, so chunks that contradict them would make a corrupt file."""
    total = 0
    for chunk in chunks:
        if chunk.shape[1:] != (channels,):
            raise ValueError(f"a chunk has the shape {chunk.shape}, not (n, {channels})")
        total += len(chunk)
        yield chunk
    if total != length:
        raise ValueError(f"the chunks hold {total} samples, not {length}")
