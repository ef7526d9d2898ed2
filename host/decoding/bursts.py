"""A compressed recording with gaps, such as a node's bursts of `raw`, as data to train on."""

import warnings

import numpy as np

from vibzip.host.decoding.reader import Reader
from vibzip.host.output import PathLike
from vibzip.host.recording import Recording
from vibzip.model.errors import InputError, VibzipWarning

_MOST_SAMPLES = 1 << 22
"""Of a channel: more than any training looks at, and little enough to hold."""
_PIECE = 1 << 15


def read_bursts(path: PathLike) -> list[Recording]:
    """The stretches of a .vibz file or a capture in which no channel has a gap.

    Of a long file, they are pieces from all over it.
    """
    with Reader(path) as reader:
        if not (runs := reader.runs()):
            raise InputError(f"{path} has no stretch in which every channel is whole")
        if (total := sum(map(len, runs))) > _MOST_SAMPLES:
            places = np.linspace(0, total, _MOST_SAMPLES // _PIECE, endpoint=False).astype(int)
            starts = np.cumsum([0, *map(len, runs)])
            chosen = np.searchsorted(starts, places, side="right") - 1
            firsts = (places - starts[chosen]) // _PIECE * _PIECE
            pieces = dict.fromkeys(zip(chosen.tolist(), firsts.tolist(), strict=True))
            runs = [runs[run][first : first + _PIECE] for run, first in pieces]
        # Damage elsewhere in the file is nothing to these.
        with warnings.catch_warnings(action="ignore", category=VibzipWarning):
            recordings = [reader.read_span(run) for run in runs]
        if reader.info.codec != "raw":
            loss = f"{path} was compressed with loss; a model does better on one of --codec raw"
            warnings.warn(loss, VibzipWarning, stacklevel=2)
    return recordings
