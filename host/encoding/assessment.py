"""How well a recording came through one of the papers' codecs, measured as it is encoded."""

import warnings
from typing import NamedTuple

import numpy as np

from vibzip.host.codecs.reconstruction import is_unlike_training
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.errors import VibzipWarning
from vibzip.model.jit.native import summing
from vibzip.model.metrics import Distortion
from vibzip.model.stream.scaling import as_floats

_SLOWEST_HZ = 10
_ROUNDING = 1e-20
"""Of a segment's energy. A stretch with less is a constant, and has no vibration to lose."""
_SHORTEST_STRETCH = 256
"""Fewer samples than this say little about a codec."""


class Finding(NamedTuple):
    """Of one segment."""

    distortion: Distortion
    spoilt: int
    """Its stretches that lost their vibration, and the number of the first."""
    first: int


class Assessment:
    """One channel's error, as a whole and a tenth of a second at a time.

    Drift, a step or a start-up can hold nearly all of a recording's energy, and then its PRD looks
    good however badly the vibration fared. So each stretch is also judged by itself, against what
    is left of it once its own offset and slope are taken away.
    """

    def __init__(self, name: str, rate: float, model: MatrixModel) -> None:
        self.distortion = Distortion()
        self._name, self._rate, self._model = name, rate, model
        self._stretch = max(int(min(rate, 1e5) / _SLOWEST_HZ), _SHORTEST_STRETCH)
        self._limit = (min(2 * model.worst_prd + 15, 0.8 * model.worst_prd + 40) / 100) ** 2
        self._spoilt, self._first = 0, 0

    def examine(self, original: np.ndarray, decoded: np.ndarray) -> Finding:
        """This changes nothing, so any thread may do it."""
        original, distortion = as_floats(original), Distortion()
        distortion.add(original, decoded)
        return Finding(distortion, *_spoilt(original, decoded, self._stretch, self._limit))

    def add(self, position: int, finding: Finding) -> None:
        """Take in the next segment."""
        if finding.spoilt and not self._spoilt:
            self._first = position + finding.first * self._stretch
        self._spoilt += finding.spoilt * self._stretch
        self.distortion.merge(finding.distortion)

    def warn(self, prd: float) -> None:
        """Say so if the channel, whose PRD is `prd`, fared much worse than the training data."""
        if self.distortion.samples >= _SHORTEST_STRETCH and is_unlike_training(prd, self._model):
            fault = (
                f"came out at PRD {prd:.1f}, against {self._model.prd:.1f} in training: "
                "the model does not suit this signal; train one on a recording like it"
            )
        elif self._spoilt:
            fault = (
                f"has a PRD over {100 * self._limit**0.5:.0f} above {_SLOWEST_HZ} Hz for "
                f"{self._spoilt / self._rate:.3g} s, first at {self._first / self._rate:.1f} s: "
                "drift, a step or a change of the machine swamps the vibration there"
            )
        else:
            return
        warnings.warn(f"channel {self._name} {fault}", VibzipWarning, stacklevel=4)


@summing
def _vibration(values: np.ndarray) -> float:
    """The energy about the straight line that fits them."""
    size, total, energy, moment = len(values), 0.0, 0.0, 0.0
    for index in range(size):
        total += values[index]
    mean, middle = total / size, (size - 1) / 2
    for index in range(size):
        energy += (values[index] - mean) ** 2
        moment += (values[index] - mean) * (np.int32(index) - middle)
    return max(energy - moment**2 * 12 / (size * (size**2 - 1)), 0.0)


@summing
def _spoilt(
    original: np.ndarray, decoded: np.ndarray, stretch: int, limit: float
) -> tuple[int, int]:
    """The whole stretches whose error is over `limit` of their vibration, and the first of them."""
    signals, errors, total = np.empty(len(original) // stretch), np.empty(stretch), 0.0
    for number in range(len(signals)):
        signals[number] = _vibration(original[number * stretch : (number + 1) * stretch])
        total += signals[number]
    count = first = 0
    for number in range(len(signals) - 1, -1, -1):
        before, after = original[number * stretch :], decoded[number * stretch :]
        for index in range(stretch):
            errors[index] = before[index] - after[index]
        if _vibration(errors) > limit * signals[number] and signals[number] > _ROUNDING * total:
            count, first = count + 1, number
    return count, first
