"""The cells of a text table: how a line splits into them, and what each one holds."""

import csv
import math
import re
from dataclasses import dataclass

from vibzip.host.formats.clock import SECONDS_PER

UNIT = re.compile(r"m?g|[mµu]?m(/s.{0,2})?|in/s|ips|m?V|N|Nm|Pa|LSB|counts|rpm")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DATE = r"\d{1,4}(?:[-/.]\d\d?[-/.]|[- ][A-Z][a-z]{2,8}[- ])\d{1,4}"
_STAMP = re.compile(
    rf"(?:{_DATE}[T ]+)?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?) ?(?:Z|UTC|[-+]\d\d:?\d\d|[AP]M)?"
)
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|none|-|\?|#(n/a|[a-z/0]+[!?])|", re.I)
_QUANTITY = re.compile(r"(.*?\d) ?([^\W\d]\S*)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Dialect:
    """A separator of None stands for any run of white space."""

    separator: str | None
    decimal_comma: bool = False
    joins_units: bool = False
    """Whether `0.5 g` is one cell, even where white space is the separator."""

    def split(self, line: str) -> list[str]:
        """Trailing separators are dropped, which leaves no cells of a blank row."""
        cells = self._split(line)
        if self.joins_units:
            for i in reversed(range(1, len(cells))):
                if split_unit(joined := f"{cells[i - 1]} {cells[i]}")[1] == cells[i] != "":
                    cells[i - 1 : i + 1] = [joined]
        return cells

    def _split(self, line: str) -> list[str]:
        line = line.rstrip(f" \t\n{self.separator or ''}")
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.separator)] if line else []
        if self.separator is None:
            line = " ".join(line.split())
        cells = next(csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True))
        # A lone "" stays: it is how a table of one column shows a missing value.
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return [cell.strip() for cell in cells] if any(cells) or len(line) <= 2 else []

    def number(self, cell: str) -> float:
        """NaN for anything but a number."""
        cell = cell.replace("−", "-")
        if self.decimal_comma and ("," in cell or may_group_thousands(cell)):
            # Swapped, not replaced, so that a point that groups thousands is refused.
            cell = cell.translate(_SWAP_MARKS)
        return float(cell) if _NUMBER.fullmatch(cell) else math.nan

    def measure(self, cell: str, unit: str) -> float:
        """The number of a cell such as `0.5 g`, or NaN unless it is in `unit`.

        Any unit of time is taken for "s", since a clock may change its own as it runs.
        """
        number, own = split_unit(cell)
        if unit == "s":
            return self.number(number) * SECONDS_PER.get(own.casefold(), math.nan)
        return self.number(number) if own == unit else math.nan

    def kind(self, cell: str) -> str:
        """n for a number, q for one with a unit, t for a time or date, m if missing, else w."""
        if not math.isnan(self.number(cell)):
            return "n"
        if not math.isnan(seconds_of_day(cell)) or re.fullmatch(_DATE, cell):
            return "t"
        if not math.isnan(self.number(split_unit(cell)[0])):
            return "q"
        return "m" if _MISSING.fullmatch(cell) else "w"


def split_unit(cell: str) -> tuple[str, str]:
    """`0.5 ms` as its two parts. A cell that ends in no known unit stays whole."""
    parts = _QUANTITY.fullmatch(cell)
    if parts and (UNIT.fullmatch(parts[2]) or parts[2].casefold() in SECONDS_PER):
        return parts[1], parts[2]
    return cell, ""


def seconds_of_day(cell: str) -> float:
    """NaN for anything but a time stamp. The date is skipped, so its order cannot mislead."""
    stamp = _STAMP.fullmatch(cell)
    if not stamp:
        return math.nan
    return int(stamp[1]) * 3600 + int(stamp[2]) * 60 + float(stamp[3].replace(",", "."))


def may_group_thousands(cell: str) -> bool:
    return bool(_GROUPED.fullmatch(cell))
