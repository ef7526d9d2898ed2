"""A trained model as something that a signal goes through: a float network, or vibzip itself."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import vibzip
from bench.ae_dcst.network import Network, tensor, trained
from vibzip.host.codecs import hybrid
from vibzip.model.codecs.aedcst import BLOCK, AeDcst
from vibzip.model.codecs.lapped.config import PRDS
from vibzip.model.dsp.blocks import to_blocks
from vibzip.model.dsp.fixed import WORD_MAX

_START_WINDOWS = 20_000
_CHECK_SAMPLES = 160_000
_LEVELS_A_TABLE = 60_000
"""Each such piece has its own Huffman tables, which are counted."""
_HALVINGS = 10


class Returned(NamedTuple):
    samples: np.ndarray
    size: int
    """In bytes."""
    kept: float = np.nan
    """The levels that are not zero, for 80 samples."""


Coder = Callable[[np.ndarray, Any], Returned]
"""From a signal, and the most bits a sample to spend on it."""


def _finest(size_at: Callable[[float], int], size: float, fine: float, coarse: float) -> float:
    """The finest setting between the two that takes at most `size` bytes."""
    for _ in range(_HALVINGS):
        middle = (fine * coarse) ** 0.5
        fine, coarse = (middle, coarse) if size_at(middle) > size else (fine, middle)
    return coarse


def _coded(latent: Tensor, step: float) -> tuple[Tensor, int]:
    """Eq. 26 and Fig. 7: the levels, and the bytes that they take."""
    levels = (latent / step).round().clamp(-WORD_MAX, WORD_MAX)
    pieces = levels.short().ravel().split(_LEVELS_A_TABLE)
    return levels, sum(len(hybrid.encode(piece.numpy())) for piece in pieces)


@dataclass(frozen=True)
class NetworkCoder:
    network: Network

    @classmethod
    def train(
        cls, kind: type[Network], options: dict[str, Any], signals: Sequence[np.ndarray], seed: int
    ) -> "NetworkCoder":
        """On overlapping windows, none of which spans two signals."""
        joined, random = np.concatenate(signals), np.random.default_rng(seed)
        ends = np.cumsum([len(each) for each in signals])
        spans = zip([0, *ends[:-1]], ends, strict=True)
        starts = np.concatenate([np.arange(first, end - kind.block + 1) for first, end in spans])

        def draw(count: int) -> np.ndarray:
            return joined[random.choice(starts, count)[:, None] + np.arange(kind.block)]

        torch.manual_seed(seed)
        start, check = kind(draw(_START_WINDOWS), **options), draw(_CHECK_SAMPLES // kind.block)
        return cls(trained(start, draw, tensor(check)).requires_grad_(False))

    def __call__(self, samples: np.ndarray, bits: float) -> Returned:
        """The paper tunes Eq. 26's φ to the data. Here it spends `bits` on this signal."""
        length, network = len(samples), self.network
        latent = network.encode(tensor(to_blocks(samples[:, None], network.block)))
        rms = float(latent.square().mean().sqrt()) or 1
        step = _finest(lambda step: _coded(latent, step)[1], bits * length / 8, rms / 500, 20 * rms)
        levels, size = _coded(latent, step)
        decoded = network.decode(levels * step).double().numpy().ravel()[:length]
        return Returned(decoded, size, BLOCK * int(levels.count_nonzero()) / length)


@dataclass(frozen=True)
class VibzipCoder:
    """The integer model, through a file.

    A tuned codec's bytes are those at the UART pin. The recipe's are those stored, since its
    Huffman coding is the host's.
    """

    model: vibzip.Model | None
    rate: float

    def __call__(self, samples: np.ndarray, bits: float | None) -> Returned:
        """With no `bits`, at the model's own quality."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "a.vibz")

            def encode(prd: float | None) -> int:
                info = vibzip.encode(samples, path, model=self.model, rate=self.rate, prd=prd).info
                assert info.wire_bytes
                return info.payload_bytes if isinstance(self.model, AeDcst) else info.wire_bytes

            size = encode(bits and _finest(encode, bits * len(samples) / 8, *PRDS))
            return Returned(vibzip.decode(path).samples[:, 0], size)
