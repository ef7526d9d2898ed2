"""Format 1's untrained models, which the gateware runs. They assume nothing of the spectrum."""

from functools import cache
from typing import Any

import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.lapped.learned import cosine_basis, matrix_fields
from vibzip.model.format1 import tables
from vibzip.model.format1.contexts import NO_PRIOR
from vibzip.model.format1.layout import FIRST_NEIGHBOURS
from vibzip.model.format1.models import Folded, Mdct
from vibzip.model.format1.odds import FOR_DIAGNOSIS, FOR_PRD

BLOCK = 1024
"""The longest of which a UP5K holds three channels."""
USUAL_PRD = 17


def fields(block: int) -> dict[str, Any]:
    blend, shift = 2, 3
    return {
        "targets": np.array([0, USUAL_PRD], np.float32),
        "tables": np.stack(
            [
                tables.table(np.array(FOR_DIAGNOSIS), tables.PRICE_FOR_DIAGNOSIS),
                tables.table(np.array(FOR_PRD), tables.PRICE_FOR_PRD),
            ]
        ),
        "priors": np.full((2, block), FIRST_NEIGHBOURS, np.uint16),
        # Short blocks come many to a frame, and fill their history within the first.
        "habits": np.full(2, blend + 4 * shift + NO_PRIOR * (block >= BLOCK // 2), np.uint8),
    }


@cache
def mdct(block: int = BLOCK) -> Mdct:
    return Mdct(**fields(block))


@cache
def folded() -> Folded:
    return Folded(**fields(LATENT), **matrix_fields(cosine_basis()))
