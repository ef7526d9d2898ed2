"""The rows of a text table, as numbers."""

import io
import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

import numpy as np

from vibzip.host.formats.text.layout import Layout
from vibzip.model.errors import InputError

Parser = Callable[[str], float]
"""From a cell to its value, or to NaN."""

CHARACTERS_PER_BLOCK = 1 << 21
# A shorter block is parsed cell by cell in less time than pandas takes to import.
_CHARACTERS_WORTH_PANDAS = 1 << 18
_GAPS = "nan", "-nan", "+nan"
"""C's printf shows the sign bit of a NaN."""


def parse_rows(
    blocks: Iterable[str],
    layout: Layout,
    columns: list[int],
    special: Mapping[int, Parser],
    clocks: Container[int] = (),
) -> Iterator[np.ndarray]:
    """The given columns of blocks of whole lines, as floats.

    A cell that says "nan" is a gap, except in one of the `clocks`. Any other is a number.

    `special` has the parsers of any columns that hold more than plain numbers.
    """
    line_number = layout.start + 1
    for block in blocks:
        part = None
        if len(block) >= _CHARACTERS_WORTH_PANDAS and not any(i in special for i in columns):
            part = _parse_fast(block, layout, columns)
        if part is None:
            part = _parse_by_cell(block.split("\n"), line_number, layout, columns, special, clocks)
        yield part
        line_number += block.count("\n")


def _parse_fast(block: str, layout: Layout, columns: list[int]) -> np.ndarray | None:
    """What `_parse_by_cell` would give, or None wherever pandas might read it otherwise."""
    import pandas as pd

    if "#" in block or "\0" in block:
        return None
    try:
        # All columns are parsed, because with `usecols` a row that has slipped would pass.
        table = pd.read_csv(
            io.BytesIO(block.encode()),
            sep=layout.dialect.separator or r"\s+",
            decimal="," if layout.dialect.decimal_comma else ".",
            header=None,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except ValueError:
        return None
    width = len(layout.names)
    if (
        table.shape[1] < width
        or table[width - 1].isna().any()  # pandas pads short rows
        or table.iloc[:, width:].notna().any(axis=None)
        or ('"' in block and len(table) != block.count("\n"))  # a stray quote swallows lines
        or any(table[i].dtype.kind not in "iuf" for i in columns)
    ):
        return None
    values = table[columns].to_numpy(float)
    return values if np.isfinite(values).all() else None


def _parse_by_cell(
    lines: list[str],
    first_line: int,
    layout: Layout,
    columns: list[int],
    special: Mapping[int, Parser],
    clocks: Container[int],
) -> np.ndarray:
    """Reads what the fast way cannot, and names the line of what nothing can."""
    width = len(layout.names)
    parsers = [(i, special.get(i, layout.dialect.number)) for i in columns]
    values = []
    for line_number, line in enumerate(lines, first_line):
        cells = layout.dialect.split(line)
        if not cells or line.startswith("# "):
            continue
        if layout.commented and len(cells) == width + 1:
            cells.pop()
        # Without its separators, a short row does not show which of its values is absent.
        separator = layout.dialect.separator
        found = max(len(cells), min(width, line.count(separator) + 1) if separator else 0)
        if found != width:
            raise InputError(
                f"line {line_number} is not as wide as the table (columns: {found}, not {width}); "
                "repair it, or start it with '# ' if it is a remark"
            )
        cells += [""] * (width - len(cells))
        for i, parse in parsers:
            value = parse(cells[i])
            if not math.isfinite(value) and (i in clocks or cells[i].lower() not in _GAPS):
                fault = (
                    "has no value" if layout.dialect.kind(cells[i]) == "m" else "is not a number"
                )
                raise InputError(
                    f"line {line_number}, column {layout.names[i] or i + 1} {fault} "
                    f"({cells[i][:40]!r}); repair it, or choose other channels with --channel"
                )
            values.append(value)
    return np.array(values).reshape(-1, len(columns))
