"""Every word of a model's encoder against its width.

python -m vibzip.host.toolchain.widths [MODEL]
"""

import sys
from fractions import Fraction

from vibzip.hdl.tuned import ladder, paths, range_coder
from vibzip.host.model_file import gateware_model
from vibzip.model.bounds import butterflies, coding, levelling
from vibzip.model.bounds.intervals import Bound
from vibzip.model.codecs.aedcst import AeDcst
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.dsp.dct4 import NORM_LIMIT
from vibzip.model.format1.models import Mdct, Tuned
from vibzip.model.tuned.setup import region_bits


def words(model: Model) -> list[Bound]:
    """Those that loading checks, and those that no model can change, which only tests do."""
    if isinstance(model, MatrixModel):
        return model.bounds() + (butterflies.after_tanh() if isinstance(model, AeDcst) else [])
    if not isinstance(model, Tuned):
        return []
    block, frame = model.geometry.block, 1 << region_bits(model.geometry)
    found = levelling.levelling_words(block, frame, model.window_points)
    if isinstance(model, Mdct):
        found += butterflies.dct4_by_norm(Fraction(NORM_LIMIT), block.bit_length() - 1)
    widths = coding.Widths(
        ladder.LEVEL_BITS, paths.metric_bits(model.states), range_coder.PRODUCED_BITS
    )
    return found + model.bounds() + coding.coding_words(model.states, frame, widths)


def table(bounds: list[Bound]) -> str:
    rows = (
        f"| {b.name} | {b.low:,} | {b.high:,} | {b.bits}{'' if b.signed else ', unsigned'} |"
        for b in bounds
    )
    return "\n".join(["| Word | Least | Most | Bits |", "|---|--:|--:|---|", *rows])


if __name__ == "__main__":
    print(table(words(gateware_model(sys.argv[1] if sys.argv[1:] else None, None))))
