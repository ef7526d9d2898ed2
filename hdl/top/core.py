"""The encoder with no link to wait for, alone or several side by side."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.streams import SAMPLE, chain, source
from vibzip.hdl.link.merger import Merger
from vibzip.hdl.link.sealer import Sealer
from vibzip.hdl.sizing import SHARERS, Size, sharing_groups
from vibzip.hdl.top.node import encoder_for
from vibzip.hdl.tuned.encoder import TunedEncoder
from vibzip.hdl.tuned.learned import SharedLearned
from vibzip.model.codecs.base import Model
from vibzip.model.format1.models import Folded
from vibzip.model.stream.packets import DEFAULT_SIZE, payload_size
from vibzip.model.tuned.setup import Setup


def _parts(model: Model, size: Size, encoders: int) -> tuple[list[Any], list[Any]]:
    """The encoders, and the transforms that they share."""
    if not (groups := sharing_groups(model.geometry, encoders)):
        return [encoder_for(model, size) for _ in range(encoders)], []
    assert isinstance(model, Setup) and isinstance(model.model, Folded)
    borrowers = [TunedEncoder(model, size, borrows=True) for _ in range(encoders)]
    return borrowers, [SharedLearned(model.model, size, users) for users in groups]


class Core(wiring.Component):
    """Samples in, the wire's bytes out, at the default packet size.

    Each of the `encoders` has `size.channels` channels, numbered on from those of the one before.
    It also has its own stream in `i`: a bit of `valid` and of `ready`, and a sample of `payload`.
    Every channel's packets are those of `node.run`, and with one encoder so is their order.
    Tuned `aedcst` encoders share their matrix, which is loaded through the first of each group.
    """

    def __init__(self, model: Model, size: Size, encoders: int = 1) -> None:
        self.encoders, self.lenders = _parts(model, size, encoders)
        self._channels = size.channels
        samples = data.ArrayLayout(SAMPLE, encoders)
        streams = {"payload": Out(samples), "valid": Out(encoders), "ready": In(encoders)}
        super().__init__({"i": In(wiring.Signature(streams)), "o": source(8)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, encoder in enumerate(self.encoders):
            m.submodules[f"encoder_{number}"] = encoder
            m.d.comb += [
                encoder.last_channel.eq(self._channels - 1),
                encoder.payload_size.eq(payload_size(DEFAULT_SIZE)),
                encoder.i.valid.eq(self.i.valid[number]),
                encoder.i.payload.eq(self.i.payload[number]),
                self.i.ready[number].eq(encoder.i.ready),
            ]
        for number, lender in enumerate(self.lenders):
            m.submodules[f"lender_{number}"] = lender
            borrowers = self.encoders[number * SHARERS :][:SHARERS]
            for encoder, inlet, outlet in zip(borrowers, lender.i, lender.o, strict=True):
                wiring.connect(m, encoder.folded, inlet)
                wiring.connect(m, outlet, encoder.transformed)
            load = borrowers[0].load
            m.d.comb += [lender.load.valid.eq(load.valid), lender.load.payload.eq(load.payload)]
        packets = self.encoders[0]
        if len(self.encoders) > 1:
            m.submodules.merger = packets = Merger(len(self.encoders), self._channels)
            for encoder, inlet in zip(self.encoders, packets.i, strict=True):
                wiring.connect(m, encoder.o, inlet)
        m.submodules.sealer = sealer = Sealer()
        chain(m, packets, sealer)
        wiring.connect(m, sealer.o, wiring.flipped(self.o))
        return m


class ExercisedCore(wiring.Component):
    """A core that is fed noise on chip, and whose bytes are folded into one pin.

    Noise also drives the handshakes, the notes and the parameter ports, so that synthesis can
    remove nothing that a real design would need. Each encoder has its own, or they would be merged.
    """

    def __init__(self, model: Model, size: Size, encoders: int = 1) -> None:
        self._core = Core(model, size, encoders)
        self.encoder = self._core.encoders[0]
        super().__init__({"parity": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        parities = [register(m, Cat(core.o.valid, core.o.payload)).xor()]
        for number, encoder in enumerate(core.encoders):
            notes, load = encoder.notes, encoder.load
            inputs = [core.i.valid[number], core.i.payload[number], notes.valid, notes.payload]
            inputs += [load.valid, load.payload, *[core.o.ready] * (number == 0)]
            noise = Signal(71, init=1 + number)  # x^71 + x^65 + 1 has the longest period
            m.d.sync += noise.eq(Cat(noise[70] ^ noise[64], noise))
            m.d.comb += Cat(inputs).eq(noise)
            outputs = register(m, Cat(core.i.ready[number], notes.ready, encoder.busy))
            parities.append(register(m, outputs.xor()))
        m.d.sync += self.parity.eq(Cat(parities).xor())
        return m
