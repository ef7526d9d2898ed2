"""Read a recording from a file, in the format that its extension names."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np

from vibzip.host.formats.binary import hdf5, mat, npy, parquet, tdms, uff, wav
from vibzip.host.formats.channels import Wanted, choose, listing
from vibzip.host.formats.checks import as_recording, checked_rate
from vibzip.host.formats.contents import Contents, Rates, Signal
from vibzip.host.formats.extensions import FORMATS, format_of
from vibzip.host.formats.text import lvm, text
from vibzip.host.output import PathLike
from vibzip.host.recording import Recording
from vibzip.model.errors import InputError, VibzipError

_READERS: dict[str, Callable[[Path], AbstractContextManager[Contents]]] = {
    "NumPy": npy.read,
    "NumPy archive": npy.read_archive,
    "MAT": mat.read,
    "WAV": wav.read,
    "text": text.read,
    "HDF5": hdf5.read,
    "Parquet": parquet.read,
    "TDMS": tdms.read,
    "UFF": uff.read,
    "LVM": lvm.read,
}


def read(
    path: PathLike, *, rate: float | None = None, channels: Sequence[str | int] | None = None
) -> Recording:
    """Read the given channels of a file, or all of its signals.

    A channel is a name, a number counted from 1, or a part of a name that fits only one. `rate`
    overrides the file's; where neither gives one, the recording's is None.
    """
    rate = None if rate is None else checked_rate(rate)
    with opened(path) as contents:
        chosen = chosen_in(contents, channels)
        signals = [contents.signals[i] for i in chosen]
        if not alike(signals):
            raise InputError(
                "its signals differ in length; choose some of one length with --channel: "
                + listing([_with_size(signal, signals) for signal in signals])
            )
        loaded = contents.load(chosen)
        return labelled(loaded.samples, rate or only_rate(loaded.rates()), signals)


@contextmanager
def opened(path: PathLike) -> Iterator[Contents]:
    """The file's contents. Whatever fails while they are in use is told with the file's name."""
    try:
        kind = _format(Path(path))
        try:
            with _READERS[kind](Path(path)) as contents:
                yield contents
        except (VibzipError, MemoryError):
            raise
        except Exception as error:  # the libraries raise dozens of types, by where the damage lies
            raise InputError(
                f"it is cut short, damaged or not in the {kind} format that its name says; "
                "copy or export it again"
            ) from error
    except VibzipError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror or error}; check its name and permissions"
        ) from error


def chosen_in(contents: Contents, channels: Wanted) -> list[int]:
    names = [signal.name for signal in contents.signals]
    if not names:
        found = listing([f"{name} ({why})" for name, why in contents.left_out.items()])
        raise InputError(
            f"it holds no signal{found and ', only ' + found}; export real samples over time"
        )
    return choose(names, channels, [signal.unit for signal in contents.signals], contents.left_out)


def alike(signals: Sequence[Signal]) -> bool:
    return len({signal.shape for signal in signals}) == 1


def labelled(samples: np.ndarray, rate: float | None, signals: Sequence[Signal]) -> Recording:
    return as_recording(samples, rate, [s.name for s in signals], [s.unit for s in signals])


def only_rate(rates: Rates) -> float | None:
    if len(set(rates.values())) > 1:
        found = listing([f"{source} gives {rate:.10g} Hz" for source, rate in rates.items()])
        raise InputError(
            f"the sample rate is unclear: {found}; give --rate, or choose signals with --channel"
        )
    return next((checked_rate(rate) for rate in rates.values()), None)


def _with_size(signal: Signal, others: Sequence[Signal]) -> str:
    mixed = signal.rate and any(other.rate != signal.rate for other in others)
    rate = f" at {signal.rate:.10g} Hz" if mixed else ""
    return f"{signal.name} ({'×'.join(map(str, signal.shape))}{rate})"


def _format(path: Path) -> str:
    size = path.stat().st_size
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        raise InputError(f"it is {kind}; give the name of a recording's file")
    if not (name := format_of(path)):
        raise InputError(
            f"its extension is not one that vibzip reads; convert it to {', '.join(FORMATS)}"
        )
    if size == 0:
        raise InputError("the file is empty; record or export it again")
    path.open("rb").close()  # so that a lack of permission does not pass for damage
    return name
