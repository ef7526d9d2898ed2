"""MATLAB files up to version 7: vectors, matrices and structs of them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vibzip.host.formats import clock
from vibzip.host.formats.channels import Wanted, choose, listing
from vibzip.host.formats.checks import as_recording, as_table, looks_transposed
from vibzip.host.recording import Recording
from vibzip.model.errors import InputError

# A bare `rate` or `freq` is left out: beside vibration it is as often the shaft's.
_RATE_NAME = re.compile(r"(fs|sr|srate|.*sampl(e|ing)_?(rate|freq|frequency))(_?hz)?", re.I)

Variables = dict[str, np.ndarray]


def read(path: Path, rate: float | None, channels: Wanted) -> Recording:
    variables = dict(_real_arrays(_load(path), ""))
    stated = {
        name: value
        for name, value in variables.items()
        if value.size == 1 and _RATE_NAME.fullmatch(_field(name))
    }
    others = {name: value for name, value in variables.items() if name not in stated}
    # Scalars are settings, such as the RPM, unless the file holds nothing longer.
    series = {name: value for name, value in others.items() if value.size > 1} or others
    times = {
        name: value
        for name, value in series.items()
        if value.ndim == 1 and clock.is_time(_field(name), "", value) and clock.rises(value)
    }
    signals = dict(_columns({name: value for name, value in series.items() if name not in times}))
    if not signals:
        raise InputError("it holds no real signal; save one as a numeric vector or matrix")

    candidates = list(signals)
    names = [candidates[i] for i in choose(candidates, channels)]
    if len({signals[name].shape for name in names}) > 1:
        sizes = [f"{name} ({'×'.join(map(str, signals[name].shape))})" for name in names]
        raise InputError(
            "its variables differ in length; choose signals of one length with --channel:\n"
            + listing(sizes)
        )
    samples = np.hstack([as_table(signals[name]) for name in names])
    if rate is None:
        rate = _rate(names, stated, {n: t for n, t in times.items() if len(t) == len(samples)})
    return as_recording(samples, rate, names)


def _load(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    with path.open("rb") as file:
        try:
            return loadmat(file, simplify_cells=True)
        except NotImplementedError:
            raise InputError(
                "MAT version 7.3 is not supported; in MATLAB, save it with save(name, '-v7')"
            ) from None
        except MemoryError:
            raise
        except Exception as error:  # scipy raises a dozen types, by where the damage lies
            raise InputError(
                "it is cut short, damaged or not a MAT file; copy or export it again"
            ) from error


def _real_arrays(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Flatten structs and cells into names such as `bearing.gs` and `runs.2.x`."""
    if isinstance(value, dict):
        for field, inner in value.items():
            if not field.startswith("__"):
                yield from _real_arrays(inner, f"{name}.{field}" if name else field)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, inner in enumerate(value if isinstance(value, list) else value.flat, 1):
            yield from _real_arrays(inner, f"{name}.{number}")
    elif isinstance(value, np.ndarray | int | float):
        array = np.atleast_1d(value)
        if array.dtype.kind in "iuf" and array.size:
            yield name, array


def _columns(series: Variables) -> Iterator[tuple[str, np.ndarray]]:
    """Split matrices. Other shapes stay whole, and are refused only if they are chosen."""
    for name, value in series.items():
        if value.ndim == 2 and not looks_transposed(*value.shape):
            yield from ((f"{name}:{number}", column) for number, column in enumerate(value.T, 1))
        else:
            yield name, value


def _rate(names: list[str], stated: Variables, times: Variables) -> float | None:
    rates: dict[str, float | None] = {}
    for name in names:
        if sources := _nearest(name, stated):
            rates |= {source: float(stated[source][0]) for source in sources}
        else:
            sources = _nearest(name, times)
            rates |= {source: clock.rate_from(times[source], source, "") for source in sources}
    known = {source: rate for source, rate in rates.items() if rate is not None}
    if len(set(known.values())) > 1:
        found = listing([f"{source} gives {rate:g} Hz" for source, rate in known.items()])
        raise InputError(f"the sample rate is unclear: {found}; give --rate")
    return next(iter(known.values()), None)


def _nearest(name: str, variables: Variables) -> list[str]:
    """Those of `variables` in the same struct as `name`, or else in the closest one around it."""
    while name:
        name = _struct(name)
        if found := [other for other in variables if _struct(other) == name]:
            return found
    return []


def _struct(name: str) -> str:
    return name.rpartition(".")[0]


def _field(name: str) -> str:
    return name.rpartition(".")[2]
