"""The encoder: every stage from samples to packets, all at work at once on successive blocks."""

from dataclasses import dataclass
from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2
from vibzip.hdl.block_buffer import BlockBuffer
from vibzip.hdl.dcst import Dcst
from vibzip.hdl.mac_array import MacArray
from vibzip.hdl.packetiser import Packetiser
from vibzip.hdl.quantiser import Quantiser
from vibzip.hdl.rle_packer import RlePacker
from vibzip.hdl.segmenter import PIECE, Segmenter
from vibzip.hdl.streams import BYTE, PARAMETER, SAMPLE, chain, sink, source
from vibzip.hdl.tanh import Tanh
from vibzip.model.aedcst import BLOCK, LATENT, Model
from vibzip.model.errors import InputError
from vibzip.model.packets import MAX_CHANNELS


@dataclass(frozen=True)
class Size:
    """How much hardware an encoder gets. Its bytes are the same at every size."""

    channels: int
    lanes: int
    engines: int

    def __post_init__(self) -> None:
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise InputError(f"--channels must be from 1 to {MAX_CHANNELS}")

    @property
    def multipliers(self) -> int:
        """One a lane, two a DCST engine, and the quantiser's."""
        return self.lanes + 2 * self.engines + 1


class Encoder(wiring.Component):
    """Samples, channel fastest, to the packet bodies of `node.run`.

    `busy` is high from just after a segment's last sample until the segment is closed. `notes` and
    `load` may be used between segments, while it is low. `last_channel` and `payload_size` may
    change only under reset, which keeps the loaded parameters.
    """

    def __init__(self, model: Model, size: Size) -> None:
        self._blocks = BlockBuffer(size.channels, BLOCK, hop=BLOCK)
        self._dense = MacArray(model.weights, model.biases, model.shift, size.lanes)
        # A flag waits for its block, which may be in any engine or in the quantiser's FIFO.
        self._tanh = Tanh(LATENT, blocks_ahead=1 << ceil_log2(size.engines + 7))
        self._dcst = Dcst(LATENT, size.engines)
        self._quantiser = Quantiser(model.thresholds, model.scales)
        self._packer = RlePacker(LATENT)
        self._segmenter = Segmenter(size.channels, hop=BLOCK)
        self._packetiser = Packetiser(size.channels)
        self.cycles_per_block = max(self._dense.cycles_per_block, self._dcst.cycles_per_block)
        super().__init__(
            {
                "last_channel": In(range(size.channels)),
                "payload_size": In(8),
                "i": sink(SAMPLE),
                "notes": sink(PIECE),
                "load": sink(PARAMETER, always_ready=True),
                "o": source(BYTE),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        stages = {
            "blocks": self._blocks,
            "dense": self._dense,
            "tanh": self._tanh,
            "dcst": self._dcst,
            "quantiser": self._quantiser,
            "packer": self._packer,
            "segmenter": self._segmenter,
            "packetiser": self._packetiser,
        }
        for name, stage in stages.items():
            m.submodules[name] = stage
        wiring.connect(m, wiring.flipped(self.i), self._blocks.i)
        chain(m, *stages.values())
        wiring.connect(m, self._packetiser.o, wiring.flipped(self.o))

        wiring.connect(m, self._tanh.saturated, self._packer.saturated)
        wiring.connect(m, self._blocks.length, self._segmenter.length)
        wiring.connect(m, wiring.flipped(self.notes), self._segmenter.notes)
        for stage in (self._dense, self._quantiser):
            m.d.comb += [
                stage.load.valid.eq(self.load.valid),
                stage.load.payload.eq(self.load.payload),
            ]
        m.d.comb += [
            self._blocks.last_channel.eq(self.last_channel),
            self._segmenter.last_channel.eq(self.last_channel),
            self._packetiser.payload_size.eq(self.payload_size),
            self.busy.eq(self._blocks.busy),
        ]
        return m
