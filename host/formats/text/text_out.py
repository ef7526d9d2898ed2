"""CSV files with a time column, which a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from vibzip.host.formats.outline import TIME_HEADING, Outline

_ROWS_PER_WRITE = 8192


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    _, rate, names, units, position = outline
    header = io.StringIO()
    headings = [_heading(name, unit) for name, unit in zip(names, units, strict=True)]
    csv.writer(header, lineterminator="\n").writerow([TIME_HEADING, *headings])
    # Without a byte-order mark, Excel garbles units such as m/s².
    file.write(header.getvalue().encode("utf-8" if header.getvalue().isascii() else "utf-8-sig"))
    row_format = ",".join(["%r"] * (1 + len(names))) + "\n"
    for chunk in chunks:
        for start in range(0, len(chunk), _ROWS_PER_WRITE):
            part = chunk[start : start + _ROWS_PER_WRITE]
            rows = np.column_stack([(position + np.arange(len(part))) / rate, part])
            file.write((row_format * len(rows) % tuple(rows.ravel().tolist())).encode())
            position += len(part)


def _heading(name: str, unit: str) -> str:
    # Empty brackets keep the end of a name such as "pump (left)" from reading back as its unit.
    bare = name.endswith(f"[{unit}]") if unit else not name.endswith((")", "]"))
    heading = " ".join((name if bare else f"{name} [{unit}]").split())
    # The apostrophe keeps a spreadsheet from running =1+1 or turning 1-2 into a date. One that
    # splits at semicolons starts a new cell after each of those too.
    heading = re.sub(r";(?= ?\"?[-+=@])", ";'", heading)
    return heading if re.match(r"[^\W\d]|[1-9]\d{0,8}( \[|$)", heading) else f"'{heading}"
