"""The `transform` operation, on either codec's hardware."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from vibzip.hdl.dsp.dct4 import Dct4
from vibzip.hdl.lib.logic import select
from vibzip.hdl.lib.streams import PARAMETER, SAMPLE, WORD, fires, sink, source
from vibzip.hdl.sizing import Size
from vibzip.hdl.tuned.fold import Fold
from vibzip.hdl.tuned.learned import Learned
from vibzip.hdl.tuned.unit import Unit, lengths, work_port
from vibzip.model.format1.models import Folded, Tuned
from vibzip.model.tuned import transforms
from vibzip.model.tuned.machine import COEFFICIENTS

BORROWING_PORTS = {"folded": source(SAMPLE), "transformed": sink(WORD)}


class Transformer(Unit):
    """Streams the folded span through the transform, and writes the coefficients back.

    `mdct` takes `block_bits` + 5 cycles a sample, on 3 DSPs. The tuned `aedcst` has a DSP for the
    fold, and a `Learned`, whose matrix `load` takes. If it `borrows` that, the frame goes out on
    `folded` and comes back on `transformed`.
    """

    OPERATIONS = (transforms.transform,)

    def __init__(
        self, model: Tuned, size: Size, words: int, region_bits: int, *, borrows: bool = False
    ) -> None:
        self._model, self._size, self._region_bits = model, size, region_bits
        self._borrows = borrows
        super().__init__(
            {
                "lengths": In(lengths(region_bits)),
                "work": work_port(words),
                "load": sink(PARAMETER, always_ready=True),
                **(BORROWING_PORTS if borrows else {}),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        model, work = self._model, self.work
        bursts = not isinstance(model, Folded)
        m.submodules.fold = fold = Fold(model.window_points, self._region_bits, bursts=bursts)
        begins = self.starts(transforms.transform)
        results = self._borrowed(m, fold.o, begins) if self._borrows else self._own(m, fold.o)
        m.d.comb += [fold.lengths.eq(self.lengths), fold.edges.eq(self.argument)]
        m.d.comb += [fold.begins.eq(begins), fold.word.eq(work.word)]

        index = Signal(self._region_bits, reset_less=True)
        with m.If(begins):
            m.d.sync += index.eq(0)
        with m.Elif(work.write):
            m.d.sync += index.eq(index + 1)
        m.d.sync += self.done.eq(work.write & (index == self.lengths.frame))
        target = Cat(index, Const(COEFFICIENTS))
        # The DCT-IV gives nothing while it is being loaded.
        m.d.comb += results.ready.eq(1 if bursts else ~fold.reads)
        m.d.comb += [
            work.write.eq(fires(results)),
            work.data.eq(select((work.write, results.payload))),
            work.address.eq(select((fold.reads, fold.address), (work.write, target))),
        ]
        return m

    def _own(self, m: Module, folded: Any) -> Any:
        if isinstance(self._model, Folded):
            m.submodules.stage = stage = Learned(self._model, self._size)
            wiring.connect(m, wiring.flipped(self.load), stage.load)
        else:
            m.submodules.stage = stage = Dct4(self._model.geometry.block)
            m.d.comb += stage.bits.eq(self.lengths.block_bits)
        wiring.connect(m, folded, stage.i)
        return stage.o

    def _borrowed(self, m: Module, folded: Any, begins: Any) -> Any:
        out, sent = self.folded, Signal(self._region_bits, reset_less=True)
        with m.If(begins):
            m.d.sync += sent.eq(0)
        with m.Elif(fires(folded)):
            m.d.sync += sent.eq(sent + 1)
        # A register, since the way may be long. The fold is too slow to miss the cycle it costs.
        m.d.comb += folded.ready.eq(~out.valid)
        m.d.sync += out.valid.eq(Mux(out.valid, ~out.ready, folded.valid))
        with m.If(~out.valid):
            m.d.sync += out.payload.value.eq(folded.payload)
            m.d.sync += out.payload.last.eq(sent == self.lengths.frame)
        return self.transformed
