"""Read a recording from a file, in the format that its extension names."""

from collections.abc import Callable, Sequence
from pathlib import Path

from vibzip.host.formats import mat, npy, text
from vibzip.host.formats.channels import Wanted
from vibzip.host.formats.checks import as_recording, checked_rate
from vibzip.host.output import PathLike
from vibzip.host.recording import Recording
from vibzip.model.errors import InputError

__all__ = ["as_recording", "read"]

_READERS: dict[str, Callable[[Path, float | None, Wanted], Recording]] = {
    ".npy": npy.read,
    ".mat": mat.read,
    ".csv": text.read,
    ".tsv": text.read,
    ".txt": text.read,
}


def read(
    path: PathLike, *, rate: float | None = None, channels: Sequence[str | int] | None = None
) -> Recording:
    """Read the given channels of a file, or all of its signals.

    A channel is a name, a number counted from 1, or a part of a name that fits only one. `rate`
    overrides the file's; where neither gives one, the recording's is None.
    """
    rate = None if rate is None else checked_rate(rate)
    try:
        return _read(Path(path), rate, channels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror or error}; check its name and permissions"
        ) from error


def _read(path: Path, rate: float | None, channels: Wanted) -> Recording:
    size = path.stat().st_size
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        raise InputError(f"it is {kind}; give the name of a recording's file")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"its extension is not one that vibzip reads; convert it to {', '.join(_READERS)}"
        )
    if size == 0:
        raise InputError("the file is empty; record or export it again")
    return reader(path, rate, channels)
