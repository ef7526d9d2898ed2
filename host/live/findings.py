"""What the doctor found, and how it judges a few seconds of a sensor's stream."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from vibzip.host.container.boot import Boot
from vibzip.host.container.journal import MEANINGS, clips
from vibzip.host.container.summary import measured_rate
from vibzip.host.container.tally import Tally
from vibzip.model.metrics import Distortion

_RATE_TOLERANCE = 0.06
"""Real parts are up to 4% off."""
_GRAVITY = 0.7, 1.3
"""In g. An axis's offset may be a quarter of that."""
_BITS_PER_BYTE = 10
_BUSY = 0.9


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    cure: str = ""


@dataclass
class Findings:
    findings: list[Finding] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Warnings are of things that may be meant, such as a one-way link."""
        return all(finding.status != "failed" for finding in self.findings)

    def facts(self) -> dict[str, Any]:
        return {"passed": self.passed, "findings": [each._asdict() for each in self.findings]}

    def text(self) -> str:
        return "\n".join(
            f"{check:10} {status:8} {detail}" + f"\n{'':20}cure: {cure}" * bool(cure)
            for check, status, detail, cure in self.findings
        )


def judge_sensor(boot: Boot, tally: Tally) -> Iterator[Finding]:
    description, report = boot.description, boot.report
    sensor = tally.journal.info(description, report, tally.present[0])
    if faults := [change.fault for change in tally.journal.changes if change.fault]:
        cause, cure = MEANINGS[faults[-1]]
        passing = "" if report.fault else ", now and then"
        yield Finding("sensor", "failed", f"{sensor.name}: {cause}{passing}", cure)
        return
    if not tally.extent:
        cure = "raise --baud in the build, or record with a --bitrate"
        yield Finding("sensor", "failed", f"{sensor.name}: no fault, but no samples came", cure)
        return
    yield Finding("sensor", "ok", f"{sensor.name}, ±{sensor.range_g} g")

    rate = tally.journal.rate(description, report)
    if not sensor.rate_measured:
        yield Finding("rate", "warning", "not measured yet", "run vibzip doctor again")
    elif abs(rate / description.rate - 1) > _RATE_TOLERANCE:
        cure = "check the data-ready wire, and that the bitstream is for this board's clock"
        yield Finding("rate", "failed", measured_rate(rate, description.rate), cure)
    else:
        yield Finding("rate", "ok", measured_rate(rate, description.rate))

    axes = tally.distortions(report.g_per_count)
    gravity = math.hypot(*(axis.mean for axis in axes))
    if _GRAVITY[0] < gravity < _GRAVITY[1]:
        yield Finding("gravity", "ok", f"{gravity:.2f} g")
    else:
        cure = "unless the sensor turns or clips, check its supply and its SPI wires"
        yield Finding("gravity", "failed", f"{gravity:.2f} g, where 1 is due", cure)
    for name, axis, clipped in zip(description.names, axes, tally.clipped, strict=True):
        yield _judge_axis(f"axis {name}", axis, clips(clipped, axis.peak, report.range_g))


def _judge_axis(check: str, axis: Distortion, clipping: bool) -> Finding:
    if not axis.samples:
        return Finding(check, "failed", "none of its segments came", "see the link's load")
    levels = f"mean {axis.mean:+.3f} g, RMS {axis.rms:.3g} g, peak {axis.peak:.3g} g"
    if not axis.variation:
        cure = "even at rest a sensor is noisy: replace it"
        return Finding(check, "failed", f"constant at {axis.mean:+.3f} g", cure)
    if clipping:
        cure = "build for a wider range, or mount the sensor further from the source"
        return Finding(check, "failed", f"it clips: {levels}", cure)
    return Finding(check, "ok", levels)


def judge_load(boot: Boot, tally: Tally, stream_bytes: int, damaged: int, baud: int) -> Finding:
    """`stream_bytes` came while the tally's segments did."""
    rate = tally.journal.rate(boot.description, boot.report)
    share = _BITS_PER_BYTE * stream_bytes * rate / len(tally.extent) / baud
    load, dropped = f"{share:.0%} of {baud} baud", tally.journal.dropped
    faster = "build for a higher --baud, or record with a higher --prd"
    if dropped and not boot.description.geometry.is_tuned:
        return Finding(
            "load",
            "warning",
            "the link is too slow for raw, which comes in bursts",
            "record with --codec mdct",
        )
    if dropped:
        return Finding(
            "load", "failed", f"the link is too slow: the node dropped {dropped} segments", faster
        )
    if damaged or any(len(runs) > 1 for runs in tally.present):
        cure = "use a shorter cable or a lower baud, and close programs that hog the computer"
        return Finding("load", "failed", f"{load}; bytes are lost or damaged on the way", cure)
    if any(tally.limited):
        return Finding("load", "warning", f"{load}; the link or a cap lowers the quality", faster)
    if share > _BUSY:
        return Finding("load", "warning", f"{load}, which leaves little room", faster)
    return Finding("load", "ok", load)
