"""The encoder: every stage from samples to packets, all at work at once on successive blocks."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from vibzip.hdl.codecs.quantiser import Quantiser
from vibzip.hdl.codecs.rle_packer import RlePacker
from vibzip.hdl.codecs.saturation import SaturationFlags
from vibzip.hdl.dsp.block_buffer import BlockBuffer
from vibzip.hdl.dsp.dcst import Dcst
from vibzip.hdl.dsp.mac_array import MacArray
from vibzip.hdl.dsp.sign_array import SignArray
from vibzip.hdl.dsp.systolic import SystolicArray
from vibzip.hdl.dsp.tanh import Tanh
from vibzip.hdl.lib.streams import chain
from vibzip.hdl.link.framer import Framer, encoder_ports
from vibzip.hdl.sizing import Size
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.codecs.cs import Projection
from vibzip.model.stream.geometry import Transform

_FLAGS_WAITING = 16
"""A flag waits for its block, which may be in a DCST engine or in the quantiser's FIFO."""


def matrix_product(model: MatrixModel, lanes: int) -> SystolicArray:
    if isinstance(model, Projection) and model.seed:
        return SignArray(model.seed, model.geometry.block, model.biases, model.shift, lanes)
    return MacArray(model.weights, model.biases, model.shift, lanes)


class Encoder(wiring.Component):
    """Samples, channel fastest, to the packet bodies of `node.run`.

    `busy` is high from just after a segment's last sample until the segment is closed. `notes` and
    `load` may be used between segments, while it is low. `last_channel`, `payload_size` and `raw`
    may change only under reset, which keeps the loaded parameters.
    """

    def __init__(self, model: MatrixModel, size: Size) -> None:
        transform, block, levels = model.geometry
        self.stages: dict[str, Any] = {
            "blocks": BlockBuffer(size.channels, block, hop=block),
            "product": matrix_product(model, size.lanes),
            "saturation": SaturationFlags(levels, model.saturation_limit, _FLAGS_WAITING),
        }
        if transform == Transform.AEDCST:
            self.stages.update(tanh=Tanh(), dcst=Dcst(levels, size.engines))
        self.stages.update(
            quantiser=Quantiser(model.thresholds, model.scales),
            packer=RlePacker(levels),
        )
        self._framer = Framer(size.channels, hop=block)
        self.cycles_per_block: float = max(
            getattr(stage, "cycles_per_block", 0) for stage in self.stages.values()
        )
        super().__init__(encoder_ports(size.channels))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        stages = self.stages
        for name, stage in stages.items():
            m.submodules[name] = stage
        m.submodules.framer = framer = self._framer
        blocks = stages["blocks"]
        framer.serve(m, self, raw=self.raw)
        wiring.connect(m, framer.samples, blocks.i)
        chain(m, *stages.values())
        wiring.connect(m, stages["packer"].o, framer.blocks)

        wiring.connect(m, stages["saturation"].flags, stages["packer"].saturated)
        wiring.connect(m, blocks.length, framer.length)
        for load in (stages["product"].load, stages["quantiser"].load):
            m.d.comb += [load.valid.eq(self.load.valid), load.payload.eq(self.load.payload)]
        m.d.comb += [
            blocks.last_channel.eq(self.last_channel),
            self.busy.eq(blocks.busy | framer.busy),
        ]
        return m
