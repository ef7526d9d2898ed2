"""The cells of a text table: how a line splits into them, and what each one holds."""

import csv
import math
import re
from dataclasses import dataclass

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DATE = r"\d{1,4}(?:[-/.]\d\d?[-/.]|[- ][A-Z][a-z]{2,8}[- ])\d{1,4}"
_STAMP = re.compile(
    rf"(?:{_DATE}[T ]+)?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?) ?(?:Z|UTC|[-+]\d\d:?\d\d|[AP]M)?"
)
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|none|-|\?|#(n/a|[a-z/0]+[!?])|", re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Dialect:
    """A separator of None stands for any run of white space."""

    separator: str | None
    decimal_comma: bool = False

    def split(self, line: str) -> list[str]:
        """Trailing separators are dropped, which leaves no cells of a blank row."""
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

    def kind(self, cell: str) -> str:
        """n for a number, t for a time or date, m for a missing value and w for words."""
        if not math.isnan(self.number(cell)):
            return "n"
        if not math.isnan(seconds_of_day(cell)) or re.fullmatch(_DATE, cell):
            return "t"
        return "m" if _MISSING.fullmatch(cell) else "w"


def seconds_of_day(cell: str) -> float:
    """NaN for anything but a time stamp. The date is skipped, so its order cannot mislead."""
    stamp = _STAMP.fullmatch(cell)
    if not stamp:
        return math.nan
    return int(stamp[1]) * 3600 + int(stamp[2]) * 60 + float(stamp[3].replace(",", "."))


def may_group_thousands(cell: str) -> bool:
    return bool(_GROUPED.fullmatch(cell))
