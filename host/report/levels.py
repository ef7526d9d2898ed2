"""The overall figures that an analyst quotes, gathered piece by piece."""

import re
from typing import NamedTuple

import numpy as np

from vibzip.host.diagnosis import checks as diagnosis
from vibzip.host.diagnosis import spectra

VELOCITY_POINTS = 8192
_G = 9806.65
_ACCELERATIONS = {"g": _G, "mg": _G / 1e3, "ug": _G / 1e6, "m/s2": 1e3, "mm/s2": 1, "in/s2": 25.4}
"""In mm/s²."""
_VELOCITIES = {"m/s": 1e3, "mm/s": 1, "um/s": 1e-3, "in/s": 25.4, "ips": 25.4}
"""In mm/s."""


class Velocity(NamedTuple):
    """How a channel's units become a velocity."""

    unit: str
    factor: float
    integrated: bool = True

    @classmethod
    def of(cls, unit: str) -> "Velocity":
        """A unit that is not known is taken for an acceleration, and kept."""
        key = re.sub(r"[\s^*]", "", unit.lower()).translate(str.maketrans("²µμ", "2uu"))
        key = key.replace("sec", "s").replace("/s/s", "/s2")
        if key in _VELOCITIES:
            return cls("mm/s", _VELOCITIES[key], integrated=False)
        if key in _ACCELERATIONS:
            return cls("mm/s", _ACCELERATIONS[key])
        return cls(f"{unit or 'units'}·s", 1)

    def spectrum(self, signals: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
        """The bins of ISO 20816's band, and the mean square in each."""
        fractions, powers = spectra.spectrum(signals, VELOCITY_POINTS)
        inside = spectra.within(fractions * rate, diagnosis.VELOCITY_HZ)
        hertz, width = rate * fractions[inside], fractions[1] if inside.any() else 0
        gain = self.factor / (2 * np.pi * hertz) if self.integrated else self.factor
        return hertz, 2 * width * powers[..., inside] * gain**2


class Levels(NamedTuple):
    """About the mean. A figure that the signal does not have, as a constant's kurtosis, is None."""

    rms: float | None = None
    peak: float | None = None
    crest_factor: float | None = None
    kurtosis: float | None = None
    velocity_rms: float | None = None


class Moments:
    """Of one signal."""

    def __init__(self) -> None:
        self._count, self._sums = 0, np.zeros(4)
        self._low, self._high = np.inf, -np.inf
        self._origin, self._scale = 0.0, 1.0
        self._velocity, self._weight = 0.0, 0

    def add(self, values: np.ndarray) -> None:
        low, high = float(values.min()), float(values.max())
        if not self._count:
            # Fourth powers would otherwise drown in an offset, or overflow.
            self._origin = float(values.mean()) if low < high else low
            self._scale = high - low or abs(low) or 1.0
        shifted = (values - self._origin) / self._scale
        squares = shifted * shifted
        self._sums += shifted.sum(), squares.sum(), squares @ shifted, squares @ squares
        self._count += len(values)
        self._low, self._high = min(self._low, low), max(self._high, high)

    def add_velocity(self, squares: np.ndarray, samples: int) -> None:
        """Take in a `Velocity.spectrum` of so many samples."""
        if len(squares):
            self._velocity += samples * float(squares.sum())
            self._weight += samples

    def levels(self) -> Levels:
        if not self._count:
            return Levels()
        if self._low == self._high:
            return Levels(0.0, 0.0, velocity_rms=0.0 if self._weight else None)
        mean, second, third, fourth = (self._sums / self._count).tolist()
        variance = second - mean**2
        fourth += mean * (6 * mean * second - 4 * third - 3 * mean**3)
        centre, rms = self._origin + self._scale * mean, self._scale * max(variance, 0) ** 0.5
        peak = max(self._high - centre, centre - self._low)
        velocity = (self._velocity / self._weight) ** 0.5 if self._weight else None
        if variance**2 == 0 or not rms:
            return Levels(rms, peak, velocity_rms=velocity)
        return Levels(rms, peak, peak / rms, fourth / variance**2, velocity)
