"""From a segment's levels back to counts, for each codec."""

from typing import NamedTuple

import numpy as np

from vibzip.host.sparse.design import Prior, recover
from vibzip.host.sparse.recovery import energy
from vibzip.model.aedcst import AeDcst
from vibzip.model.base import Model
from vibzip.model.cs import Projection
from vibzip.model.metrics import percent_rms


class Group(NamedTuple):
    """Successive blocks that were recovered together, and the decoder's estimate of their PRD."""

    blocks: int
    prd: float


def reconstruct(
    model: Model, levels: np.ndarray, input_energy: float
) -> tuple[np.ndarray, list[Group]]:
    """Rows of counts, as floats. Only compressive sensing can estimate its own error."""
    if isinstance(model, AeDcst):
        return model.reconstruct(levels), []
    assert isinstance(model, Projection)
    # BLAS rounds by the layout, and a model must decode alike before and after it is saved.
    stored = model.dictionary, model.variances, model.autocorrelation, model.matrix, levels
    dictionary, variances, autocorrelation, matrix, measurements = (
        np.ascontiguousarray(array, np.float64) for array in stored
    )
    prior = Prior(dictionary, variances, autocorrelation, model.error_gain)
    found = recover(prior, matrix, measurements, model.noise_variance)

    # The posterior says how the error is shared out, and the input's true energy how large it is.
    error, groups, start = found.checked_error_energy(input_energy), [], 0
    for blocks, share in found.groups or [(len(levels), 1.0)]:
        whole = energy(found.blocks[start : start + blocks]) + share * error
        groups.append(Group(blocks, percent_rms(share * error, whole)))
        start += blocks
    return found.blocks, groups


def is_unlike_training(prd: float, model: Model) -> bool:
    return prd > 1.5 * model.prd + 5
