"""The synthetic gearbox as a recording, and the papers' codecs fitted to it."""

from vibzip.host.recording import Recording
from vibzip.host.training import aedcst, cs
from vibzip.host.training.blocks import TrainingSet
from vibzip.model import synthetic
from vibzip.model.codecs.aedcst import BLOCK
from vibzip.model.codecs.base import MatrixModel

_SECONDS = 3


def gearbox(seed: int) -> Recording:
    samples = synthetic.gearbox(int(_SECONDS * synthetic.RATE), seed)
    return Recording(samples[:, None], synthetic.RATE, ("gearbox",), ("g",))


def gearbox_model(codec: str = "aedcst") -> MatrixModel:
    """One of the papers' codecs, fitted without torch, for a build that is given no model."""
    recordings = [gearbox(seed=0)]
    if codec == "aedcst":
        return aedcst.untrained(TrainingSet(recordings, BLOCK))
    plan = cs.Plan.of()
    return cs.train(TrainingSet(recordings, plan.geometry.block), plan)
