"""The gateware's encoder still sends format 1, so it is given a model of that format."""

from dataclasses import replace
from functools import lru_cache

from vibzip.model.codecs.base import Model
from vibzip.model.codecs.lapped.models import Aedcst, Lapped
from vibzip.model.format1 import generic
from vibzip.model.format1.layout import BLOCKS


@lru_cache(maxsize=4)
def for_gateware(model: Model) -> Model:
    """A lapped model keeps its block, as far as that goes, its PRD and its matrix."""
    if not isinstance(model, Lapped):
        return model
    if isinstance(model, Aedcst):
        return replace(generic.folded(), weights=model.weights, shift=model.shift, prd=model.prd)
    block = min(model.block or generic.BLOCK, max(BLOCKS[model.transform]))
    return replace(generic.mdct(block), prd=model.prd)
