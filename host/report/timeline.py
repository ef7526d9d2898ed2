"""A channel over the whole of its time, in a bounded number of columns.

Here and in `survey`, `signals` has a row for the original, if there is one, and a last row for the
decoded signal. It holds no gap.
"""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from vibzip.host.diagnosis import spectra
from vibzip.host.diagnosis.sampling import STEADY, overlaps, split
from vibzip.host.report.levels import VELOCITY_POINTS, Moments, Velocity

_COLUMNS = 400
_POINTS = 16, 512
"""The fewest and the most in a spectrogram's transform."""
_NARROWEST = 256
_AVERAGED = 1 << 13
"""A spectrogram's column is made from at most so many samples."""
_TREND_POINTS = 200
_TREND_SECONDS = 0.5
"""Five cycles at the foot of the velocity band."""


class _Columns:
    def __init__(self, length: int, count: int) -> None:
        self.spans = split(length, max(count, 1))
        self.edges = np.array([0, *(span.stop for span in self.spans)])
        self.width = length // len(self.spans)

    def cut(self, start: int, signals: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each column that `signals` reaches, and its share of them."""
        first, window = bisect_right(self.edges, start) - 1, range(start, start + signals.shape[1])
        for number, part in enumerate(overlaps(self.spans, window), first):
            yield number, signals[:, part.start - start : part.stop - start]


class Outline(_Columns):
    """The least and the greatest value in each column."""

    def __init__(self, length: int, rows: int) -> None:
        super().__init__(length, min(length, _COLUMNS))
        self.low, self.high = np.full((2, rows, len(self.spans)), np.nan)

    def add(self, start: int, signals: np.ndarray) -> None:
        for number, part in self.cut(start, signals):
            self.low[:, number] = np.fmin(self.low[:, number], part.min(axis=1))
            self.high[:, number] = np.fmax(self.high[:, number], part.max(axis=1))


class Spectrogram(_Columns):
    def __init__(self, length: int, rows: int) -> None:
        super().__init__(length, min(length // _NARROWEST, _COLUMNS))
        # At most half a column, so that one which two blocks share is still filled.
        self.points = min(1 << max(self.width.bit_length() - 2, 0), _POINTS[1])
        self.used = min(self.width, _AVERAGED)
        self.powers = np.full((rows, self.points // 2 + 1, len(self.spans)), np.nan, np.float64)
        self._filled = np.zeros(len(self.spans), int)

    def add(self, start: int, signals: np.ndarray) -> None:
        for number, part in self.cut(start, signals[:, :0] if self.is_empty else signals):
            part = part[:, :_AVERAGED]
            if part.shape[1] >= max(self.points, self._filled[number] + 1):
                self.powers[..., number] = spectra.spectrum(part, self.points)[1]
                self._filled[number] = part.shape[1]

    @property
    def is_empty(self) -> bool:
        return self.points < _POINTS[0]


class Trends(_Columns):
    """The decoded signal's levels in each column."""

    def __init__(self, length: int, rate: float, velocity: Velocity) -> None:
        shortest = max(int(_TREND_SECONDS * rate), _NARROWEST)
        super().__init__(length, min(length // shortest, _TREND_POINTS))
        self.moments = [Moments() for _ in self.spans]
        self._rate, self._velocity = rate, velocity

    def add(self, start: int, signals: np.ndarray) -> None:
        for number, part in self.cut(start, signals):
            self.moments[number].add(part[-1])
            sample = part[-1, :STEADY]
            # A sliver beside a gap cannot resolve the low bins, where most of the velocity is.
            if 2 * len(sample) >= min(self.width, VELOCITY_POINTS):
                _, squares = self._velocity.spectrum(sample, self._rate)
                self.moments[number].add_velocity(squares, part.shape[1])
