"""Finds in an original the channels that a .vibz file holds, and refuses another recording."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vibzip.host.container.info import Info, Span
from vibzip.host.formats.channels import Wanted, choose, listing
from vibzip.host.formats.checks import checked_rate, to_recording
from vibzip.host.formats.reading import read
from vibzip.host.formats.spool import blocks_of
from vibzip.host.output import PathLike
from vibzip.host.recording import Recording, release
from vibzip.model.errors import InputError
from vibzip.model.metrics import Distortion, pooled_prdn

_RATE_TOLERANCE = 1e-4
_UNKNOWN_PRD = 80
"""Stands in where a file does not say. An unrelated signal of the same level comes out at 141."""
_PRD_FACTOR, _PRD_MARGIN = 1.25, 10
"""Room for an original that was exported again with fewer digits, and for gaps."""
_COPY, _TELLING = 0.02, 1024
"""Of the stated PRD, and the samples from which that can be relied on."""
_ROUNDING = 1e-6
"""Of the peak. A constant has no PRD to go by."""


class Original:
    def __init__(
        self,
        source: PathLike | Recording | ArrayLike,
        info: Info,
        rate: float | None,
        channels: Wanted,
    ) -> None:
        self._info, self.name = info, None
        if rate is not None and self._differs(checked_rate(rate)):
            raise InputError(
                f"--rate is {rate:g} Hz, but the compressed file was made at {info.rate:g} Hz; "
                "leave --rate out"
            )
        if isinstance(source, str | os.PathLike):
            self.name, recording = Path(source).name, _read(source, info, rate, channels)
            self._columns = list(range(len(recording.names)))
        else:
            recording = to_recording(source, rate)
            self._columns = choose(recording.names, channels, recording.units)
            if channels is None:
                with suppress(InputError):
                    self._columns = choose(recording.names, info.names)
        self._samples = recording.samples
        self.other_rate = recording.rate if self._differs(recording.rate) else None
        """The rate that it states, if `encode` was told another."""

        if len(self._columns) != info.channels:
            found = listing([recording.names[column] for column in self._columns])
            raise InputError(
                f"the original's channels ({found}) are not the compressed file's "
                f"({listing(info.names)}); give --channel once for each of those, in their order"
            )
        if len(self._samples) != info.samples:
            raise InputError(
                f"the original has {len(self._samples)} samples and the compressed file "
                f"{info.samples}; give the recording that was encoded"
            )

    def _differs(self, rate: float | None) -> bool:
        return rate is not None and abs(rate / self._info.rate - 1) > _RATE_TOLERANCE

    def samples(self, span: range, channel: int) -> np.ndarray:
        values = self._samples[span.start : span.stop, self._columns[channel]].astype(np.float64)
        if channel == len(self._columns) - 1:
            release(self._samples)
        return values

    def shared_gaps(self, channel: int, gaps: Sequence[Span]) -> int:
        """How many samples of the compressed file's `gaps` are NaN in the original too."""
        column = self._samples[:, self._columns[channel]]
        within = sum(_nans(column[start:stop]) for _, start, stop in gaps)
        if _nans(column) > within:
            raise InputError(
                f"the original is not the recording that was encoded: channel "
                f"{self._info.names[channel]} has gaps that the compressed file has not"
            )
        return within

    def require_match(self, channel: int, measured: Distortion) -> None:
        """Refuse an original that is not about as far from the decoded signal as the input was."""
        info, prd = self._info, pooled_prdn([measured])
        stated = info.channel_prd[channel] if info.channel_prd else None
        varies = measured.samples >= _TELLING and measured.rms > _ROUNDING * measured.peak
        # A decoded copy would pass every check, and prove nothing.
        if varies and stated and stated > 1 and prd < _COPY * stated:
            raise InputError("the original is itself a decoded copy; give the one that was encoded")
        if measured.error <= measured.samples * (_ROUNDING * measured.peak) ** 2:
            return
        if prd <= _PRD_FACTOR * (_UNKNOWN_PRD if stated is None else stated) + _PRD_MARGIN:
            return
        against = "" if stated is None else f", against {stated:.1f} when it was encoded"
        evidence = f"has a PRD of {prd:.0f}{against}" if math.isfinite(prd) else "does not match"
        raise InputError(
            f"the original is not the recording that was encoded: channel {info.names[channel]} "
            f"{evidence}; check the file, its units and --channel"
        )


def _nans(samples: np.ndarray) -> int:
    blocks = blocks_of(samples) if samples.dtype.kind == "f" else ()
    return sum(int(np.isnan(block).sum()) for block in blocks)


def _read(path: PathLike, info: Info, rate: float | None, channels: Wanted) -> Recording:
    """As the file stands if it can be, or else with the help that `encode` must have had."""
    choices = [info.names, None] if channels is None else [channels]
    rates = [None, info.rate] if rate is None else [rate]
    errors = []
    for wanted in choices:
        for hertz in rates:
            try:
                return read(path, rate=hertz, channels=wanted)
            except InputError as error:
                errors.append(error)
    raise errors[len(rates) - 1]
