"""What a report found, for programs and for the terminal."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from vibzip.host.container import summary
from vibzip.host.container.info import Info
from vibzip.host.container.summary import percent
from vibzip.host.report import links
from vibzip.host.report.levels import Levels
from vibzip.host.report.table import Row, Status
from vibzip.host.report.wording import figure
from vibzip.model.codecs.interface import Quality

_FAILURES_SHOWN = 6
_CURES = {
    Quality.PRD: "Encode again without --prd (and without a model that was trained for one): "
    "the default quality is made to keep these measures.",
    Quality.TRAINED: "This codec's quality is fixed by its training. Encode again with "
    "--codec mdct, which is made to keep these measures.",
    Quality.DEFAULT: "This file was not checked, or not all of it. Encode the original again "
    "with no --board or --device, or else with an --snr of 20 or more.",
    Quality.SNR: "Encode again with a higher --snr.",
    Quality.RAW: "The signal needs more bits than raw was given. Keep the original.",
    Quality.UNKNOWN: "Encode again with no quality option.",
}
QUALITIES = {
    Quality.DEFAULT: "default quality",
    Quality.PRD: "held to a PRD",
    Quality.SNR: "held to an SNR",
    Quality.TRAINED: "quality fixed by training",
    Quality.RAW: "exact counts",
    Quality.UNKNOWN: "quality unknown",
}


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCOMPLETE = "incomplete"
    """No check failed, but samples are missing, or none could be made."""
    NOT_COMPARED = "not compared"


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    prd: float | None
    """Against the original if there is one, or else as the file states it."""
    missing: int
    lost: int
    """The missing samples that the original has, or all of them if there is none."""
    limited: int
    examined: tuple[range, ...]
    """The samples behind the checks, the spectra and the velocity."""
    original: Levels | None
    decoded: Levels
    velocity_unit: str
    checks: tuple[Row, ...]
    """Empty without an original."""

    def having(self, *statuses: Status) -> list[Row]:
        return [row for row in self.checks if row.status in statuses]

    @property
    def verdict(self) -> Verdict:
        if not self.checks:
            return Verdict.NOT_COMPARED
        if self.having(Status.FAIL):
            return Verdict.FAIL
        return Verdict.PASS if self.having(Status.PASS) and not self.lost else Verdict.INCOMPLETE

    def facts(self) -> dict[str, Any]:
        return vars(self) | {
            "passed": _passed(self.verdict),
            "verdict": self.verdict,
            "examined": [{"start": span.start, "stop": span.stop} for span in self.examined],
        }


@dataclass(frozen=True)
class Report:
    path: Path
    """Of the page."""
    info: Info
    quality: Quality
    prd: float | None
    channels: tuple[Channel, ...]
    links: tuple[links.Fit, ...]
    warnings: tuple[str, ...]

    @property
    def verdict(self) -> Verdict:
        verdicts = {channel.verdict for channel in self.channels}
        return next((v for v in (Verdict.FAIL, Verdict.INCOMPLETE) if v in verdicts), min(verdicts))

    @property
    def passed(self) -> bool | None:
        """True if no check failed and no sample is missing. None without an original."""
        return _passed(self.verdict)

    @property
    def bits_per_sample(self) -> float | None:
        return links.bits_per_sample(self.info)

    @property
    def headline(self) -> str:
        return {
            Verdict.PASS: "The decoded signal keeps the diagnosis",
            Verdict.FAIL: "The decoded signal may lead to another diagnosis",
            Verdict.INCOMPLETE: "The diagnosis cannot be confirmed for the whole recording",
            Verdict.NOT_COMPARED: "Shown without its original, so the diagnosis is not checked",
        }[self.verdict]

    @property
    def tally(self) -> str:
        """The checks, counted in a sentence."""
        passed, failed, untested = (
            sum(len(channel.having(status)) for channel in self.channels)
            for status in (Status.PASS, Status.FAIL, Status.NOT_TESTED)
        )
        made = passed + failed
        text = f"{passed} of {made} checks passed" if made else "No check could be made"
        if untested:
            text += f"; {untested} not tested"
        examined = sum(len(span) for channel in self.channels for span in channel.examined)
        if made and examined < (total := self.info.samples * self.info.channels):
            text += f"; they cover {percent(examined / total)} of the samples"
        return text + "."

    @property
    def failures(self) -> list[str]:
        """The first few."""
        lines = [
            f"Channel {channel.name}, " * (len(self.channels) > 1)
            + f"{row.title(self.info.rate)}: {row.measured}"
            + (f" at {figure(row.hertz, 3)} Hz" if row.hertz else "")
            + f" (limit {row.allowed})"
            for channel in self.channels
            for row in channel.having(Status.FAIL)
        ]
        rest = len(lines) - _FAILURES_SHOWN
        return [*lines[:_FAILURES_SHOWN], f"and {rest} more"] if rest > 1 else lines

    @property
    def advice(self) -> list[str]:
        """What to do about the failures."""
        failed = [channel for channel in self.channels if channel.verdict == Verdict.FAIL]
        advice = []
        if any(channel.limited for channel in failed):
            advice.append("Raise --bitrate or leave it out, or send fewer channels over the link.")
        if failed and (self.quality == Quality.PRD or not all(each.limited for each in failed)):
            advice.append(_CURES[self.quality])
        return advice

    def facts(self) -> dict[str, Any]:
        """Plain data, for `--json`."""
        found = {
            "report": str(self.path),
            "passed": self.passed,
            "verdict": self.verdict,
            "prd": self.prd,
            "bits_per_sample": self.bits_per_sample,
            "quality": self.quality.name.lower(),
            "advice": self.advice,
            "warnings": self.warnings,
            "links": self.links,
            "channels": [channel.facts() for channel in self.channels],
            "info": summary.facts(self.info),
        }
        return {name: _plain(value) for name, value in found.items()}

    def text(self) -> str:
        """The verdict in a few lines."""
        if self.passed is None:
            lines = [("verdict", f"{self.headline}.")]
        else:
            lines = [("verdict", f"{self.verdict.upper()}: {self.headline}. {self.tally}")]
        lines += [("failed", line) for line in self.failures]
        lines += [("to do", line) for line in self.advice]
        lines += [("note", line) for line in self.warnings]
        if bits := self.bits_per_sample:
            prd = "" if self.prd is None else f", PRD {self.prd:.1f}"
            lines.append(("cost", f"{bits:.2f} bits per sample{prd}"))
            fitting = "; ".join(link.name for link in self.links if link.fits)
            lines.append(("fits", fitting or "none of the usual links"))
        lines.append(("report", str(self.path)))
        return summary.labelled(lines)


def _passed(verdict: Verdict) -> bool | None:
    return None if verdict == Verdict.NOT_COMPARED else verdict == Verdict.PASS


def _plain(value: Any) -> Any:
    """As strict JSON holds it."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, StrEnum):
        return value.value
    return None if isinstance(value, float) and not math.isfinite(value) else value
