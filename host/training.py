"""Training's one entrance: checks the options, and hands over to the codec."""

from numpy.typing import ArrayLike

from vibzip.constraints import boards
from vibzip.hdl.sizing import USUAL_CHANNELS, widest
from vibzip.host import aedcst_training, cs_training
from vibzip.host.formats.checks import to_recording
from vibzip.host.recording import Recording
from vibzip.host.training_set import TrainingSet
from vibzip.model.aedcst import BLOCK
from vibzip.model.base import Model
from vibzip.model.errors import InputError


def train(
    *signals: Recording | ArrayLike,
    rate: float | None = None,
    codec: str = "aedcst",
    recipe: str | None = None,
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

    Keep test data back yourself. The same data and seed give the same model. With `board`, a model
    that it could not hold is refused.

    "aedcst" always follows its paper's recipe; a larger `xi` gives fewer bits and a larger error.
    "cs" takes `measurements` of each `block`, with a `matrix` that is "learned", "gaussian" (the
    default for recipe="paper") or "signs". `dictionary` names a fixed basis in place of K-SVD's.
    """
    own_options: dict[str, dict[str, object]] = {
        "aedcst": {"xi": xi},
        "cs": dict(block=block, measurements=measurements, matrix=matrix, dictionary=dictionary),
    }
    if codec not in own_options or recipe not in (None, "paper"):
        raise InputError("--codec is aedcst or cs, and the only --recipe is paper")
    for other, options in own_options.items():
        for name, value in options.items():
            if other != codec and value is not None:
                raise InputError(f"--{name} is for --codec {other}")
    if seed < 0:
        raise InputError("--seed must be 0 or more")
    target = None if board is None else boards.board(board)
    recordings = [to_recording(signal, rate) for signal in signals]

    if codec == "aedcst":
        data = TrainingSet(recordings, BLOCK)
        return aedcst_training.train(data, xi, seed, show_progress)
    plan = cs_training.Plan.of(recipe, block, measurements, matrix, dictionary)
    if target:
        widest(plan.geometry, target, USUAL_CHANNELS)
    return cs_training.train(
        TrainingSet(recordings, plan.geometry.block), plan, seed, show_progress
    )
