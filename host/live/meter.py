"""What a recording has come to so far: as a live line, and as the summary at its end."""

import shutil
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vibzip.host.container.boot import Boot
from vibzip.host.container.info import SegmentInfo
from vibzip.host.container.journal import DROPPED_COUNTS, MEANINGS, clips, iso, sensor_of
from vibzip.host.container.summary import labelled
from vibzip.model.sensors.reports import Fault, Report

_REDRAW_SECONDS = 0.2
_EVENTS_KEPT = 100


@dataclass
class Summary:
    files: list[Path] = field(default_factory=list)
    seconds: float = 0.0
    """Of signal, so gaps do not count."""
    rate: float | None = None
    """The latest that the node measured."""
    sensor: str | None = None
    codec: str | None = None
    gaps: int = 0
    """Within the files, counted on each axis."""
    clipping_segments: int = 0
    dropped_segments: int = 0
    faults: int = 0
    events: list[str] = field(default_factory=list)
    """The latest hundred faults, lost ports and restarts, each with its time."""

    def facts(self) -> dict[str, Any]:
        return asdict(self) | {"files": [str(path) for path in self.files]}

    def text(self) -> str:
        lines = [("recorded", "nothing: no samples came")]
        if self.files:
            rate = f"{self.rate:.2f} Hz" if self.rate else "an unmeasured rate"
            later = f" and {len(self.files) - 1} more, up to {self.files[-1]}"
            losses = f"{self.gaps} gaps; the node cut or dropped {self.dropped_segments} segments"
            lines = [
                (
                    "recorded",
                    f"{self.seconds:.1f} s of the {self.sensor} at {rate}, as {self.codec}",
                ),
                ("files", f"{self.files[0]}{later * (len(self.files) > 1)}"),
                ("lost", losses),
                ("clipping", f"in {self.clipping_segments} segments"),
            ]
        lines += [("event", event) for event in self.events]
        return labelled(lines)


class Meter:
    def __init__(self, shown: bool) -> None:
        self.summary = Summary()
        self._shown, self._drawn = shown and sys.stderr.isatty(), 0.0
        self._levels: dict[str, float] = {}
        self._latest_event, self._fault = "", Fault.NONE

    def report(self, report: Report, before: Report | None) -> None:
        summary = self.summary
        summary.dropped_segments += (report.dropped - (before or report).dropped) % DROPPED_COUNTS
        summary.rate = (not report.fault and report.rate) or summary.rate
        if report.fault != self._fault:
            self._fault = report.fault
            summary.faults += bool(report.fault)
            self.event(MEANINGS[report.fault][0] if report.fault else "the fault has cleared")

    def segment(self, segment: SegmentInfo, boot: Boot, *, after_gap: bool) -> None:
        summary, description, report = self.summary, boot.description, boot.report
        rate = report.rate or description.rate
        summary.seconds += (segment.stop - segment.start) / rate / len(description.names)
        summary.gaps += after_gap
        summary.clipping_segments += clips(segment.clipped, segment.peak, report.range_g)
        summary.sensor = sensor.name if (sensor := sensor_of(report)) else "sensor"
        summary.codec = str(description.geometry)
        self._levels[description.names[segment.channel - 1]] = segment.rms

    def event(self, what: str) -> None:
        """One that only repeats the last is left out. Levels from before it are no longer shown."""
        self._levels.clear()
        if what != self._latest_event:
            self._latest_event, line = what, f"{iso(time.time())} {what}"
            self.summary.events = [*self.summary.events[1 - _EVENTS_KEPT :], line]
            self._show(line + "\n")

    def draw(self) -> None:
        if not self._shown or time.monotonic() < self._drawn + _REDRAW_SECONDS:
            return
        self._drawn, summary = time.monotonic(), self.summary
        levels = " ".join(f"{name} {rms:.3g}" for name, rms in sorted(self._levels.items()))
        state = f"RMS {levels} g" if levels else "NO SIGNAL"
        if self._fault:
            state = f"FAULT: {self._fault.name.lower()}"
        line = (
            f"{summary.seconds:.0f} s  {f'{summary.rate:.1f}' if summary.rate else '?'} Hz  {state}"
            f"  gaps {summary.gaps}  clipping {summary.clipping_segments}  faults {summary.faults}"
        )
        self._show(line[: shutil.get_terminal_size().columns - 1])

    def close(self) -> None:
        self._show("")

    def _show(self, text: str) -> None:
        try:
            if self._shown:
                print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
        except OSError:  # the terminal has gone, which is no reason to stop recording
            self._shown = False
