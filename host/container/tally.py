"""Adds up what segments say of themselves, so that a recording is judged without its original."""

import math
from typing import Any

from vibzip.host.container.info import SegmentInfo, Span
from vibzip.host.container.journal import Journal
from vibzip.host.container.stored import Head, Stored, Verbatim
from vibzip.model.errors import InputError
from vibzip.model.metrics import Distortion, pooled_prdn

MIXED = "it holds segments of more than one recording"


def segment_info(segment: Verbatim, unit: float = 1.0) -> SegmentInfo:
    """`unit` is what the segment's own is worth: for a sensor, a count in g."""
    (channel, position, length, _), statistics = segment.head, segment.statistics()
    sums = _scaled(segment.scaling.distortion(statistics), unit)
    return SegmentInfo(
        channel=channel + 1,
        start=position,
        stop=position + length,
        rms=sums.rms,
        mean=sums.mean,
        peak=sums.peak,
        clipped=statistics.clipped,
        prd=_prd([sums]),
        limited=statistics.limited,
    )


class Tally:
    """Of a stretch of a stream. Each list has an item for each channel."""

    def __init__(self, channels: int) -> None:
        self.sums = [Distortion() for _ in range(channels)]
        self.clipped = [0] * channels
        self.present: list[list[range]] = [[] for _ in range(channels)]
        self.limited: list[list[range]] = [[] for _ in range(channels)]
        self.saturated = 0
        self.journal = Journal()

    def add(self, head: Head, segment: Stored | None) -> None:
        """Take in a channel's next segment. Without statistics, only its `head` counts."""
        channel, run = head.channel, range(head.position, head.position + head.length)
        if channel >= len(self.present):
            raise InputError(MIXED)
        if not run:
            raise InputError("a segment holds no samples")
        extend(self.present[channel], run)
        self.saturated += head.saturated
        if isinstance(segment, Verbatim):
            statistics = segment.statistics()
            self.sums[channel].merge(segment.scaling.distortion(statistics))
            self.clipped[channel] += statistics.clipped
            if statistics.limited:
                extend(self.limited[channel], run)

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
        return tuple(
            Span(channel, start, stop)
            for channel, runs in enumerate(self.present, start=1)
            for start, stop in zip(
                [0, *(run.stop for run in runs)],
                [*(run.start for run in runs), length],
                strict=True,
            )
            if start < stop
        )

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


def extend(runs: list[range], run: range) -> None:
    """Add samples that come after all those so far."""
    if runs and run.start < runs[-1].stop:
        raise InputError(MIXED)
    start = runs.pop().start if runs and runs[-1].stop == run.start else run.start
    runs.append(range(start, run.stop))


def _scaled(sums: Distortion, unit: float) -> Distortion:
    energies = sums.variation * unit * unit, sums.error * unit * unit
    return Distortion(sums.samples, sums.mean * unit, *energies, sums.peak * unit)


def _prd(channels: list[Distortion]) -> float | None:
    """None of no samples, and of a constant that has an error."""
    prd = pooled_prdn(channels)
    return prd if math.isfinite(prd) and any(sums.samples for sums in channels) else None
