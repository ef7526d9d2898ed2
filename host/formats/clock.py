"""Time and index columns: telling them from signals, and the sample rate that they give."""

import re

import numpy as np

from vibzip.model.errors import InputError

SECONDS_PER = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
}
SECONDS_PER_DAY = 86400

_TIME = re.compile(r"(date|elapsed|rel|relative|sample)?(time|timestamp|zeit|temps|tiempo)|date")
_INDEX = re.compile(r"(sample|row)(s|no|nr|number|index)?|index|idx|unnamed\d*|n|no|nr|i|id|")
# A few samples of a signal can rise evenly by chance.
_ROWS_TO_KNOW_UNNAMED = 8
# Times with no unit are seconds up to this step: as milliseconds they would mean over 100 kHz.
_LONGEST_BARE_STEP = 0.0101
_WORST_RATE_ERROR = 0.01


def is_time(name: str, unit: str, values: np.ndarray) -> bool:
    """Whether a named column holds times. `t` and `DE_time` may be signals, so they must rise."""
    words = _words(name)
    if _TIME.fullmatch("".join(word for word in words if word not in SECONDS_PER)):
        return True
    hinted = "time" in words or (words == ["t"] and not unit) or seconds_per(name, unit)
    return bool(hinted) and rises(values)


def is_index(name: str, values: np.ndarray) -> bool:
    return bool(_INDEX.fullmatch("".join(_words(name)))) and rises(values)


def is_unnamed_clock(values: np.ndarray) -> bool:
    if len(values) < _ROWS_TO_KNOW_UNNAMED or not rises(values):
        return False
    steps = np.diff(values[np.isfinite(values)])
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) <= usual / 2) >= 0.8 and usual > 0)


def rises(values: np.ndarray) -> bool:
    """Tolerates a rare step back, so that a faulty clock is reported and not compressed."""
    known = values[np.isfinite(values)].astype(float)
    steps = np.diff(known)
    return bool((steps > 0).any() and (steps < 0).sum() <= (steps > 0).sum() // 20)


def seconds_per(name: str, unit: str) -> float | None:
    """The unit of `time [ms]` or `time_ms`, in seconds."""
    return SECONDS_PER.get(unit.casefold() or "".join(_words(name)[-1:]))


def rate_from(times: np.ndarray, name: str, unit: str) -> float | None:
    """The rate, to the digits that the times support; None if they or their unit leave it open."""
    if len(times) < 2 or (times == times[0]).all():
        return None
    times = times.astype(float)
    require_even(times, name)
    span, intervals = times[-1] - times[0], len(times) - 1
    scale = seconds_per(name, unit)
    if scale is None and not unit and span / intervals <= _LONGEST_BARE_STEP:
        scale = 1.0
    # The spread of the steps shows how far rounding and jitter may have moved the two ends.
    error = (np.ptp(np.diff(times)) + 4 * np.spacing(np.abs(times).max())) / span
    if scale is None or error > _WORST_RATE_ERROR:
        return None
    rate = intervals / (span * scale)
    roundings = (float(f"{rate:.{digits}g}") for digits in range(3, 18))
    return next(rounded for rounded in roundings if abs(rounded - rate) <= error * rate)


def require_even(times: np.ndarray, name: str) -> None:
    """Refuse a clock that shows lost rows, since the samples on each side would be joined."""
    steps = np.diff(times)
    forward = steps[steps > 0]
    # Coarse stamps repeat and then jump, so the yardstick is a long step and not the mean.
    usual = np.quantile(forward, 0.9, method="lower") if forward.size else 0
    uneven = np.flatnonzero(~((steps >= 0) & (steps <= 1.6 * usual)))
    if uneven.size:
        at = uneven[0]
        raise InputError(
            f"{name} jumps from {times[at]:.15g} to {times[at + 1]:.15g} at sample {at + 1} "
            "(counted from 0); split the file there, or give --rate to take the samples as even"
        )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())
