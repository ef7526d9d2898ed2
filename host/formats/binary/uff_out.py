"""Universal files with one binary data set, 58b, for each channel."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from vibzip.host.formats.binary.uff import DELIMITER, DOUBLE, TIME_AXIS, TIME_RESPONSE
from vibzip.host.formats.outline import Outline
from vibzip.host.formats.spool import write_columns
from vibzip.model.errors import InputError

_CURE = "write .mat, .parquet or .csv instead"


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    """Laid out here because pyuff cannot stream."""
    if outline.length >= 1 << 31:
        raise InputError(f"UFF holds under 2^31 samples a channel, not {outline.length}; {_CURE}")
    headers = [_header(channel, outline) for channel in range(len(outline.names))]
    starts = []
    for header in headers:
        file.write(header)
        starts.append(file.tell())
        file.seek(starts[-1] + 8 * outline.length)
        file.write(f"{DELIMITER}\n".encode())
    row = 0
    for chunk in chunks:
        if np.isnan(chunk).any():
            seconds = (outline.first + row + np.argwhere(np.isnan(chunk))[0, 0]) / outline.rate
            raise InputError(f"UFF cannot mark the gap at {seconds:.6g} s; {_CURE}")
        write_columns(file, chunk, starts, row, "<f8")
        row += len(chunk)


def _header(channel: int, outline: Outline) -> bytes:
    length, rate, names, units, first = outline

    def axis(kind: int, label: str = "NONE", unit: str = "NONE") -> str:
        return f"{kind:10}{0:5}{0:5}{0:5} {label:20} {_field(unit, 20)}"

    lines = [
        DELIMITER,
        # Little-endian IEEE 754 values follow 11 lines of text.
        f"{58:6}b{1:6}{2:6}{11:12}{8 * length:12}{0:6}{0:6}{0:12}{0:12}",
        _field(names[channel], 80),
        *(_field(text, 80) for text in (f"Sample rate {rate!r} Hz", "", "", "")),
        f"{TIME_RESPONSE:5}{channel + 1:10}{0:5}{0:10} {'NONE':10}{channel + 1:10}{0:4}"
        f" {'NONE':10}{0:10}{0:4}",
        f"{DOUBLE:10}{length:10}{1:10}{first / rate:13.6E}{1 / rate:13.6E}{0:13.5E}",
        axis(TIME_AXIS, "Time", "s"),
        axis(0, unit=units[channel]),
        axis(0),
        axis(0),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _field(text: str, width: int) -> str:
    text = text or "NONE"
    if len(text.encode()) > width or not text.isprintable() or DELIMITER in text:
        raise InputError(f"UFF has one plain line of {width} bytes for {text!r}; {_CURE}")
    return text + " " * (width - len(text.encode()))
