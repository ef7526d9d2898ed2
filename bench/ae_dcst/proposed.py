"""The paper's own network, and what is left when a part of it is changed or taken away."""

from dataclasses import replace

import numpy as np
from scipy.fft import dct
from torch import Tensor, nn

from bench.ae_dcst.network import Network, tensor
from bench.ae_dcst.transforms import dcst_macs, dct_macs
from vibzip.model.codecs.aedcst import BLOCK, LATENT
from vibzip.model.codecs.network import AEDCST
from vibzip.model.codecs.weights import starting_weights, starting_zeros
from vibzip.model.dsp import dcst


class Proposed(AEDCST, Network):
    block = BLOCK

    def __init__(
        self,
        windows: np.ndarray,
        xi: float,
        *,
        stockwell: bool = True,
        activation: bool = True,
        scaling: bool = True,
        penalty: bool = True,
        learning: bool = True,
    ) -> None:
        zeros = starting_zeros(xi) if learning else xi
        start = starting_weights(windows, zeros, v=None if scaling else np.ones(LATENT))
        transform = dcst.matrix(LATENT) if stockwell else dct(np.eye(LATENT), axis=0, norm="ortho")
        # The start undoes whichever transform follows it.
        turn = transform.T @ dcst.matrix(LATENT)
        super().__init__(replace(start, w1=turn @ start.w1, w2=start.w2 @ turn.T))
        self.transform = tensor(transform)
        self.macs = (BLOCK + scaling) * LATENT + (dcst_macs if stockwell else dct_macs)(LATENT)
        self._xi = xi
        if not activation:
            self.activation = nn.Identity()
        if not penalty:
            self.eta = 0
        self.requires_grad_(learning)
        self.v.requires_grad_(learning and scaling)

    def is_done(self, blocks: Tensor) -> bool:
        return bool((self.encode(blocks) == 0).float().mean() <= self._xi)
