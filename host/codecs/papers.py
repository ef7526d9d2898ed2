"""The papers' codecs, whose levels are run-length coded on the wire and Huffman-coded in a file."""

import numpy as np

from vibzip.host.codecs import hybrid
from vibzip.host.codecs.reconstruction import reconstruct
from vibzip.model.codecs import rle
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.codecs.interface import Codec, Decoded, Quality, Stored, Summary
from vibzip.model.dsp.blocks import block_count
from vibzip.model.errors import InputError
from vibzip.model.stream.scaling import Scaling

_SATURATED_BYTES = 2
_ABSURD = "the model's training figures are invalid; train it again"


class PapersCodec(Codec):
    """In a file, a segment is its count of saturated blocks, its scaling, and the hybrid code."""

    has_statistics = False

    def levels(self, content: bytes, length: int) -> tuple[Scaling, np.ndarray, int]:
        """From a segment on the wire: its scaling, its levels, and its saturated blocks."""
        scaling, tokens = Scaling.split(content)
        blocks = block_count(length, self.geometry.block)
        return scaling, *rle.unpack(tokens, blocks, self.geometry.size)

    def store(self, content: bytes, length: int) -> bytes:
        if length > hybrid.MOST_LEVELS:
            raise InputError("a segment is too long for its codec")
        scaling, levels, saturated = self.levels(content, length)
        count = int(saturated).to_bytes(_SATURATED_BYTES, "little")
        return count + scaling.to_bytes() + hybrid.encode(levels)

    def quality(self, segment: Stored) -> Quality:
        return Quality.TRAINED

    def summary(self, segment: Stored) -> Summary:
        return Summary(saturated=int.from_bytes(segment.content[:_SATURATED_BYTES], "little"))

    def decode(self, segment: Stored, model: Model, unit: float, samples: np.ndarray) -> Decoded:
        assert isinstance(model, MatrixModel)
        scaling, code = Scaling.split(segment.content[_SATURATED_BYTES:])
        _, block, size = self.geometry
        levels = hybrid.decode(code, block_count(segment.length, block) * size).reshape(-1, size)
        try:
            counts, verdict = reconstruct(model, levels, scaling.energy)
        except (ValueError, ArithmeticError):  # of correlations that no signal has
            raise InputError(_ABSURD) from None
        # In single precision, as they have always been.
        samples[:] = counts.ravel()[: segment.length].astype(np.float32, copy=False)
        if not np.isfinite(samples).all():
            raise InputError(_ABSURD)
        samples *= scaling.unit * unit
        samples += scaling.offset * unit
        return Decoded(verdict=verdict)
