"""Training's one entrance: checks the options, and hands over to the codec."""

import os
import warnings
from numbers import Integral

from numpy.typing import ArrayLike

from vibzip.constraints import boards
from vibzip.hdl.sizing import USUAL_CHANNELS, widest
from vibzip.host.decoding.bursts import read_bursts
from vibzip.host.encoding.scan import scan
from vibzip.host.formats.checks import to_recording
from vibzip.host.output import PathLike
from vibzip.host.recording import Recording
from vibzip.host.training import aedcst, cs, priors
from vibzip.host.training.blocks import TrainingSet
from vibzip.model.codecs.aedcst import BLOCK
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.codecs.lapped.config import ECP5, ICE40, check_prd
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.codecs.serialised import BUILT_IN
from vibzip.model.errors import InputError, VibzipWarning

_POOR_PRD = 35
_RATE_SPREAD = 1.1
_TUNED, _PAPER, _CS = "mdct and aedcst", "--recipe paper of aedcst", "--codec cs"


def train(
    *signals: Recording | ArrayLike | PathLike,
    rate: float | None = None,
    codec: str | None = None,
    recipe: str | None = None,
    prd: float | None = None,
    board: str | None = None,
    seed: int = 0,
    xi: float | None = None,
    block: int | None = None,
    measurements: int | None = None,
    matrix: str | None = None,
    dictionary: str | None = None,
    show_progress: bool = False,
) -> Model:
    """Fit a model to all of `signals`: recordings, or arrays (samples,) or (samples, channels).

    A path is that of a .vibz file, which may have gaps.

    Keep test data back yourself. The same data and seed give the same model. With `board`, it is
    one of which that board holds three channels.

    "mdct", the default, and "aedcst" learn the machine's spectrum. With no `block`, the model's is
    the one that takes the fewest bits, and its `reason` says so. With `prd`, that is the quality
    which `encode` will hold.

    "aedcst" with `recipe="paper"` is as published; a larger `xi` gives fewer bits and more error.
    "cs" takes `measurements` of each `block`, with a `matrix` that is "learned", "gaussian" (the
    default with a recipe or a dictionary) or "signs". `dictionary` is a basis in K-SVD's place.
    """
    if codec not in (None, "mdct", "aedcst", "cs") or recipe not in (None, "paper"):
        raise InputError("--codec is mdct, aedcst or cs, and the only --recipe is paper")
    if recipe and codec == "mdct":
        raise InputError("mdct is from neither paper; leave out --recipe")
    family = _CS if codec == "cs" else _PAPER if recipe else _TUNED
    for name, value, owners in (
        ("prd", prd, [_TUNED]),
        ("xi", xi, [_PAPER]),
        ("block", block, [_TUNED, _CS]),
        ("measurements", measurements, [_CS]),
        ("matrix", matrix, [_CS]),
        ("dictionary", dictionary, [_CS]),
    ):
        if value is not None and family not in owners:
            raise InputError(f"--{name} is for {' and '.join(owners)}")
    check_prd(prd)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError("--seed must be a whole number, 0 or more")
    if not signals:
        raise InputError("too little data to train on: give at least one recording")
    target = None if board is None else boards.board(board)
    recordings = [
        part
        for signal in signals
        for each in (read_bursts(signal) if isinstance(signal, str | os.PathLike) else [signal])
        for part in _without_gaps(to_recording(each, rate))
    ]

    rates = [recording.rate for recording in recordings if recording.rate]
    if rates and max(rates) > _RATE_SPREAD * min(rates):
        mixed = f"the recordings' rates run from {min(rates):g} to {max(rates):g} Hz"
        warnings.warn(f"{mixed}; a model for each rate does better", VibzipWarning, stacklevel=2)

    if family == _TUNED:
        blocks = _blocks(codec or "mdct", block, target)
        return priors.train(recordings, codec, blocks, prd, seed, show_progress)
    model: MatrixModel
    if family == _PAPER:
        model = aedcst.train(TrainingSet(recordings, BLOCK), xi, seed, show_progress)
    else:
        plan = cs.Plan.of(recipe, block, measurements, matrix, dictionary)
        if target:
            widest(plan.geometry, target, USUAL_CHANNELS)
        data = TrainingSet(recordings, plan.geometry.block)
        model = cs.train(data, plan, seed, show_progress)
    if model.prd > _POOR_PRD:
        cure = "a lower --xi" if family == _PAPER else "more --measurements"
        loss = f"even on its training data this model loses {model.prd**2 / 100:.0f}% of the power"
        warnings.warn(f"{loss} (PRD {model.prd:.0f}); try {cure}", VibzipWarning, stacklevel=2)
    return model


def _without_gaps(recording: Recording) -> list[Recording]:
    channels = scan(recording.samples)
    if all(channel.runs == [range(len(channel.samples))] for channel in channels):
        return [recording]
    parts = (each.samples[run.start : run.stop] for each in channels for run in each.runs)
    return [Recording(part[:, None], recording.rate) for part in parts]


def _blocks(codec: str, block: int | None, board: boards.Board | None) -> list[int]:
    """The sizes that the options leave open."""
    model = BUILT_IN[codec]
    assert isinstance(model, Lapped)
    if block not in (None, *model.blocks):
        raise InputError(
            f"--block for {codec} is one of {', '.join(map(str, model.blocks))}, not {block}"
        )
    longest = (ICE40 if board.is_ice40 else ECP5).longest_frame if board else model.blocks[-1]
    if block and block > longest:
        raise InputError(f"a block of {block} is longer than the {longest} that this board holds")
    return [each for each in model.blocks if each <= longest and block in (None, each)]
