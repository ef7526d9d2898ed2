"""What every encoder shares: the `raw` codec, and all that follows a codec's packer."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.codecs.raw_packer import RawPacker
from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.streams import BYTE, PARAMETER, PIECE, SAMPLE, chain, fires, sink, source
from vibzip.hdl.link.packetiser import Packetiser
from vibzip.hdl.link.segmenter import Segmenter
from vibzip.model.format1.wire import LENGTH_BYTES


def encoder_ports(channels: int) -> dict[str, Any]:
    """Those of `Encoder`, which every other kind has too."""
    return {
        "last_channel": In(range(channels)),
        "payload_size": In(8),
        "raw": In(1),
        "i": sink(SAMPLE),
        "notes": sink(PIECE),
        "load": sink(PARAMETER, always_ready=True),
        "o": source(BYTE),
        "busy": Out(1),
    }


class Framer(wiring.Component):
    """Stands around a codec, and makes the packet bodies of `node.frame` of its bytes.

    Samples on `i` go out to the codec on `samples`, or while `raw` is high to a `RawPacker`, whose
    `busy` this is. The codec answers on `length`, and on `blocks` if there is a `hop` or else on
    `pieces`, as `Segmenter` asks. `last_channel`, `payload_size` and `raw` may change only under
    reset. One bulk buffer; `in_ram` is the segmenter's.

    With `skips_from`, the position starts there, and each item on `skips` moves it on by a sample.
    Those may come only between segments.
    """

    def __init__(
        self,
        channels: int,
        hop: int | None = None,
        *,
        in_ram: bool = False,
        skips_from: int | None = None,
    ) -> None:
        self._channels, self._hop, self._in_ram, self._origin = channels, hop, in_ram, skips_from
        super().__init__(
            {
                "last_channel": In(range(channels)),
                "payload_size": In(8),
                "raw": In(1),
                "i": sink(SAMPLE),
                "notes": sink(PIECE),
                "samples": source(SAMPLE),
                **({"blocks": sink(BYTE)} if hop else {"pieces": sink(PIECE)}),
                "length": sink(8 * LENGTH_BYTES),
                **({} if skips_from is None else {"skips": sink(0)}),
                "o": source(BYTE),
                "busy": Out(1),
            }
        )

    def serve(self, m: Module, encoder: Any, raw: Any) -> None:
        """Take the samples, notes and settings of the `encoder` that holds it, and give its `o`."""
        wiring.connect(m, wiring.flipped(encoder.i), self.i)
        wiring.connect(m, wiring.flipped(encoder.notes), self.notes)
        wiring.connect(m, self.o, wiring.flipped(encoder.o))
        m.d.comb += [
            self.last_channel.eq(encoder.last_channel),
            self.payload_size.eq(encoder.payload_size),
            self.raw.eq(raw),
        ]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.packer = packer = RawPacker(self._channels)
        m.submodules.segmenter = segmenter = Segmenter(
            self._channels, self._hop, in_ram=self._in_ram, origin=self._origin or 0
        )
        m.submodules.packetiser = packetiser = Packetiser(self._channels)
        wiring.connect(m, wiring.flipped(self.notes), segmenter.notes)
        chain(m, segmenter, packetiser)
        wiring.connect(m, packetiser.o, wiring.flipped(self.o))
        m.d.comb += [
            packer.last_channel.eq(self.last_channel),
            segmenter.last_channel.eq(self.last_channel),
            packetiser.payload_size.eq(self.payload_size),
            self.busy.eq(packer.busy),
        ]

        for port, chosen in ((packer.i, self.raw), (self.samples, ~self.raw)):
            m.d.comb += [port.valid.eq(self.i.valid & chosen), port.payload.eq(self.i.payload)]
        m.d.comb += self.i.ready.eq(Mux(self.raw, packer.i.ready, self.samples.ready))

        def merge(ours: Any, codecs: Any, into: Any) -> tuple[Any, Any]:
            """The side that gets no samples offers nothing, so both can be told `ready`."""
            m.d.comb += [ours.ready.eq(into.ready), codecs.ready.eq(into.ready)]
            return ours.valid | codecs.valid, Mux(self.raw, ours.payload, codecs.payload)

        if self._hop:
            wiring.connect(m, wiring.flipped(self.blocks), segmenter.i)
            wiring.connect(m, packer.o, segmenter.pieces)
        else:
            valid, piece = merge(packer.o, self.pieces, segmenter.pieces)
            m.d.comb += [segmenter.pieces.valid.eq(valid), segmenter.pieces.payload.eq(piece)]

        # Carry chains follow, and a register costs no cell beside the multiplexer's.
        valid, length = merge(packer.length, self.length, segmenter.length)
        if self._origin is not None:
            m.d.comb += self.skips.ready.eq(segmenter.idle)
            m.d.sync += segmenter.skips.eq(fires(self.skips))
            length = Mux(self.skips.valid, 1, length)
        m.d.sync += segmenter.length.valid.eq(valid & ~segmenter.length.ready)
        m.d.comb += segmenter.length.payload.eq(register(m, length))
        return m
