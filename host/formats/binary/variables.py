"""Which of a tree's variables are signals, and what their names, units and rates are."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from vibzip.host.formats import clock
from vibzip.host.formats.binary.tree import Place, Tree, Variable
from vibzip.host.formats.checks import looks_transposed, require_table
from vibzip.host.formats.contents import Contents, Loaded, Rates, Signal
from vibzip.host.formats.spool import columns_of, side_by_side

# A bare `rate` or `freq` is left out: beside vibration it is as often the shaft's.
_RATE = re.compile(r"(fs|sr|srate|.*sampl(e|ing)[_ ]?(rate|freq|frequency))([_ ]?hz)?", re.I)
_STEP = re.compile(r"dt|delta_?t|(sampl(e|ing)|time)[_ ]?(interval|period|step)", re.I)
_NAMES = re.compile(r"(channel_?|column_?)?names|channels|columns|labels", re.I)
_UNITS = re.compile(r"(channel_?)?units?|unit_string", re.I)


class _Column(NamedTuple):
    variable: Variable
    number: int
    name: str
    unit: str
    role: str = ""
    """Empty for a signal; for a clock, `time` or `index`."""


def contents(tree: Tree) -> Contents:
    variables = _without_settings(tree)
    if len(variables) == 1:
        variables = [_as_row(tree, variables[0])]
    clocks = {v.place for v in variables if len(v.shape) == 1 and _columns(tree, v, False)[0].role}
    company = Counter(v.place[:-1] for v in variables if v.place not in clocks)
    columns = [
        column
        for v in variables
        for column in _columns(tree, v, v.place not in clocks and company[v.place[:-1]] == 1)
    ]
    signals = [column for column in columns if not column.role]
    timers = [column for column in columns if column.role]
    tree.left_out |= {column.name: f"the {column.role}" for column in timers}

    def load(chosen: list[int]) -> Loaded:
        picked = [signals[i] for i in chosen]
        return Loaded(_samples(picked), partial(_rates, tree, picked, timers))

    listed = []
    for column in signals:
        rate = next(iter(_stated(tree, column.variable.place).values()), None)
        listed.append(Signal(column.name, column.unit, _shape(column.variable), rate))
    return Contents(listed, tree.left_out, load)


def _as_row(tree: Tree, variable: Variable) -> Variable:
    """One sample of several channels looks like a vector, but has a name for each value."""
    names = _labels(tree, _NAMES, [variable.place, variable.place[:-1]])
    if variable.shape != (len(names),) or len(names) == 1:
        return variable
    row = np.concatenate(list(variable.blocks()))[None]
    return variable._replace(shape=row.shape, blocks=lambda: [row])


def _without_settings(tree: Tree) -> list[Variable]:
    """Scalars are settings, such as the RPM, unless the file holds nothing longer."""
    kept = []
    longer = any(variable.shape != (1,) for variable in tree.variables)
    for variable in tree.variables:
        place = variable.place
        if variable.shape != (1,) or not (longer or _RATE.fullmatch(place[-1])):
            kept.append(variable)
        elif variable.dtype.kind in "iuf":
            tree.numbers[place] = float(next(iter(variable.blocks())).item())
            tree.leave_out(place, f"a single number, {tree.numbers[place]:.10g}")
    return kept


def _shape(variable: Variable) -> tuple[int, ...]:
    """Matrices are split. Other shapes stay whole, and are refused only if they are chosen."""
    shape = variable.shape
    return shape[:1] if len(shape) == 2 and not looks_transposed(*shape) else shape


def _columns(tree: Tree, variable: Variable, alone: bool) -> list[_Column]:
    """Labels beside a variable are its own only if it is `alone` in its group."""
    place = variable.place
    width = variable.shape[1] if _shape(variable) != variable.shape else 1
    owners = [place, place[:-1]] if alone else [place]
    names, units = (_labels(tree, pattern, owners) for pattern in (_NAMES, _UNITS))
    names = names if len(names) == width else []
    units = units if len(units) == width else units * width if len(units) == 1 else [""] * width
    columns = []
    for i in range(width):
        own = tree.name(place) + (f":{i + 1}" if width > 1 else "")
        column = _Column(variable, i, names[i] or own if names else own, units[i])
        heading = names[i] if names else place[-1] if width == 1 else None
        columns.append(column._replace(role=_role(column, heading)))
    return columns


def _labels(tree: Tree, pattern: re.Pattern[str], owners: list[Place]) -> list[str]:
    found = (tree.texts[at] for owner in owners for at in _inside(owner, tree.texts, pattern))
    return next(found, [])


def _role(column: _Column, heading: str | None) -> str:
    variable, unit = column.variable, column.unit
    if variable.dtype.kind in "Mm":
        return "time"
    if len(_shape(variable)) > 1:
        return ""
    if heading is None:
        return "time" if column.number == 0 and clock.is_unnamed_clock(_head(column)) else ""
    # Asked of a ramp first, so that only a variable with a clock's name is read.
    ramp = np.arange(2.0)
    if clock.is_time(heading, unit, ramp):
        head = _head(column)
        lone = len(head) == 1 and clock.is_time(heading, unit, head)
        return "time" if lone or clock.rises(head) else ""
    return "index" if not unit and clock.is_index(heading, ramp) and _counts(column) else ""


def _counts(column: _Column) -> bool:
    head = _head(column)
    return clock.rises(head) and not (head % 1).any()


def _head(column: _Column) -> np.ndarray:
    block = next(iter(column.variable.blocks()))
    return block.reshape(len(block), -1)[:, column.number]


def _samples(columns: list[_Column]) -> np.ndarray:
    shape = _shape(columns[0].variable)
    require_table(shape)
    # A matrix is read once, however many of its columns are wanted.
    groups: dict[Place, list[int]] = {}
    for position, column in enumerate(columns):
        groups.setdefault(column.variable.place, []).append(position)
    whole = columns[0].variable.whole() if len(groups) == 1 else None
    if whole is not None and whole.dtype.isnative:
        return columns_of(whole.reshape(shape[0], -1), [column.number for column in columns])

    def blocks(positions: list[int]) -> Iterator[np.ndarray]:
        numbers = [columns[position].number for position in positions]
        for block in columns[positions[0]].variable.blocks():
            yield block[:, None] if block.ndim == 1 else block[:, numbers]

    dtype = np.result_type(*(column.variable.dtype for column in columns)).newbyteorder("=")
    dtype = np.dtype(np.int64) if dtype.kind in "Mm" else dtype
    return side_by_side([(group, blocks(group)) for group in groups.values()], shape[0], dtype)


def _stated(tree: Tree, place: Place) -> Rates:
    """From a variable's attributes, or else from the closest group around it that has any."""
    if place in tree.rates:
        return tree.rates[place]
    for depth in range(len(place), -1, -1):
        owner, numbers = place[:depth], tree.numbers
        rates: dict[Place, float | None] = {
            at: numbers[at] for at in _inside(owner, numbers, _RATE)
        }
        rates = rates or {
            at: clock.rate_from_bare_step(numbers[at]) for at in _inside(owner, numbers, _STEP)
        }
        if found := {tree.name(at): rate for at, rate in rates.items() if rate}:
            return found
    return {}


def _rates(tree: Tree, signals: list[_Column], clocks: list[_Column]) -> Rates:
    clocks = [c for c in clocks if _shape(c.variable) == _shape(signals[0].variable)]
    stated: Rates = {}
    nearest: dict[str, _Column] = {}
    for place in dict.fromkeys(signal.variable.place for signal in signals):
        stated |= _stated(tree, place)
        around = [c for c in clocks if place[: len(c.variable.place) - 1] == c.variable.place[:-1]]
        depth = max((len(c.variable.place) for c in around), default=0)
        nearest |= {c.name: c for c in around if len(c.variable.place) == depth}
    timed = {name: rate for name, column in nearest.items() if (rate := _rate_of(column))}
    # A stated rate has more digits than a clock's, but may have outlived a resampling.
    return stated | {
        name: rate
        for name, rate in timed.items()
        if not any(clock.agree(rate, other) for other in stated.values())
    }


def _rate_of(column: _Column) -> float | None:
    values, dtype = _samples([column])[:, 0], column.variable.dtype
    if column.role == "index":
        clock.require_even(values.astype(float), column.name)
        return None
    if dtype.kind in "Mm":
        times = values.view(dtype.newbyteorder("="))
        return clock.rate_from((times - times[0]) / np.timedelta64(1, "s"), column.name, "s")
    return clock.rate_from(values, column.name, column.unit)


def _inside(owner: Place, places: Iterable[Place], pattern: re.Pattern[str]) -> list[Place]:
    return [place for place in places if place[:-1] == owner and pattern.fullmatch(place[-1])]
