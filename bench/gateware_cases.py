"""The codecs, devices and signals on which the gateware is measured."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

import vibzip
from bench.recordings import BY_NAME
from vibzip.constraints.boards import BOARDS, Board
from vibzip.hdl.flow.build import plan
from vibzip.hdl.sizing import Width
from vibzip.model.codecs.base import Model
from vibzip.model.format1.models import Tuned
from vibzip.model.stream.scaling import to_counts
from vibzip.model.tuned.setup import Setup
from vibzip.model.tuned.stand_in import for_gateware

CODECS: dict[str, dict[str, Any]] = {
    "paper": {"recipe": "paper"},
    "aedcst": {"codec": "aedcst"},
    "mdct": {"codec": "mdct", "block": 1024},
    "cs": {"codec": "cs", "block": 32, "measurements": 16},
    "signs": {"codec": "cs", "block": 256, "measurements": 128, "matrix": "signs"},
}
_SOURCE = BY_NAME["CWRU 105"]
_SEGMENT, _SEGMENTS = 10_240, 2


@cache
def trained(codec: str) -> Model:
    return for_gateware(vibzip.train(_SOURCE.split()[0], rate=_SOURCE.rate, **CODECS[codec]))


class Case(NamedTuple):
    """The widest core, or else the smallest node."""

    codec: str
    board: str
    smallest: bool = False

    def plan(self) -> tuple[Board, Width]:
        geometry = trained(self.codec).geometry
        return plan(BOARDS[self.board], geometry, core=not self.smallest, smallest=self.smallest)


def loaded(codec: str) -> Model:
    """What the encoder holds. A tuned one has the default quality."""
    model = trained(codec)
    return Setup(model=model, rate=_SOURCE.rate) if isinstance(model, Tuned) else model


def signals(channels: int) -> dict[str, np.ndarray]:
    """(segments, samples, channels) of counts. Each channel starts at another place."""
    counts, length = to_counts(_SOURCE.split()[1])[0], _SEGMENT * _SEGMENTS
    starts = np.linspace(0, len(counts) - length, channels).astype(int)
    real = np.stack([counts[start : start + length] for start in starts], axis=1)
    noise = np.random.default_rng(0).integers(-32768, 32768, real.shape, np.int16)
    return {
        name: each.reshape(_SEGMENTS, _SEGMENT, channels)
        for name, each in (("vibration", real), ("noise", noise))
    }
