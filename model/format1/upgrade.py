"""Lets a model of format 1's `mdct` or `aedcst` serve format 2's encoder."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.codecs.lapped import models
from vibzip.model.format1.models import Folded, Tuned


@lru_cache(maxsize=4)
def upgraded(model: Model) -> Model:
    """It keeps its block, its PRD, its matrix and its spectrum. Any other model is as it was."""
    if not isinstance(model, Tuned):
        return model
    # The default quality's prior shows the whole spectrum, where one for a PRD has zeros.
    prior = models.prior_of(model.priors[0].astype(np.float64) + 1)
    kept: dict[str, Any] = {
        "prior": prior,
        "block": len(prior),
        "prd": model.prd,
        "reason": model.reason,
    }
    if isinstance(model, Folded):
        return replace(models.Aedcst(weights=model.weights, shift=model.shift), **kept)
    return replace(models.Mdct(), **kept)
