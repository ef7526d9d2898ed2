"""Follows a sensor's stream for as long as it is one recording: until the node starts again."""

from vibzip.host.codecs.versions import read_record
from vibzip.host.container.journal import DROPPED_COUNTS
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import POSITIONS, Segment


class Boot:
    """From any record of an open-ended stream on."""

    def __init__(self, record: Segment) -> None:
        self.description, report, _ = read_record(record.content)
        assert report
        self.record, self.report = record, report
        """The latest."""
        self._reached: dict[int, int] = {}
        self._position = self._begun = record.position

    def place(self, segment: Segment) -> Segment | None:
        """The same with a position that does not wrap. None if it is of another boot."""
        step = (segment.position - self._position + POSITIONS // 2) % POSITIONS - POSITIONS // 2
        segment = segment._replace(position=self._position + step)
        if not (self._record if segment.kind == Kind.RECORD else self._segment)(segment):
            return None
        self._position = segment.position
        return segment

    def _segment(self, segment: Segment) -> bool:
        if segment.tag not in (None, self.description.tag):
            return False
        if segment.position < self._reached.get(segment.channel, segment.position):
            return False
        self._reached[segment.channel] = segment.position + segment.length
        self._begun = segment.position
        return True

    def _record(self, record: Segment) -> bool:
        description, report, _ = read_record(record.content)
        if not report or description != self.description:
            return False
        earlier = record.position < max(self.record.position, self._begun)
        recounted = (report.dropped - self.report.dropped) % DROPPED_COUNTS > DROPPED_COUNTS // 2
        if earlier or recounted or report.g_per_count != self.report.g_per_count:
            return False
        self.record, self.report = record, report
        return True
