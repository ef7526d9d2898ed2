"""Takes stock of a .vibz file: its model, where its segments are, and what is missing."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from vibzip.host.codecs.versions import codec_of, read_record
from vibzip.host.container import container
from vibzip.host.container.chapters import Part, chapters, is_true, parts
from vibzip.host.container.container import Entry
from vibzip.host.container.info import Info
from vibzip.host.container.journal import Stamp
from vibzip.host.container.stored import MIXED, SEGMENT_KINDS, from_entry
from vibzip.host.container.tally import Tally
from vibzip.host.container.writer import End
from vibzip.host.output import PathLike
from vibzip.host.recording import release
from vibzip.model.codecs.interface import Stored
from vibzip.model.codecs.lapped.bitstream.layout import LONGEST_REACH
from vibzip.model.errors import InputError
from vibzip.model.stream.segments import POSITIONS


class Index:
    """It keeps a few numbers for each chapter, and none for a segment."""

    def __init__(
        self, data: container.Buffer, path: PathLike, damage: str | None, statistics: bool
    ) -> None:
        """`damage` is what the caller already knows to be wrong."""
        self._data, self._path, self._damage, self._statistics = data, path, damage, statistics
        self.model, self._model_bytes, self._record = _heading(data, path)
        self.description, report, _ = read_record(self._record)
        self.codec = codec_of(self.description)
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
        info = info_of(self._record, total, end, len(self._data) - self._model_bytes)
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
        """With the chapters whose first or last block may overlap it."""
        wide = range(span.start - LONGEST_REACH, span.stop + LONGEST_REACH)
        return [(part, samples) for part, samples in self._chapters if _overlap(samples, wide)]

    def segments(self, span: range) -> Iterator[Stored]:
        """Each that the samples of `span` depend on, by position and then by channel."""
        within, waiting = self._within(span), list[Stored]()
        # A chapter may end between the channels of one position, or of positions out of order.
        starts = accumulate([POSITIONS, *(samples.start for _, samples in within[:0:-1])], min)
        for (part, _), horizon in zip(within, reversed(list(starts)), strict=False):
            for found in container.entries(self._data, part.place):
                if found.kind in SEGMENT_KINDS:
                    segment = from_entry(found, self.codec, self.description.tag)
                    waiting += [segment] if segment and self._bears_on(segment, span) else []
            waiting.sort(key=lambda segment: (segment.position, segment.channel), reverse=True)
            while waiting and waiting[-1].position < horizon:
                yield waiting.pop()
            release(self._data)

    def _bears_on(self, segment: Stored, span: range) -> bool:
        lead, lag = self.codec.overlaps(segment)
        return _overlap(range(segment.position - lead, segment.stop + lag), span)


def info_of(record: bytes, total: Tally, end: End | None, size: int) -> Info:
    """Of a sound file that has `size` bytes beside its model."""
    description, report, _ = read_record(record)
    samples = description.length or total.extent.stop
    prds = tuple(prd if math.isfinite(prd) else None for prd in end.prd) if end else ()
    info = Info(
        samples=samples,
        channels=len(description.names),
        rate=total.journal.rate(description, report) if report else description.rate,
        names=description.names,
        units=description.units,
        codec=description.geometry.codec,
        model=description.model.hex(),
        wire_bytes=end.wire_bytes if end else None,
        payload_bytes=size,
        prd=prds[0] if prds else None,
        channel_prd=prds[1:],
        saturated_blocks=total.saturated,
        gaps=total.gaps(samples),
        damage=None,
        sensor=total.journal.info(description, report, total.present[0]) if report else None,
    )
    if codec_of(description).has_statistics:
        return replace(info, **total.facts(report.g_per_count if report else 1.0))
    return info


def _overlap(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def _heading(data: container.Buffer, path: PathLike) -> tuple[bytes | None, int, bytes]:
    """The model, the bytes that it takes in the file, and the first record that survives."""
    model, size = None, 0
    for found in container.entries(data):
        if stored := container.model_in(found):
            model, size = stored, len(found.extent)
        elif found.kind == Entry.DESCRIPTION:
            return model, size, found.content
        elif found.kind == Entry.REPORT:
            return model, size, Stamp.from_bytes(found.content).record
        elif found.kind == Entry.END and (record := End.from_bytes(found.content).record):
            return model, size, record
    raise InputError(f"{path} is damaged or cut short before its first samples; copy it again")
