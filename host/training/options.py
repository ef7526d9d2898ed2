"""Training's one entrance: checks the options, and hands over to the codec."""

import os
import warnings
from numbers import Integral

from numpy.typing import ArrayLike

from vibzip.constraints import boards
from vibzip.hdl.sizing import USUAL_CHANNELS, widest
from vibzip.host.decoding.bursts import read_bursts
from vibzip.host.formats.checks import to_recording
from vibzip.host.output import PathLike
from vibzip.host.recording import Recording
from vibzip.host.training import aedcst, choice, cs
from vibzip.host.training.blocks import TrainingSet
from vibzip.model.codecs.aedcst import BLOCK
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.errors import InputError, VibzipWarning
from vibzip.model.stream.geometry import SQUARE_BLOCKS, Geometry, Transform
from vibzip.model.tuned.setup import check_prd

_POOR_PRD = 35
_RATE_SPREAD = 1.1
_TUNED, _PAPER, _CS = "the tuned codecs", "--recipe paper of aedcst", "--codec cs"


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

    With no `codec` or `block`, it is whichever of "aedcst" and the sizes of "mdct" takes the fewest
    bits, and its `reason` says so. With `prd`, that is the quality which `encode` will hold.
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
        to_recording(each, rate)
        for signal in signals
        for each in (read_bursts(signal) if isinstance(signal, str | os.PathLike) else [signal])
    ]

    rates = [recording.rate for recording in recordings if recording.rate]
    if rates and max(rates) > _RATE_SPREAD * min(rates):
        mixed = f"the recordings' rates run from {min(rates):g} to {max(rates):g} Hz"
        warnings.warn(f"{mixed}; a model for each rate does better", VibzipWarning, stacklevel=2)

    if family == _TUNED:
        return choice.train(recordings, _candidates(codec, block, target), prd, seed, show_progress)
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


def _candidates(codec: str | None, block: int | None, board: boards.Board | None) -> list[Geometry]:
    """The tuned codecs and sizes that the options leave open."""
    every = [
        Geometry(transform, size, size)
        for transform in (Transform.MDCT, Transform.FOLDED)
        for size in SQUARE_BLOCKS[transform]
    ]
    every = [each for each in every if codec in (None, each.codec)]
    asked = [each for each in every if block in (None, each.block)]
    if not asked:
        sizes = ", ".join(map(str, sorted({each.block for each in every})))
        raise InputError(f"--block for {codec or 'mdct'} is one of {sizes}, not {block}")
    fitting, refusals = [], []
    for geometry in asked:
        try:
            if board:
                widest(geometry, board, USUAL_CHANNELS)
            fitting.append(geometry)
        except InputError as refusal:
            refusals.append(refusal)
    if not fitting:
        raise refusals[0]
    return fitting
