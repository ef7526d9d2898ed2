"""The window and the fold."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import register, select
from vibzip.hdl.lib.multiplier import LATENCY, SUM, multiply_add
from vibzip.hdl.lib.streams import WORD, source
from vibzip.hdl.tuned.unit import lengths
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.format1.layout import SHORTEST_BITS, WINDOW_BITS, window
from vibzip.model.tuned.transforms import OPEN_END, OPEN_START


class Fold(wiring.Component):
    """After `begins`, gives the frame's blocks on `o` as `transforms.transform` folds them.

    It `reads` the span at `address`, and expects the `word` a cycle later. `edges` and `lengths`
    are steady meanwhile.

    Six cycles a word. With `bursts` it takes two, but then `o` must stay ready for a whole block
    once it is. One DSP, and on iCE40 a block RAM for every 256 `points` of the window.
    """

    def __init__(self, points: int, region_bits: int, *, bursts: bool) -> None:
        self._points, self._bursts = points, bursts
        super().__init__(
            {
                "lengths": In(lengths(region_bits)),
                "edges": In(2),
                "begins": In(1),
                "reads": Out(1),
                "address": Out(region_bits + 1),
                "word": In(WORD),
                "o": source(WORD),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        block, frame = self.lengths.block, self.lengths.frame
        # The span starts half a block early, so the sample that folds onto the one at `place` is
        # its mirror image within the same aligned block.
        place, half = Signal.like(self.address, reset_less=True), block & ~(block >> 1)
        rising, beyond = (place & half).any(), (place & Cat(~frame, 1)).any()
        first = ~(place & Cat(~block, 1)).any()
        closed = first & ~(self.edges & OPEN_START).any() | beyond & ~(self.edges & OPEN_END).any()

        # `stages` follow a word from the cycle after that in which its own sample is read.
        stages, running = Signal(LATENCY + 1), Signal()
        may_read = ~stages.any() & ~self.o.valid
        if self._bursts:
            opens_block = rising & ~(place & block >> 1).any()
            may_read = Mux(opens_block, may_read & self.o.ready, ~stages[0])
        finished = beyond & rising
        own, mirror = running & ~finished & may_read, stages[0]
        m.d.sync += stages.eq(Cat(own, stages))
        with m.If(self.begins):
            m.d.sync += [place.eq(half), running.eq(1)]
        with m.Elif(mirror):
            m.d.sync += place.eq(place + 1)
        with m.Elif(finished):
            m.d.sync += running.eq(0)
        m.d.comb += self.reads.eq(own | mirror)
        m.d.comb += self.address.eq(place ^ Mux(mirror, block, 0))

        weight = self._weight(m, (place ^ Mux(rising, 0, block)) & block >> 1, mirror)
        weighs, whole, negative = (
            register(m, flag) for flag in (self.reads & ~closed, own & closed, mirror & ~rising)
        )
        size = select((weighs, weight), (whole, Const(1 << WINDOW_BITS, WORD_BITS)))
        signs = negative.replicate(WORD_BITS)
        # With a factor of 0 the sum stays as it is, which holds the result until it is taken.
        addend = Signal(SUM)
        total = multiply_add(m, "weigher", self.word, (size + signs) ^ signs, addend)
        used = total[: WINDOW_BITS + WORD_BITS]
        m.d.comb += addend.eq(Mux(stages[LATENCY - 1], 1 << WINDOW_BITS - 1, used))
        m.d.comb += self.o.payload.eq(used[WINDOW_BITS:])
        m.d.sync += self.o.valid.eq(stages[LATENCY] | self.o.valid & ~self.o.ready)
        return m

    def _weight(self, m: Module, offset: Any, mirror: Any) -> Any:
        """The window at `layout.block_window`, or at its mirror image, a cycle later."""
        init = window(self._points).tolist()
        shape = range(max(init) + 1)
        m.submodules.window = rom = memory.Memory(shape=shape, depth=len(init), init=init)
        read, bits = rom.read_port(), exact_log2(self._points) - 1
        widest = Cat(Const(0, bits), 1, offset)
        place = Signal(bits)
        with m.Switch(self.lengths.block_bits):
            for block_bits in range(SHORTEST_BITS, len(self.lengths.block) + 1):
                with m.Case(block_bits):
                    m.d.comb += place.eq(widest[block_bits:])
        m.d.comb += read.addr.eq(Cat(place, 1) ^ mirror.replicate(bits + 1))
        return read.data
