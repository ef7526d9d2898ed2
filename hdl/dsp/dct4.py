"""The DCT-IV, in place in one RAM, at a size chosen while it runs."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from vibzip.hdl.dsp.dct4_butterfly import VALUE, Butterfly, Twiddles
from vibzip.hdl.lib.logic import at_most, register
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.streams import WORD, fires, sink, source
from vibzip.model.dsp.dct4 import FEWEST_BITS, FRACTION_BITS, MOST_BITS

_PAUSE_CYCLES = 12
"""Three slots between passes let the pipeline empty, so a pass's settings need not travel in it."""
_TURNAROUND_CYCLES = 1


def block_cycles(bits: int) -> int:
    """From one block's first word to the next one's, when neither stream waits."""
    return (bits + 4 << bits) + (bits + 1) * _PAUSE_CYCLES + _TURNAROUND_CYCLES


class _Schedule(wiring.Component):
    """Counts a block's words in, its passes, and its words out. `moves` says that a word did.

    `index` counts points, and `odd` the two words of each. In a stage, `index` skips the one bit of
    `span`, in which a butterfly's operands differ. A butterfly is multiplied in the slot in which
    `index` names it, is added in the next, and is written in the third, with `writing` high.
    """

    def __init__(self, width: int) -> None:
        flags = ("unloading", "tilting", "rotating", "halve", "writing", "odd")
        super().__init__(
            {
                "bits": In(4),
                "moves": In(1),
                "loading": Out(1, init=1),
                **{name: Out(1) for name in flags},
                **{name: Out(width) for name in ("index", "span", "mask")},
                "phase": Out(2),
                "angle": Out(width + 1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        index, span, mask, phase = self.index, self.span, self.mask, self.phase
        optional = Cat(~at_most(self.bits, bits) for bits in range(FEWEST_BITS, len(mask) + 1))
        m.d.comb += mask.eq(Cat(Const(-1, FEWEST_BITS - 1), register(m, optional)))
        last = (index | span | ~mask).all()

        starting, multiplying, adding = Signal(), Signal(), Signal()
        slot_ends = phase == 3
        m.d.sync += phase.eq(Mux(self.loading | self.unloading, 0, phase + 1))
        with m.If(slot_ends):
            m.d.sync += [starting.eq(0), multiplying.eq(starting | multiplying & ~last)]
            m.d.sync += [adding.eq(multiplying), self.writing.eq(adding)]

        with m.If(self.moves):
            m.d.sync += self.odd.eq(~self.odd)
        with m.If(self.moves & self.odd | multiplying & slot_ends):
            m.d.sync += index.eq(((index | span) + 1) & ~span & mask)
        with m.If(self.moves & self.odd & last):
            m.d.sync += [self.loading.eq(self.unloading), self.unloading.eq(0)]
            with m.If(self.loading):
                m.d.sync += [starting.eq(1), self.tilting.eq(1), span.eq(1)]

        with m.If(slot_ends & self.writing & ~adding):
            m.d.sync += [starting.eq(~self.rotating), self.tilting.eq(0)]
            with m.If(self.tilting):
                m.d.sync += self.halve.eq(self.bits[0])
            with m.Elif(self.rotating):
                m.d.sync += [self.rotating.eq(0), self.unloading.eq(1)]
            with m.Elif((span << 1 & mask).any()):
                m.d.sync += [span.eq(span << 1), self.halve.eq(~self.halve)]
            with m.Else():
                m.d.sync += [span.eq(0), self.rotating.eq(1)]

        # A stage's angles are (4k + 1)·unit, and wrap by themselves at the end of each group. The
        # rotation's are k times the last stage's unit.
        unit = Signal.like(span, reset_less=True)
        with m.If(~self.rotating):
            m.d.sync += unit.eq(span[::-1])
        with m.If(starting & (phase == 2)):
            m.d.sync += self.angle.eq(Mux(self.rotating, 0, unit))
        with m.Elif(phase == 2):
            m.d.sync += self.angle.eq(self.angle + Mux(self.rotating, unit, unit << 2))
        return m


class Dct4(wiring.Component):
    """o = DCT-IV(i) for blocks of 2**`bits` words in natural order, as `dct4.transform`.

    `bits` is from 6 to log2(`largest`), and steady from the cycle in which a block's first word is
    taken until its last has left. Only then is the next block taken. Nothing wraps while a block's
    Euclidean norm is at most 32,000.

    A block is loaded as complex points in bit-reversed order. One pass tilts the first stage's
    first operands, `bits` - 1 passes are the stages, and one of twice the length rotates every
    point. That makes `bits` + 4 cycles a word with the loading and unloading; see `block_cycles`.

    2 DSPs. On iCE40, 7 block RAMs for 1,024 points and 14 for 2,048.
    """

    def __init__(self, largest: int) -> None:
        if largest not in [1 << bits for bits in range(FEWEST_BITS, MOST_BITS + 1)]:
            raise ValueError(f"there is no DCT-IV of {largest} points")
        self._largest = largest
        super().__init__({"i": sink(WORD), "o": source(WORD), "bits": In(4)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.work = work = ram(VALUE, self._largest)
        m.submodules.schedule = now = _Schedule(exact_log2(self._largest) - 1)
        read, write = work.read_port(), work.write_port()

        # The RAM's own register is the output's, and only the unloading can be held up.
        advance = ~self.o.valid | self.o.ready
        with m.If(advance):
            m.d.sync += self.o.valid.eq(now.unloading)
        m.d.comb += [
            self.o.payload.eq(read.data[FRACTION_BITS:]),
            self.i.ready.eq(now.loading & ~self.o.valid),
            read.en.eq(advance),
            now.bits.eq(self.bits),
            now.moves.eq(fires(self.i) | now.unloading & advance),
        ]

        with m.If(now.phase == 3):
            added = register(m, now.index)
            written = register(m, added)
        # Even words are real parts, counted from the start, and odd ones imaginary, from the end.
        point = now.index ^ Mux(now.odd, now.mask, 0)
        partner = Mux(now.tilting, 0, now.span)
        second, imaginary = now.phase
        m.d.comb += read.addr.eq(Cat(imaginary | now.odd, Mux(second, added, point | partner)))

        spare_bits = register(m, (len(point) + 1 - self.bits)[:3])
        loaded_at = register(m, Cat(now.odd, point[::-1] >> spare_bits))
        result_at = Cat(imaginary, written | Mux(second, partner, 0))
        result = self._butterfly(m, now, read.data)
        word = Mux(now.loading, self.i.payload << FRACTION_BITS, result)
        m.d.comb += [
            write.en.eq(register(m, fires(self.i), reset=True) | now.writing),
            write.addr.eq(Mux(now.writing, result_at, loaded_at)),
            write.data.eq(register(m, word)),
        ]
        return m

    def _butterfly(self, m: Module, now: _Schedule, word: Any) -> Any:
        m.submodules.twiddles = twiddles = Twiddles(self._largest)
        m.submodules.butterfly = butterfly = Butterfly()
        m.d.comb += [
            twiddles.phase.eq(now.phase),
            twiddles.angle.eq(now.angle),
            twiddles.bits.eq(self.bits),
            twiddles.tilted.eq(now.span[0]),
            twiddles.second.eq(~now.tilting),
            twiddles.conjugate.eq(now.rotating),
            butterfly.phase.eq(now.phase),
            butterfly.word.eq(word),
            butterfly.factor.eq(twiddles.factor),
            butterfly.halve.eq(now.halve),
            butterfly.alone.eq(now.tilting | now.rotating),
            butterfly.whole.eq(now.rotating),
        ]
        return butterfly.result
