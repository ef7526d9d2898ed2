"""LabVIEW measurement files: segments, each a header of tags above a text table.

The tables go through the CSV parser. The lvm_read package would turn a bad cell into NaN, take a
blank row for a new segment and lose the digits of Delta_X, which say how exact the rate is.
"""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np

from vibzip.host.formats import clock
from vibzip.host.formats.contents import Contents, Loaded, Rates, Signal
from vibzip.host.formats.spool import end_to_end
from vibzip.host.formats.text.cells import Dialect, seconds_of_day
from vibzip.host.formats.text.layout import Layout
from vibzip.host.formats.text.rows import CHARACTERS_PER_BLOCK, parse_rows
from vibzip.model.errors import InputError

_HEADER_START = re.compile(rb'\n"?(Channels|Notes|Test_\w+|UUT_[\w/]+)"?[\t,;]')
_HEADER_END = re.compile(rb'\n"?X_Value"?([\t,;]).*\n')
_SPECIAL = re.compile(r"\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*[^\n]*", re.S)


class _Segment(NamedTuple):
    tags: dict[str, list[str]]
    layout: Layout
    body: range

    def tag(self, name: str, column: int) -> str:
        """With a time column for each channel, a channel's tags stand above either of the two."""
        cells = self.tags.get(name, []) + [""] * (column + 1)
        return cells[column] or (cells[column - 1] if column > 1 and self.timed(column) else "")

    def timed(self, column: int) -> bool:
        return self.layout.names[column - 1] == "X_Value"

    def count(self, column: int) -> int:
        return int(self.tag("Samples", column) or 0)

    def step(self, column: int) -> str:
        return self.tag("Delta_X", column).replace(",", ".") or "0"


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    with _line_fed(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        segments = list(_segments(data))
        first = segments[0]
        if any(_channels(segment) != _channels(first) for segment in segments):
            raise InputError("its segments differ in channels or rate; export each on its own")
        names = first.layout.names
        reasons = {i: _why_no_signal(first, i) for i in range(len(names))}
        columns = [i for i, why in reasons.items() if not why]
        signals = [
            Signal(
                names[i] or str(i),
                first.tag("Y_Unit_Label", i),
                (sum(s.count(i) for s in segments),) if any(map(_is_ragged, segments)) else (),
                _stated_rate(first, i),
            )
            for i in columns
        ]
        left_out = {names[i]: why for i, why in reasons.items() if why}
        yield Contents(
            signals, left_out, lambda at: _load(data, segments, [columns[i] for i in at])
        )


@contextmanager
def _line_fed(path: Path) -> Iterator[IO[bytes]]:
    """The file, or a copy with line feeds if its lines end in carriage returns alone."""
    with path.open("rb") as file:
        block = file.read(CHARACTERS_PER_BLOCK)
        if not re.match(rb"[^\r\n]*\r[^\n]", block):
            yield file
            return
        with TemporaryFile() as copy:
            while block:
                copy.write(block.replace(b"\r", b"\n"))
                block = file.read(CHARACTERS_PER_BLOCK)
            copy.flush()
            yield copy


def _segments(data: mmap.mmap) -> Iterator[_Segment]:
    start, lines, end = 0, 0, _HEADER_END.search(data)
    if end is None:
        raise ValueError("no row starts with X_Value")
    while end:
        header, separator = _text(data[start : end.end()]), end[1].decode()
        rows = map(Dialect(separator).split, header.split("\n"))
        tags = {cells[0]: cells for cells in rows if cells}
        names = tags["X_Value"][: -1 if tags["X_Value"][-1] == "Comment" else None]
        # Before version 2, the header does not state the decimal mark.
        dialect = Dialect(separator, "," in "".join(tags["Delta_X"]))
        lines += header.count("\n")
        following = _HEADER_START.search(data, end.end() - 1)
        start = following.start() + 1 if following else len(data)
        layout = Layout(dialect, lines, tuple(names), ("",) * len(names), commented=True)
        yield _Segment(tags, layout, range(end.end(), start))
        if following:
            lines += data[end.end() : start].count(b"\n")
        end = following and _HEADER_END.search(data, start)
        if following and not end:
            raise ValueError("the last header has no table")


def _text(data: bytes) -> str:
    """Special blocks become blank lines, so that the others keep their numbers."""
    text = data.decode(errors="replace").replace("\r\n", "\n")
    return _SPECIAL.sub(lambda block: "\n" * block[0].count("\n"), text)


def _channels(segment: _Segment) -> list[list[str] | None]:
    return [segment.tags.get(tag) for tag in ("X_Value", "Y_Unit_Label", "Delta_X")]


def _why_no_signal(segment: _Segment, column: int) -> str:
    if segment.layout.names[column] == "X_Value":
        return "the time"
    if (axis := segment.tag("X_Dimension", column) or "Time") != "Time":
        return f"a function of {axis}, not of time"
    return "empty" if segment.tag("Samples", column) == "0" else ""


def _is_ragged(segment: _Segment) -> bool:
    return len(set(segment.tags.get("Samples", [])[1:]) - {"", "0"}) > 1


def _stated_rate(segment: _Segment, column: int) -> float | None:
    step = segment.step(column)
    return None if float(step) == clock.LABVIEW_UNTIMED else clock.rate_from_step(step, "s")


def _blocks(data: mmap.mmap, segment: _Segment, column: int) -> Iterator[str]:
    start, stop = segment.body.start, segment.body.stop
    if _is_ragged(segment):  # below a shorter channel's end, its cells are empty
        yield "\n".join(_text(data[start:stop]).split("\n")[: segment.count(column)])
        return
    while start < stop:
        end = data.find(b"\n", start + CHARACTERS_PER_BLOCK, stop) + 1 or stop
        yield _text(data[start:end])
        start = end


def _load(data: mmap.mmap, segments: list[_Segment], columns: list[int]) -> Loaded:
    first, column = segments[0], columns[0]
    names = first.layout.names
    time = column - 1 if first.timed(column) else 0
    top = _text(data[first.body.start : first.body.start + 4096]).lstrip("\n")
    clocks = [] if time == 0 and top[:1] in (first.layout.dialect.separator, "") else [time]
    ends = []

    def blocks() -> Iterator[np.ndarray]:
        done = 0
        for segment in segments:
            start, text = done, _blocks(data, segment, column)
            for block in parse_rows(text, segment.layout, columns + clocks, {}, clocks):
                done += len(block)
                yield block
            # One header may stand for many writes, so there can be more rows than it says.
            if done - start < segment.count(column):
                raise InputError(
                    f"it is cut short: the header above line {segment.layout.start + 1} says "
                    f"{segment.count(column)} samples, and {done - start} follow; export it again"
                )
            ends.append(done)

    table = end_to_end(blocks(), len(columns + clocks), float)

    def rates() -> Rates:
        lengths = np.diff([0, *ends])
        for before, after, length in zip(segments, segments[1:], lengths, strict=False):
            _require_sequel(before, after, column, length)
        stated = {
            f"Delta_X of {names[i]}": rate for i in columns if (rate := _stated_rate(first, i))
        }
        if not clocks or len(set(stated.values())) > 1 or not ends[0]:
            return stated
        # Times may start again in each segment.
        timed = [clock.rate_from(x, "X_Value", "s") for x in np.split(table[:, -1], ends[:-1])]
        if timed[0] in (None, clock.LABVIEW_UNTIMED):
            return stated
        # Both are rounded, and whichever has more digits is the better.
        exact = clock.step_error(first.step(column)) < 1e-6 / np.ptp(table[: ends[0], -1])
        agreed = exact and any(clock.agree(timed[0], rate) for rate in stated.values())
        return stated if agreed else {"X_Value": timed[0]}

    return Loaded(table[:, : len(columns)], rates)


def _require_sequel(before: _Segment, after: _Segment, column: int, length: int) -> None:
    """A segment's start shows in X0 if times are relative, and else in its time of day."""
    step, number = float(before.step(column)), before.layout.dialect.number
    x0 = number(after.tag("X0", column)) - number(before.tag("X0", column))
    time = seconds_of_day(after.tag("Time", column)) - seconds_of_day(before.tag("Time", column))
    slack = step * (0.6 + length * clock.step_error(before.step(column)))
    if not any(abs(gap - length * step) <= slack for gap in (x0, time % clock.SECONDS_PER_DAY)):
        raise InputError(
            f"the segment at line {after.layout.start + 1} does not start where the one before "
            "ends; split the file there, or give --rate to take the samples as even"
        )
