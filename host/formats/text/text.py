"""CSV and other tables of numbers in text."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from vibzip.host.formats import clock
from vibzip.host.formats.checks import looks_transposed
from vibzip.host.formats.contents import Contents, Loaded, Rates, Signal
from vibzip.host.formats.spool import blocks_of, end_to_end
from vibzip.host.formats.text.cells import seconds_of_day, split_unit
from vibzip.host.formats.text.layout import Layout, find_layout
from vibzip.host.formats.text.rows import CHARACTERS_PER_BLOCK, Parser, parse_rows
from vibzip.model.errors import InputError

_HEAD_LINES = 1000
_ROWS_TO_KNOW_UNIT = 25
_SECONDS_PER_CLOCK_FIELD = np.array([3600, 60, 1, 1e-6])


@dataclass
class _Roles:
    """Columns by what they hold. A time is one column, or four: h, min, s and µs."""

    signals: list[int] = field(default_factory=list)
    times: list[list[int]] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    stamps: set[int] = field(default_factory=set)


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield _contents(file)
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"it is not a table ({error}); export it again as CSV") from None


def _contents(file: TextIO) -> Contents:
    head = list(islice(file, _HEAD_LINES))
    layout = find_layout(head)
    rows = _rows(layout, head[layout.start :])
    layout, special = _with_units_of_cells(layout, rows)
    roles = _roles(layout, rows, special)
    special |= dict.fromkeys(roles.stamps, seconds_of_day)
    clocks = [*chain(*roles.times), *roles.indices]

    def load(chosen: list[int]) -> Loaded:
        columns = [roles.signals[i] for i in chosen] + clocks
        rest = iter(lambda: file.read(CHARACTERS_PER_BLOCK) + file.readline(), "")
        blocks = chain(["".join(head[layout.start :])], rest)
        table = end_to_end(
            parse_rows(blocks, layout, columns, special, clocks), len(columns), float
        )
        readings = dict(zip(clocks, table.T[len(chosen) :], strict=True))
        return Loaded(_narrowed(table[:, : len(chosen)]), lambda: _rates(layout, roles, readings))

    reasons = dict.fromkeys(clocks, "the time") | dict.fromkeys(roles.indices, "the index")
    left_out = {
        name or f"column {i + 1}": reasons.get(i, "not numbers")
        for i, name in enumerate(layout.names)
        if i not in roles.signals
    }
    signals = [Signal(layout.names[i] or str(i + 1), layout.units[i]) for i in roles.signals]
    return Contents(signals, left_out, load)


def _narrowed(samples: np.ndarray) -> np.ndarray:
    """As integers, if all are whole and fit."""
    if all(np.abs(x).max() < 2**31 and (x == np.rint(x)).all() for x in blocks_of(samples)):
        return end_to_end(blocks_of(samples), samples.shape[1], np.int32)
    return samples


def _rows(layout: Layout, lines: list[str]) -> list[list[str]]:
    width = len(layout.names)
    rows = [(cells + [""] * width)[:width] for cells in map(layout.dialect.split, lines) if cells]
    if len(rows) < _HEAD_LINES // 2 and looks_transposed(len(rows), width):
        raise InputError(
            f"it would be {width} channels of length {len(rows)}; "
            "transpose it, so that each channel is a column"
        )
    return rows


def _with_units_of_cells(layout: Layout, rows: list[list[str]]) -> tuple[Layout, dict[int, Parser]]:
    """A column of cells such as `0.5 g` takes their unit, and needs a parser of its own."""
    units, special = list(layout.units), dict[int, Parser]()
    for i, cells in enumerate(zip(*rows, strict=True)):
        found = Counter(split_unit(cell)[1] for cell in cells[:_ROWS_TO_KNOW_UNIT])
        if unit := found.most_common(1)[0][0]:
            units[i] = "s" if unit.casefold() in clock.SECONDS_PER else unit
            special[i] = partial(layout.dialect.measure, unit=units[i])
    return replace(layout, units=tuple(units)), special


def _roles(layout: Layout, rows: list[list[str]], special: dict[int, Parser]) -> _Roles:
    width = len(layout.names)
    parsers = [special.get(i, layout.dialect.number) for i in range(width)]
    values = np.array([[parsers[i](cell) for i, cell in enumerate(row)] for row in rows])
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
    """Margins, dates and labels are passed over. A signal that is all missing is not."""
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


def _rates(layout: Layout, roles: _Roles, columns: dict[int, np.ndarray]) -> Rates:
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
            return {f"column {layout.names[first] or first + 1}": rate}
    return {}
