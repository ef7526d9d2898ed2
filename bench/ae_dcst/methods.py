"""The tables' rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import vibzip
from bench.ae_dcst.autoencoders import MultiLayer, Sparse, Variational
from bench.ae_dcst.coders import Coder, NetworkCoder, VibzipCoder
from bench.ae_dcst.network import Network
from bench.ae_dcst.proposed import Proposed
from bench.ae_dcst.transforms import HadamardPerceptron, JpegNetwork, PlainDcst

BITS = 3.3
"""A sample's, which is the paper's CR of 9.7. At one rate, the PRD alone ranks the methods."""


@dataclass(frozen=True)
class Method:
    name: str
    network: type[Network] | None
    """With none, it is vibzip."""
    options: dict[str, Any] = field(default_factory=dict)
    """The network's, or `vibzip.train`'s. With neither, vibzip has no model."""
    bits: float | None = BITS
    """With none, the quality is vibzip's own choice."""
    seed_offset: int = 0

    def train(self, signals: Sequence[np.ndarray], rate: float, seed: int) -> Coder:
        seed += self.seed_offset
        if self.network:
            return NetworkCoder.train(self.network, self.options, signals, seed)
        if not self.options:
            return VibzipCoder(None, rate)
        return VibzipCoder(vibzip.train(*signals, rate=rate, seed=seed, **self.options), rate)


MULTI_LAYER = Method("Multi-layer AE", MultiLayer)
HADAMARD = Method("HQHTP", HadamardPerceptron)
PROPOSED = Method("AE-DCST, ξ = 0.4", Proposed, {"xi": 0.4})
SPARSER = Method("AE-DCST, ξ = 0.5", Proposed, {"xi": 0.5})
PAPERS = (
    MULTI_LAYER,
    Method("Sparse AE", Sparse),
    Method("Variational AE", Variational),
    Method("Standard DCST", PlainDcst),
    Method("JSNet", JpegNetwork),
    HADAMARD,
    Method("AE-DCT, ξ = 0.4", Proposed, {"xi": 0.4, "stockwell": False}),
    Method("AE-DCT, ξ = 0.5", Proposed, {"xi": 0.5, "stockwell": False}),
    PROPOSED,
    SPARSER,
)
AEDCST = Method("`aedcst`", None, {"codec": "aedcst"})
MDCT = Method("`mdct`", None, {"codec": "mdct"})
DEFAULT = Method("`mdct`, default, no model", None, bits=None)
OURS = (
    Method("`aedcst --recipe paper`", None, {"recipe": "paper"}, bits=None),
    AEDCST,
    MDCT,
    Method("`aedcst`, default", None, {"codec": "aedcst"}, bits=None),
    DEFAULT,
)
COMPARED = PAPERS + OURS
ABLATIONS = (
    *(
        Method(f"No {part}", Proposed, SPARSER.options | {part: False})
        for part in ("activation", "scaling", "penalty", "learning")
    ),
    Method(
        "No scaling or penalty", Proposed, SPARSER.options | {"scaling": False, "penalty": False}
    ),
    Method("Another seed", Proposed, SPARSER.options, seed_offset=1),
)
PLOTTED = (MULTI_LAYER, HADAMARD, PROPOSED, AEDCST, MDCT)
"""These are also tried at other rates."""
