"""Adds up what segments say of themselves, so that a recording is judged without its original."""

import math
from typing import Any, NamedTuple

from vibzip.host.container.info import SegmentInfo, Span
from vibzip.host.container.journal import Journal
from vibzip.host.container.stored import MIXED
from vibzip.model.codecs.interface import Codec, Stored, Summary
from vibzip.model.errors import InputError
from vibzip.model.metrics import Distortion, pooled_prdn
from vibzip.model.stream.segments import POSITIONS


class Run(NamedTuple):
    """Successive segments of one channel."""

    start: int
    stop: int
    lead: int = 0
    lag: int = 0
    """The samples at its start and end that overlap a neighbour, and are lost without it."""

    @property
    def decodable(self) -> range:
        return range(self.start + self.lead, self.stop - self.lag)


def segment_info(segment: Stored, summary: Summary, unit: float = 1.0) -> SegmentInfo | None:
    """`unit` is what the segment's own is worth: for a sensor, a count in g."""
    if not summary.distortion:
        return None
    sums = _scaled(summary.distortion, unit)
    return SegmentInfo(
        channel=segment.channel + 1,
        start=segment.position,
        stop=segment.stop,
        rms=sums.rms,
        mean=sums.mean,
        peak=sums.peak,
        clipped=summary.clipped,
        prd=_prd([sums]),
        limited=summary.limited,
    )


class Tally:
    """Of a stretch of a stream. Each list has an item for each channel."""

    def __init__(self, channels: int) -> None:
        self.sums = [Distortion() for _ in range(channels)]
        self.clipped = [0] * channels
        self.present: list[list[Run]] = [[] for _ in range(channels)]
        self.limited: list[list[Run]] = [[] for _ in range(channels)]
        self.saturated = 0
        self.journal = Journal()

    def add(self, segment: Stored, codec: Codec, summary: Summary | None = None) -> None:
        """Take in a channel's next segment. Its `summary` is worked out unless it is given."""
        channel, summary = segment.channel, summary or codec.summary(segment)
        if channel >= len(self.present) or segment.stop > POSITIONS:
            raise InputError(MIXED)
        extend(self.present[channel], Run(segment.position, segment.stop, *codec.overlaps(segment)))
        self.saturated += summary.saturated
        self.clipped[channel] += summary.clipped
        if summary.distortion:
            self.sums[channel].merge(summary.distortion)
        if summary.limited:
            extend(self.limited[channel], Run(segment.position, segment.stop))

    def merge(self, later: "Tally") -> None:
        for runs, more in zip(
            self.present + self.limited, later.present + later.limited, strict=True
        ):
            for run in more:
                extend(runs, run)
        for channel, sums in enumerate(later.sums):
            if sums.samples:
                self.sums[channel].merge(sums)
            self.clipped[channel] += later.clipped[channel]
        self.saturated += later.saturated
        self.journal.merge(later.journal)

    @property
    def extent(self) -> range:
        """From the first sample of any channel to the last."""
        held = [runs for runs in self.present if runs]
        start = min((runs[0].start for runs in held), default=0)
        return range(start, max((runs[-1].stop for runs in held), default=0))

    def gaps(self, length: int) -> tuple[Span, ...]:
        found = []
        for channel, runs in enumerate(self.present, start=1):
            reached = 0
            for span in (*filter(None, (run.decodable for run in runs)), range(length, length)):
                found += [Span(channel, reached, span.start)] * (reached < span.start)
                reached = span.stop
        return tuple(found)

    def distortions(self, unit: float) -> list[Distortion]:
        return [_scaled(sums, unit) for sums in self.sums]

    def facts(self, unit: float) -> dict[str, Any]:
        """The fields of `Info` that come from the statistics."""
        channels = self.distortions(unit)
        each = {
            name: tuple(getattr(sums, name) if sums.samples else None for sums in channels)
            for name in ("rms", "mean", "peak")
        }
        return each | {
            "prd": _prd(channels),
            "channel_prd": tuple(_prd([sums]) for sums in channels),
            "clipped": tuple(self.clipped),
            "limited": tuple(
                Span(channel, run.start, run.stop)
                for channel, runs in enumerate(self.limited, start=1)
                for run in runs
            ),
        }


def extend(runs: list[Run], run: Run) -> None:
    """Add segments that come after all those so far."""
    if runs and run.start < runs[-1].stop:
        raise InputError(MIXED)
    meets = runs and (runs[-1].stop, runs[-1].lag) == (run.start, run.lead)
    # A run may be shorter than its first overlap, whose loss must not reach into the next.
    if meets and runs[-1].decodable.start <= run.start:
        runs[-1] = Run(runs[-1].start, run.stop, runs[-1].lead, run.lag)
    else:
        runs.append(run)


def _scaled(sums: Distortion, unit: float) -> Distortion:
    energies = sums.variation * unit * unit, sums.error * unit * unit
    return Distortion(sums.samples, sums.mean * unit, *energies, sums.peak * unit)


def _prd(channels: list[Distortion]) -> float | None:
    """None of no samples, and of a constant that has an error."""
    prd = pooled_prdn(channels)
    return prd if math.isfinite(prd) and any(sums.samples for sums in channels) else None
