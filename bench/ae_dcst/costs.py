"""Table 4: what each encoder stores and computes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.ae_dcst.methods import AEDCST, MDCT, PAPERS
from bench.ae_dcst.transforms import dcst_macs
from vibzip.model.format1 import generic
from vibzip.model.format1.models import Tuned

_MDCT_BLOCK = 1024


class Cost(NamedTuple):
    block: int
    parameters: int
    macs: int
    """The encoder's, for a block."""


def _tuned(model: Tuned, weights: int, transform_macs: int) -> Cost:
    """One tuning's parameters. The window takes two products a sample, and the step one."""
    block = model.geometry.block
    parameters = weights + model.tables[0].size + model.priors[0].size
    return Cost(block, parameters, weights + transform_macs + 3 * block)


def costs() -> Iterator[tuple[str, Cost]]:
    """A transform counts as the fewest products that its fast algorithm needs, as in the paper."""
    for method in PAPERS:
        assert method.network
        if method.options.get("xi") != 0.5:
            windows = np.random.default_rng(0).standard_normal((1000, method.network.block))
            network = method.network(windows, **method.options)
            yield method.name, Cost(network.block, network.trainable, network.macs)
    folded = generic.folded()
    yield AEDCST.name, _tuned(folded, folded.weights.size, dcst_macs(folded.geometry.block))
    dct4_macs = _MDCT_BLOCK // 2 * (_MDCT_BLOCK.bit_length() - 1) + _MDCT_BLOCK
    yield MDCT.name, _tuned(generic.mdct(_MDCT_BLOCK), 0, dct4_macs)
