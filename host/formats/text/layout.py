"""Where the table in a text file starts, how it is punctuated and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vibzip.host.formats.clock import SECONDS_PER
from vibzip.host.formats.text.cells import UNIT, Dialect, may_group_thousands, split_unit
from vibzip.model.errors import InputError

# Of two dialects that explain a file equally well, the earlier one is taken.
_DIALECTS = [
    Dialect(separator, decimal_comma)
    for separator in (",", ";", "\t", "|", None)
    for decimal_comma in (False, True)
]
_ROWS_SAMPLED = 100
_HEADING = re.compile(r"(.+?)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\))")
_UNIT_CELL = re.compile(rf"\[.*\]|\(.*\)|{UNIT.pattern}|-|")
_TWO_INTEGERS = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")
_SPOILT_NUMBER = re.compile(r"[\W\d]*\d[\W\d]*|(\S+ )?[-+]?\d+[.,]\d+ ?\S*")


@dataclass(frozen=True)
class Layout:
    """`start` counts the lines above the first row. A column with no heading has the name ""."""

    dialect: Dialect
    start: int
    names: tuple[str, ...]
    units: tuple[str, ...]
    commented: bool = False
    """Whether a row may have one more cell, which is passed over."""


def find_layout(head: list[str]) -> Layout:
    """Work it out from a file's first lines, whose last ones are sure to be of the table."""
    sample = [line for line in head if re.search(r"\d", line)][-_ROWS_SAMPLED:]
    dialect = max(_DIALECTS, key=lambda dialect: _digits_explained(dialect, sample))
    if not _digits_explained(dialect, sample):
        raise InputError(
            "it holds no rows of numbers; give a table with a column for each channel, "
            "separated by commas, semicolons, tabs or spaces"
        )
    layout = _layout(head, dialect, sample)
    if dialect.separator == ",":
        layout = _settle_lone_comma(head, layout, sample)
    elif dialect.separator is None and not any(layout.names):
        # Units that stand apart from their numbers have no headings of their own.
        joining = replace(dialect, joins_units=True)
        if joining.split(head[layout.start]) != dialect.split(head[layout.start]):
            layout = _layout(head, joining, sample)
    _refuse_thousands(head, layout)
    return layout


def _digits_explained(dialect: Dialect, sample: list[str]) -> int:
    """How many digits read as values, in rows of one width, so that a stray line cannot decide."""
    by_width: Counter[int] = Counter()
    for cells in map(dialect.split, sample):
        values = "".join(cell for cell in cells if dialect.kind(cell) in "nqt")
        by_width[len(cells)] += sum(map(str.isdigit, values))
    return max(by_width.values(), default=0)


def _layout(head: list[str], dialect: Dialect, sample: list[str]) -> Layout:
    def kinds(line: str) -> str:
        return "".join(dialect.kind(cell) for cell in dialect.split(line))

    # Rows of values alone outrank settings such as `Gain,2`, unless these are far more common.
    patterns = Counter(kinds(line) for line in reversed(sample))
    usual = max(
        patterns, key=lambda p: bool({*p} & {*"nq"}) * patterns[p] * (1 if "w" in p else 20)
    )
    start = next(at for at, line in enumerate(head) if kinds(line) == usual)
    if _counts_columns(dialect, head[start:]):
        return Layout(dialect, start + 1, ("",) * len(usual), ("",) * len(usual))

    above = [at for at in range(start) if re.search(r"[\w\"?]", head[at])]
    while above and _is_damaged_row(dialect.split(head[above[-1]]), kinds(head[above[-1]]), usual):
        start = above.pop()
    widest = len(usual) if dialect.separator is None else head[start].count(dialect.separator) + 1
    rows = [_headings(dialect, head[at]) for at in above[-2:]]
    return Layout(dialect, start, *_names_and_units(rows, len(usual), max(widest, len(usual))))


def _counts_columns(dialect: Dialect, lines: list[str]) -> bool:
    """Whether the first line is the 0,1,2 that pandas writes above an unnamed table."""
    first, *rest = (dialect.split(line) for line in lines[:2])
    fractions = bool(rest and rest[0]) and all(dialect.number(cell) % 1 for cell in rest[0])
    return len(first) >= 3 and first == [str(i) for i in range(len(first))] and fractions


def _is_damaged_row(cells: list[str], kinds: str, usual: str) -> bool:
    """A first row with a bad value must fail like any other, and not pass for a title."""
    if cells[0].startswith("# "):
        return False
    # A number with a unit is a value only in a table that has such.
    kinds, usual = kinds.replace("q", "n" if "q" in usual else "w"), usual.replace("q", "n")
    if kinds == "w" and usual == "n":
        return bool(_SPOILT_NUMBER.fullmatch(cells[0]))
    if "n" not in kinds:
        return set(kinds) == {"m"}
    if cells[0] == "" and cells[1:] == [str(i) for i in range(len(cells) - 1)]:
        return False
    if kinds[0] != "w":
        return "w" not in kinds or len(kinds) == len(usual) or kinds.count("n") > kinds.count("w")
    return len(kinds) == len(usual) and not re.match(r"(?i)time|index|t\b", cells[0])


def _headings(dialect: Dialect, line: str) -> list[str]:
    line = re.sub(r"^[#%] +", "", line)
    if dialect.separator is None and '"' not in line:
        return re.findall(
            r"\S+(?: [\[(]\S*[\])])?" if line.lstrip()[0] not in "[(" else r"\S+", line
        )
    return dialect.split(line)


def _names_and_units(
    rows: list[list[str]], width: int, widest: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """From the last two rows above the table. A header may name columns that are empty."""
    units: list[str] = []
    if len(rows) == 2 and width <= len(rows[0]) <= widest and len(rows[1]) <= len(rows[0]):
        if all(_UNIT_CELL.fullmatch(cell) or cell.casefold() in SECONDS_PER for cell in rows[1]):
            units = [cell.strip("[]()") if cell != "-" else "" for cell in rows.pop()]
        elif len(rows[1]) < len(rows[0]) == width:
            rows.pop()  # a remark between the header and the table
    if not rows or not width <= len(rows[-1]) <= widest:
        return ("",) * width, ("",) * width

    return split_headings([cell.removeprefix("'") for cell in rows[-1]], units)


def split_headings(
    headings: Sequence[str], given: Sequence[str] = ()
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Names and units from headings such as `x [g]`. Units that are `given` come first."""
    units = [*given, *[""] * (len(headings) - len(given))]
    names = list(headings)
    for i, heading in enumerate(headings):
        if parts := _HEADING.fullmatch(heading):
            names[i], units[i] = parts[1], units[i] or (parts[2] or parts[3] or "").strip()
    # Only the unit tells acc_x[mg] from acc_x[LSB].
    uses = Counter(names)
    for i, name in enumerate(names):
        if uses[name] > 1 and units[i]:
            names[i] = f"{name}[{units[i]}]"
    return tuple(names), tuple(units)


def _settle_lone_comma(head: list[str], layout: Layout, sample: list[str]) -> Layout:
    """Lines such as 1,25 are one column with decimal commas, or two columns of integers."""
    rows = [line.strip() for line in head[layout.start :] if line.strip()]
    pairs = [row for row in rows if "," in row]
    fitting = sum(bool(_TWO_INTEGERS.fullmatch(split_unit(row)[0])) for row in rows)
    if not pairs or fitting < 0.95 * len(rows) or sum(map(bool, layout.names)) == 2:
        return layout
    # A space before a unit must not separate the two.
    single = _layout(head, Dialect("\t" if " " in pairs[0] else None, decimal_comma=True), sample)
    if any(single.names) or any(re.search(r"^-0,|,0\d", row) for row in pairs):
        return single
    if any(",-" in row for row in pairs):
        return layout
    raise InputError(
        f"{pairs[0]} could be one value with a decimal comma, or two values; "
        "add a first line that names each column"
    )


def _refuse_thousands(head: list[str], layout: Layout) -> None:
    """Refuse a table in which the mark in 1,234 or 1.234 is not shown to be a decimal one."""
    dialect = layout.dialect
    if not dialect.decimal_comma and dialect.separator != ";":
        return
    mark = "," if dialect.decimal_comma else "."
    rows = [[split_unit(cell)[0] for cell in dialect.split(line)] for line in head[layout.start :]]
    numbers = [(i, cell) for row in rows for i, cell in enumerate(row) if dialect.kind(cell) == "n"]
    marked = [(i, cell) for i, cell in numbers if mark in cell]
    if not marked or not all(may_group_thousands(cell) for _, cell in marked):
        return
    # Between semicolons, three decimals throughout a column are ordinary; 377 above 1.234 is not.
    unmarked = {i for i, cell in numbers if mark not in cell}
    if dialect.separator != ";" or any(i in unmarked for i, _ in marked):
        raise InputError(
            f"the '{mark}' in {marked[0][1]} could mark decimals or thousands; "
            "export the table with commas between columns, decimal points and no grouping"
        )
