"""Takes stock of a .vibz file: its model, where its segments are, and what is missing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from vibzip.host.container import container
from vibzip.host.container.chapters import Part, chapters, is_true, parts
from vibzip.host.container.container import ENTRY_OVERHEAD, Entry, Found
from vibzip.host.container.info import Info
from vibzip.host.container.journal import Stamp
from vibzip.host.container.stored import Head, Verbatim, as_verbatim, has_statistics
from vibzip.host.container.tally import MIXED, Tally
from vibzip.host.container.writer import End
from vibzip.host.output import PathLike
from vibzip.host.recording import release
from vibzip.model.errors import InputError
from vibzip.model.stream.description import split_record
from vibzip.model.stream.segments import POSITIONS


class Index:
    """It keeps a few numbers for each chapter, and none for a segment."""

    def __init__(
        self, data: container.Buffer, path: PathLike, damage: str | None, statistics: bool
    ) -> None:
        """`damage` is what the caller already knows to be wrong."""
        self._data, self._path, self._damage, self._statistics = data, path, damage, statistics
        self.model, self._record = _heading(data, path)
        self.description, report = split_record(self._record)
        self.unit = report.g_per_count if report else 1.0
        """What the segments' own unit is worth in the recording's."""
        self._parts = parts(data, len(self.description.names))
        self._checked: set[Part] = set()
        self._take_stock()

    def _take_stock(self) -> None:
        total, end, sound = Tally(len(self.description.names)), None, True
        self._chapters: list[tuple[Part, range]] = []
        """Each with its samples."""
        try:
            for part in self._parts:
                for chapter in chapters(self._data, part, self.description, self._statistics):
                    total.merge(chapter.tally)
                    end, sound = chapter.end or end, sound and chapter.sound
                    self._chapters.append((Part(chapter.place, part.digest), chapter.tally.extent))
            if total.extent.stop > (self.description.length or POSITIONS):
                raise InputError(MIXED)
        except InputError as error:
            raise InputError(f"cannot read {self._path}: {error}") from None
        if not (self.description.length or total.extent):
            raise InputError(f"{self._path} is cut short before its first samples; copy it again")
        damage = "cut short" if not end else self._damage if sound else "damaged"
        info = info_of(self._record, self.model, total, end, len(self._data))
        self.info: Info = replace(info, damage=damage, unchecked_bytes=self._unchecked_bytes())
        self.distortions = total.distortions(self.unit)

    def check(self, span: range | None = None) -> None:
        """Read the chapters that were taken on trust: all, or those with samples of `span`."""
        wanted = self._chapters if span is None else self._within(span)
        trusted = {part for part, _ in wanted if part.digest} - self._checked
        self._checked |= trusted
        if untrue := {part for part in trusted if not is_true(self._data, part, self.description)}:
            self._parts = [Part(p.place, None) if p in untrue else p for p in self._parts]
            self._take_stock()
        elif trusted:
            self.info = replace(self.info, unchecked_bytes=self._unchecked_bytes())

    def _unchecked_bytes(self) -> int:
        return sum(len(p.place) for p in self._parts if p.digest and p not in self._checked)

    def _within(self, span: range) -> list[tuple[Part, range]]:
        return [(part, samples) for part, samples in self._chapters if _overlap(samples, span)]

    def segments(self, span: range) -> Iterator[tuple[Head, bytes]]:
        """Each entry with samples of `span`, by position and then by channel."""
        within, waiting = self._within(span), list[tuple[Head, Found]]()
        # A chapter may end between the channels of one position, or of positions out of order.
        starts = accumulate([POSITIONS, *(samples.start for _, samples in within[:0:-1])], min)
        for (part, _), horizon in zip(within, reversed(list(starts)), strict=False):
            for found in container.entries(self._data, part.place):
                if found.kind == Entry.SEGMENT:
                    head = Head.read(self._data, found)
                    if span.start - head.length < head.position < span.stop:
                        waiting.append((head, found))
            waiting.sort(key=lambda pair: (pair[0].position, pair[0].channel), reverse=True)
            while waiting and waiting[-1][0].position < horizon:
                head, found = waiting.pop()
                yield head, self._data[found.start : found.stop]
            release(self._data)

    def with_statistics(self) -> Iterator[Verbatim]:
        """All the segments in that order, if they are of a codec whose segments have any."""
        for head, entry in self.segments(range(self.info.samples)):
            if segment := as_verbatim(head, entry, self.description.geometry):
                yield segment


def info_of(record: bytes, model: bytes | None, total: Tally, end: End | None, size: int) -> Info:
    """Of a sound file of `size` bytes."""
    description, report = split_record(record)
    samples = description.length or total.extent.stop
    info = Info(
        samples=samples,
        channels=len(description.names),
        rate=total.journal.rate(description, report) if report else description.rate,
        names=description.names,
        units=description.units,
        codec=description.geometry.codec,
        model=description.model.hex(),
        wire_bytes=end.wire_bytes if end else None,
        payload_bytes=size - (len(model) + ENTRY_OVERHEAD if model else 0),
        prd=end.prd[0] if end and end.prd else None,
        channel_prd=end.prd[1:] if end else (),
        saturated_blocks=total.saturated,
        gaps=total.gaps(samples),
        damage=None,
        sensor=total.journal.info(description, report, total.present[0]) if report else None,
    )
    if has_statistics(description.geometry):
        return replace(info, **total.facts(report.g_per_count if report else 1.0))
    return info


def _overlap(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def _heading(data: container.Buffer, path: PathLike) -> tuple[bytes | None, bytes]:
    """The model, and the first record that survives."""
    model = None
    for found in container.entries(data):
        content = data[found.start : found.stop]
        if found.kind == Entry.MODEL:
            model = content
        elif found.kind == Entry.DESCRIPTION:
            return model, content
        elif found.kind == Entry.REPORT:
            return model, Stamp.from_bytes(content).record
        elif found.kind == Entry.END:
            return model, End.from_bytes(content).record
    raise InputError(f"{path} is cut short before its first samples; copy it again")
