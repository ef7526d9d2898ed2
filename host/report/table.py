"""The diagnostic table: a row for each check, whether or not it could be made."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from vibzip.host.diagnosis.checks import ENVELOPE_LABELS, INTEGRALS, LIMITS, Check
from vibzip.host.report import wording
from vibzip.model.codecs.interface import Scope

_PROTECTS = {
    "Velocity RMS": "The 10 to 1000 Hz level that ISO 20816 alarms on.",
    "Velocity RMS from 2 Hz": "The same level on a slow machine.",
    "Displacement RMS": "The 2 to 1000 Hz movement: unbalance, looseness and slow shafts.",
    "Acceleration RMS": "The overall level, and any trend drawn from it.",
    "Kurtosis": "How impulsive the signal is: an early sign of a damaged bearing or tooth.",
    "Crest factor": "The height of the largest impact.",
    "Band power": "Each of 16 bands, also the quiet ones where a new fault first shows.",
    "Spectral lines": "The heights of shaft harmonics, gear mesh tones and sidebands.",
    "Noise floor": "Each octave from 1 Hz, and each of 64 bands: nothing weak is buried or erased.",
    "Envelope peaks": "The five highest lines of the envelope: bearing defect frequencies.",
    "Invented fault": "No line appears in the envelope that the machine did not make.",
    "Invented impacts": "No band becomes more impulsive, as it would if the codec made clicks.",
    "Kurtogram": "The most impulsive band, which an analyst picks for the envelope.",
    "Constant": "A channel that stands still comes back exactly.",
}
_NOTHING = "the original is too short, or holds nothing of the kind"


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_APPLICABLE = "does not apply"
    NOT_TESTED = "not tested"


class Row(NamedTuple):
    name: str
    status: Status
    deviation: float | None
    """The worst over the stretches examined, decoded against original."""
    limit: float
    unit: str
    hertz: float | None
    protects: str
    reason: str | None
    """Why there is no deviation."""

    def title(self, rate: float) -> str:
        """The name, with an envelope's band in hertz."""
        bands = {label: band for band, label in ENVELOPE_LABELS.items()}
        kind, _, label = self.name.partition(", ")
        return f"{kind}, {wording.band(bands[label], rate)}" if label else kind

    @property
    def measured(self) -> str:
        """The deviation, for people."""
        if self.deviation is None:
            return ""
        if not self.unit:
            return f"{self.deviation:.3g}"
        return f"{round(self.deviation, 2) + 0:+.2f} {self.unit}".replace("-", "−")

    @property
    def allowed(self) -> str:
        sign = "+" if self.name.startswith("Invented") else "±"
        return f"{sign}{self.limit:.3g} {self.unit}".strip() if self.limit else "exact"


def tabulate(checks: Sequence[Check], scope: Scope, lost: bool) -> tuple[Row, ...]:
    """A `lost` channel is all gap."""
    constant = bool(checks) and all(check.name == "Constant" for check in checks)
    rows = []
    for name, (limit, unit) in LIMITS.items():
        made = [check for check in checks if check.name == name]
        deviation = hertz = reason = None
        if made:
            worst = max(made, key=lambda check: (not check.passed, check.share))
            status = Status.PASS if worst.passed else Status.FAIL
            deviation, limit, hertz = worst.deviation, worst.limit, worst.hertz
        elif name == "Constant":
            continue
        elif lost:
            status, reason = Status.NOT_TESTED, "no sample is left"
        elif name in INTEGRALS and INTEGRALS[name][0][0] < scope.lowest_hertz:
            status, reason = (
                Status.NOT_TESTED,
                f"this codec is not made for under {scope.lowest_hertz:g} Hz",
            )
        elif constant:
            status, reason = Status.NOT_APPLICABLE, "the channel is constant"
        else:
            status, reason = Status.NOT_APPLICABLE, _NOTHING
        protects = _PROTECTS[name.partition(",")[0]]
        rows.append(Row(name, status, deviation, limit, unit, hertz, protects, reason))
    return tuple(rows)
