"""The tuned `aedcst`'s transform, which is the first paper's datapath, and a way to share it."""

from typing import Any

from amaranth import Module, Signal, signed
from amaranth.lib import fifo, memory, wiring

from vibzip.hdl.dsp.dcst import Dcst
from vibzip.hdl.dsp.mac_array import MacArray
from vibzip.hdl.lib.logic import count, select
from vibzip.hdl.lib.streams import (
    PARAMETER,
    SAMPLE,
    WORD,
    SkidBuffer,
    chain,
    fires,
    sink,
    source,
    take_turns,
)
from vibzip.hdl.sizing import Size
from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.lapped.learned import SAG, SAG_BITS, SHIFTS, WEIGHT_BITS
from vibzip.model.format1.models import Folded

_BLOCKS_UNDER_WAY = 8


class Sag(wiring.Component):
    """o = tanh(i) where a word spans ±1, by `transforms.SAG`. Two cycles a word; one block RAM."""

    def __init__(self) -> None:
        super().__init__({"i": sink(WORD), "o": source(WORD)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape = signed(int(abs(SAG).max()).bit_length() + 1)
        # Negated, since a sum takes half the cells of a difference.
        m.submodules.table = table = memory.Memory(
            shape=shape, depth=len(SAG), init=(-SAG).tolist()
        )
        read = table.read_port()
        m.d.sync += self.o.valid.eq(self.i.valid & ~fires(self.o))
        m.d.comb += [
            read.addr.eq(self.i.payload[-SAG_BITS:]),
            self.o.payload.eq(self.i.payload + read.data),
            self.i.ready.eq(fires(self.o)),
        ]
        return m


class Learned(wiring.Component):
    """Matrix, tanh and DCST on each block of 64 words. `load` takes the matrix.

    They work at once, so the slowest sets the pace: the matrix at 64 / lanes cycles a word, or the
    DCST at 14 / engines. A DSP a lane, and two an engine.
    """

    def __init__(self, model: Folded, size: Size) -> None:
        self._model, self._size = model, size
        super().__init__(
            {"i": sink(WORD), "o": source(WORD), "load": sink(PARAMETER, always_ready=True)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        model = self._model
        m.submodules.product = product = MacArray(
            model.weights, model.biases, model.shift, self._size.lanes, WEIGHT_BITS, SHIFTS
        )
        m.submodules.tanh = tanh = Sag()
        m.submodules.dcst = dcst = Dcst(LATENT, self._size.engines)
        wiring.connect(m, wiring.flipped(self.load), product.load)
        wiring.connect(m, wiring.flipped(self.i), product.i)
        chain(m, product, tanh, dcst)
        wiring.connect(m, dcst.o, wiring.flipped(self.o))
        return m


class SharedLearned(wiring.Component):
    """One `Learned` for several encoders, each of which needs it for only a part of its time.

    They take turns by frames, whose ends are marked `last`, and each gets its own results. A frame
    enters while the one before is still leaving, so the array is idle only if nobody waits.
    """

    def __init__(self, model: Folded, size: Size, users: int) -> None:
        self._learned = Learned(model, size)
        streams = {"i": sink(SAMPLE).array(users), "o": source(WORD).array(users)}
        super().__init__({**streams, "load": sink(PARAMETER, always_ready=True)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.learned = learned = self._learned
        m.submodules.inlet = inlet = SkidBuffer(WORD)
        m.submodules.owners = owners = fifo.SyncFIFOBuffered(
            width=len(self.i), depth=_BLOCKS_UNDER_WAY
        )
        wiring.connect(m, wiring.flipped(self.load), learned.load)
        chain(m, inlet, learned)

        # A block's owner is noted as it ends, so room that is a few cycles old will do.
        room, taken = Signal(), Signal(range(LATENT))
        m.d.sync += room.eq(owners.w_rdy)
        turn, offered, word = take_turns(m, self.i, room & inlet.i.ready)
        m.d.comb += [inlet.i.valid.eq(offered & room), inlet.i.payload.eq(word.value)]
        m.d.sync += [owners.w_en.eq(0), owners.w_data.eq(turn)]
        with m.If(fires(inlet.i)):
            count(m, taken, LATENT - 1)
            m.d.sync += owners.w_en.eq(taken == LATENT - 1)

        given, wanted = Signal(range(LATENT)), []
        for number, o in enumerate(self.o):
            m.submodules[f"outlet_{number}"] = outlet = SkidBuffer(WORD)
            wiring.connect(m, outlet.o, wiring.flipped(o))
            own = owners.r_rdy & owners.r_data[number]
            m.d.comb += outlet.i.valid.eq(learned.o.valid & own)
            m.d.comb += outlet.i.payload.eq(learned.o.payload)
            wanted.append((own, outlet.i.ready))
        m.d.comb += learned.o.ready.eq(select(*wanted))
        with m.If(fires(learned.o)):
            count(m, given, LATENT - 1)
            m.d.comb += owners.r_en.eq(given == LATENT - 1)
        return m
