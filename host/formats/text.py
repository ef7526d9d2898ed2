"""CSV and other tables of numbers in text."""

import csv
import math
import re
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from vibzip.host.formats import clock
from vibzip.host.formats.cells import seconds_of_day
from vibzip.host.formats.channels import Wanted, choose
from vibzip.host.formats.checks import as_recording, looks_transposed
from vibzip.host.formats.layout import Layout, find_layout
from vibzip.host.formats.rows import parse_rows
from vibzip.host.recording import Recording
from vibzip.model.errors import InputError

_HEAD_LINES = 1000
_CHARACTERS_PER_BLOCK = 1 << 21
_SECONDS_PER_CLOCK_FIELD = np.array([3600, 60, 1, 1e-6])


@dataclass
class _Roles:
    """Columns by what they hold. A time is one column, or four: h, min, s and µs."""

    signals: list[int] = field(default_factory=list)
    times: list[list[int]] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    stamps: set[int] = field(default_factory=set)


def read(path: Path, rate: float | None, channels: Wanted) -> Recording:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _read_table(file, rate, channels)
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"it is not a table ({error}); export it again as CSV") from None


def _read_table(file: TextIO, rate: float | None, channels: Wanted) -> Recording:
    head = list(islice(file, _HEAD_LINES))
    layout = find_layout(head)
    roles = _roles(layout, head[layout.start :])
    if not roles.signals:
        raise InputError("it holds times but no signal; export it with the channels")
    names = [layout.names[i] or str(i + 1) for i in roles.signals]
    units = [layout.units[i] for i in roles.signals]
    chosen = choose(names, channels, units)
    signals = [roles.signals[i] for i in chosen]
    clocks = [*chain(*roles.times), *roles.indices]

    rest = iter(lambda: file.read(_CHARACTERS_PER_BLOCK) + file.readline(), "")
    table = parse_rows(
        chain(["".join(head[layout.start :])], rest), layout, signals + clocks, roles.stamps
    )
    samples = np.ascontiguousarray(table[:, : len(signals)])
    if rate is None:
        rate = _rate(layout, roles, dict(zip(clocks, table.T[len(signals) :], strict=True)))
    if max(-samples.min(), samples.max()) < 2**31:
        counts = samples.astype(np.int32)
        samples = counts if (counts == samples).all() else samples
    return as_recording(samples, rate, [names[i] for i in chosen], [units[i] for i in chosen])


def _roles(layout: Layout, lines: list[str]) -> _Roles:
    width = len(layout.names)
    rows = [(cells + [""] * width)[:width] for cells in map(layout.dialect.split, lines) if cells]
    if len(rows) < _HEAD_LINES // 2 and looks_transposed(len(rows), width):
        raise InputError(
            f"it would be {width} channels of length {len(rows)}; "
            "transpose it, so that each channel is a column"
        )
    values = np.array([[layout.dialect.number(cell) for cell in row] for row in rows])
    roles, named = _Roles(), any(layout.names)
    if not named and _starts_with_clock_fields(values):
        return _Roles(signals=list(range(4, width)), times=[[0, 1, 2, 3]])
    for i, (name, unit) in enumerate(zip(layout.names, layout.units, strict=True)):
        column = values[:, i]
        first = not roles.signals and i < width - 1
        if not math.isnan(seconds_of_day(rows[0][i])):
            roles.times.append([i])
            roles.stamps.add(i)
        elif np.isnan(column).all() and _is_no_signal(layout, i, {row[i] for row in rows}):
            continue
        elif clock.is_time(name, unit, column) or (
            first and not named and clock.is_unnamed_clock(column)
        ):
            roles.times.append([i])
        elif (
            width > 1 and (name or (first and named)) and not unit and clock.is_index(name, column)
        ):
            roles.indices.append(i)
        else:
            roles.signals.append(i)
    return roles


def _is_no_signal(layout: Layout, column: int, cells: set[str]) -> bool:
    """Margins, dates and labels are passed over. A signal that is all missing is an error."""
    name, kinds = layout.names[column], {layout.dialect.kind(cell) for cell in cells}
    if "t" in kinds or clock.is_time(name, "", np.empty(0)) or (not name and cells == {""}):
        return True
    return "w" in kinds and not any(re.match(r"\W*\d", cell) for cell in cells)


def _starts_with_clock_fields(values: np.ndarray) -> bool:
    fields = values[np.isfinite(values).all(axis=1), :4]
    return (
        values.shape[1] > 4
        and bool(((fields >= 0) & (fields <= [23, 59, 60, 1e6]) & (fields % 1 == 0)).all())
        and not clock.is_unnamed_clock(fields[:, 0])
        and clock.is_unnamed_clock(fields @ _SECONDS_PER_CLOCK_FIELD)
    )


def _rate(layout: Layout, roles: _Roles, columns: dict[int, np.ndarray]) -> float | None:
    for i in roles.indices:
        clock.require_even(columns[i], layout.names[i] or "the index")
    for group in roles.times:
        first = group[0]
        times, unit = columns[first], layout.units[first]
        if len(group) > 1:
            times = np.column_stack([columns[i] for i in group]) @ _SECONDS_PER_CLOCK_FIELD
        if len(group) > 1 or first in roles.stamps:
            times, unit = np.unwrap(times, period=clock.SECONDS_PER_DAY), "s"
        if rate := clock.rate_from(times, layout.names[first] or "the time", unit):
            return rate
    return None
