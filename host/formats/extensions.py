"""Which file names are those of recordings. Asking this loads none of the readers."""

import os
from pathlib import Path

FORMATS = {
    ".npy": "NumPy",
    ".npz": "NumPy archive",
    ".mat": "MAT",
    ".wav": "WAV",
    **dict.fromkeys((".csv", ".tsv", ".txt"), "text"),
    **dict.fromkeys((".h5", ".hdf5"), "HDF5"),
    ".parquet": "Parquet",
    ".tdms": "TDMS",
    **dict.fromkeys((".uff", ".unv"), "UFF"),
    ".lvm": "LVM",
}


def format_of(path: str | os.PathLike[str]) -> str | None:
    return FORMATS.get(Path(path).suffix.lower())


def is_recording(path: str | os.PathLike[str]) -> bool:
    """Whether the name ends as that of a file which `read` takes."""
    return format_of(path) is not None
