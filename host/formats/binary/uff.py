"""Universal files: the time histories among data sets 58 and 58b."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vibzip.host.formats import clock
from vibzip.host.formats.contents import Contents, Loaded, Rates, Signal
from vibzip.host.formats.extra import library
from vibzip.host.formats.spool import side_by_side
from vibzip.model.errors import InputError

_GENERAL, TIME_RESPONSE = 0, 1
TIME_AXIS = 17
_SINGLE, DOUBLE = 2, 4
_MOST_PADDING = 5  # some programs fill the last line of six values with zeros
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")
DELIMITER = "    -1"
_FUNCTION_START = re.compile(rb"    -1 *[\r\n]+ {4}58[ bB\r\n]")
# The increment's field is too short for a rate such as 48828.125 Hz, so an ID line repeats it.
_EXACT_RATE = re.compile(r"Sample rate (\d[\d.e+-]*) Hz")

Header = dict[str, Any]


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    pyuff = library("pyuff")
    with path.open("rb") as file:
        file.seek(-1, 2)
        ended = file.read() != b" "
    if ended:
        yield _contents(pyuff.UFF(str(path)), path)
        return
    # pyuff sees a closing line that is padded with blanks only if a line break follows.
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(path.read_bytes() + b"\n")
        yield _contents(pyuff.UFF(str(copy)), copy)


def _contents(file: Any, path: Path) -> Contents:
    numbers = [int(n) for n in np.flatnonzero(file.get_set_types() == 58)]
    _require_whole(path.read_bytes(), len(numbers))
    headers = {n: file.read_sets(n, header_only=True) for n in numbers}
    names = dict(zip(numbers, _names(list(headers.values())), strict=True))
    reasons = {n: why for n in numbers if (why := _why_no_signal(headers[n]))}
    kept = [n for n in numbers if n not in reasons]

    def load(chosen: list[int]) -> Loaded:
        times: dict[int, np.ndarray] = {}

        def values(n: int) -> Iterator[np.ndarray]:
            function, length = file.read_sets(n), headers[n]["num_pts"]
            if not 0 <= len(function["data"]) - length <= _MOST_PADDING:
                raise InputError(
                    f"{names[n]} holds {len(function['data'])} values, and its header says "
                    f"{length}; export it again"
                )
            if not function["abscissa_spacing"]:
                times[n] = function["x"][:length]
            yield function["data"][:length, None]

        def rates() -> Rates:
            found = {f"the increment of {signals[i].name}": signals[i].rate for i in chosen} | {
                f"the times of {names[n]}": clock.rate_from(x, names[n], _time_unit(headers[n]))
                for n, x in times.items()
            }
            return {source: rate for source, rate in found.items() if rate}

        sources = [([column], values(kept[i])) for column, i in enumerate(chosen)]
        return Loaded(side_by_side(sources, signals[chosen[0]].shape[0], float), rates)

    signals = [_signal(names[n], headers[n]) for n in kept]
    return Contents(signals, {names[n]: why for n, why in reasons.items()}, load)


def _require_whole(data: bytes, functions: int) -> None:
    """pyuff passes over a data set that lacks its closing line."""
    closed = data[-4096:].rstrip(b" \t\r\n\x1a").endswith(DELIMITER.encode())
    if not closed or len(_FUNCTION_START.findall(data)) != functions:
        raise ValueError("a data set is not closed")


def _why_no_signal(header: Header) -> str:
    kind, axis = header["func_type"], header["abscissa_spec_data_type"]
    if kind != TIME_RESPONSE and (kind, axis) != (_GENERAL, TIME_AXIS):
        return f"not a time history, but of function type {kind}"
    if _time_unit(header).casefold() not in clock.SECONDS_PER and axis != TIME_AXIS:
        return f"a function of {_time_unit(header)}, not of time"
    if header["ord_data_type"] not in (_SINGLE, DOUBLE):
        return "complex"
    return "" if header["num_pts"] else "empty"


def _label(header: Header, key: str) -> str:
    return "" if header[key].upper() == "NONE" else header[key]


def _time_unit(header: Header) -> str:
    return _label(header, "abscissa_axis_units_lab") or "s"


def _names(headers: list[Header]) -> list[str]:
    """The first ID line; where that does not tell them apart, the point and then the number."""
    names = [_label(header, "id1") for header in headers]
    numbers = [str(number) for number in range(1, len(headers) + 1)]
    for additions in ([_point(header) for header in headers], numbers):
        uses = Counter(names)
        names = [
            name if name and uses[name] == 1 else f"{name} {addition}".strip()
            for name, addition in zip(names, additions, strict=True)
        ]
    return names


def _point(header: Header) -> str:
    direction = header["rsp_dir"]
    axis = "".join(_DIRECTIONS[abs(direction) :][:1])
    signed = axis and "+-"[direction < 0] + axis
    return f"{_label(header, 'rsp_ent_name')} {header['rsp_node'] or ''}{signed}".strip()


def _signal(name: str, header: Header) -> Signal:
    rate = None
    if header["abscissa_spacing"]:
        step = np.format_float_scientific(header["abscissa_inc"], min_digits=5)
        rate = clock.rate_from_step(step, _time_unit(header))
        exact = _EXACT_RATE.fullmatch(header["id2"])
        if exact and rate and abs(float(exact[1]) / rate - 1) < 1e-5:
            rate = float(exact[1])
    return Signal(name, _label(header, "ordinate_axis_units_lab"), (header["num_pts"],), rate)
