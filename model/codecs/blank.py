"""Models that know nothing, for a node that the host is going to load."""

from typing import TYPE_CHECKING

import numpy as np

from vibzip.model.codecs.aedcst import AeDcst
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.codecs.cs import Projection, matrix_fields
from vibzip.model.dsp import signs
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.synthetic import RATE

if TYPE_CHECKING:
    from vibzip.model.tuned.setup import Setup


def blank_model(geometry: Geometry) -> MatrixModel:
    transform, block, size = geometry
    scales = np.ones(size, np.int16)
    if transform == Transform.AEDCST:
        return AeDcst(
            weights=np.zeros((size, block), np.int16),
            biases=np.zeros(size, np.int32),
            shift=0,
            thresholds=np.zeros(size, np.int16),
            scales=scales,
            prd=100.0,
            steps=np.zeros(size, np.float32),
            output_weights=np.zeros((block, size), np.float32),
            output_biases=np.zeros(block, np.float32),
        )
    seed = int(transform == Transform.SIGNS)
    return Projection(
        **matrix_fields(signs.matrix(seed, size, block) if seed else np.eye(size, block), seed),
        scales=scales,
        prd=100.0,
        dictionary=np.zeros((block, 0), np.float32),
        variances=np.zeros(0, np.float32),
        autocorrelation=np.eye(3 * block, dtype=np.float32)[0],
        error_gain=1.0,
        lags=np.eye(block, dtype=np.float32)[0],
    )


def blank_setup(geometry: Geometry) -> "Setup":
    """The same for a tuned codec. Its generic model knows nothing of any machine."""
    from vibzip.model.format1 import generic  # the firmware is slow to import
    from vibzip.model.tuned.setup import Setup

    folded = geometry.transform == Transform.FOLDED
    return Setup(model=generic.folded() if folded else generic.mdct(geometry.block), rate=RATE)
