"""The operations that run along the work memory from the pointer."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import register, select
from vibzip.hdl.lib.streams import WORD
from vibzip.hdl.tuned.intake import LEVELLING_CYCLES
from vibzip.hdl.tuned.unit import Unit, absolute, length_of, lengths, work_port
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.tuned import frames


class Sweeper(Unit):
    """Writes the samples that it `reads` from `Intake`, and hands `Energy` each `value` to square.

    A count is at most a region. `measure` starts in the first block of a region. `extremes` are
    those of all that was scanned since `point`.

    A word a cycle, and up to eight cycles for the pipeline. `store` takes two and `fetch` three.
    """

    OPERATIONS = (
        *(frames.point, frames.scan, frames.extremes, frames.fill, frames.measure),
        *(frames.store, frames.fetch),
    )

    def __init__(self, words: int, region_bits: int) -> None:
        self._region_bits = region_bits
        super().__init__(
            {
                "lengths": In(lengths(region_bits)),
                "work": work_port(words),
                "reads": Out(1),
                "levelled": In(WORD),
                "value": Out(WORD),
                "counts": Out(1),
                "squaring": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        work, argument = self.work, self.argument
        scanning, filling, measuring, storing, fetching = (
            self.performs(m, operation)
            for operation in (frames.scan, frames.fill, frames.measure, frames.store, frames.fetch)
        )
        sweeping, index = scanning | filling | measuring, Signal(self._region_bits + 1)
        more = index != argument[: len(index)]
        with m.If(~sweeping):
            m.d.sync += index.eq(0)
        with m.Elif(more):
            m.d.sync += index.eq(index + 1)

        # A word on its way to `value`. One from the memory joins a sample's last stage.
        stages = Signal(LEVELLING_CYCLES)
        m.d.comb += self.reads.eq(scanning & more)
        strides = measuring & more
        m.d.sync += stages.eq(Cat(self.reads, stages) | strides << LEVELLING_CYCLES - 1)
        m.d.sync += self.counts.eq(stages[-1])
        value = Signal(WORD, reset_less=True)
        with m.If(stages[-1] | fetching):
            m.d.sync += value.eq(Mux(scanning, self.levelled, work.word))
        m.d.comb += self.value.eq(value)

        fetched = register(m, fetching & ~self.done, reset=True)
        scanned, upper = scanning & self.counts, filling & more | storing
        lower = self.starts(frames.store)
        halves = argument[:WORD_BITS], argument[WORD_BITS:]
        m.d.comb += [
            work.write.eq(scanned | upper | lower),
            work.data.eq(select((scanning, value), (lower, halves[0]), (upper, halves[1]))),
        ]
        moves = work.write | strides | self.starts(frames.fetch) | fetching & ~fetched
        m.d.comb += work.address.eq(Mux(moves, self._pointer(m, moves, measuring), 0))

        total, extremes = self._statistics(m, value, scanned)
        swept = sweeping & ~more & ~stages.any() & ~self.counts & ~self.squaring
        asked = self.starts(frames.extremes)
        m.d.comb += [
            self.done.eq(self.starts(frames.point) | asked | swept | storing | fetched),
            self.result.eq(
                select((scanning, total), (asked, extremes), (fetched, Cat(value, work.word)))
            ),
        ]
        return m

    def _pointer(self, m: Module, moves: Any, measuring: Any) -> Signal:
        """`measure` steps by a block, and from the frame's last block to the first's next bin."""
        pointer = Signal.like(self.work.address, reset_less=True)
        block, frame = self.lengths.block, self.lengths.frame
        number = Mux(measuring, frame & ~block, 0)
        wraps = (pointer[: len(number)] | ~number).all()
        with m.If(self.starts(frames.point)):
            m.d.sync += pointer.eq(self.argument)
        with m.Elif(moves):
            start = pointer ^ Mux(wraps, number, 0)
            m.d.sync += pointer.eq(start + Mux(wraps, 1, length_of(block)))
        return pointer

    def _statistics(self, m: Module, value: Signal, scanned: Any) -> tuple[Any, Any]:
        total = Signal(signed(WORD_BITS + self._region_bits), reset_less=True)
        peak = Signal(WORD_BITS, reset_less=True)
        clipped = Signal(self._region_bits + 1, reset_less=True)
        with m.If(scanned):
            m.d.sync += total.eq(total + value)
            with m.If((size := absolute(value)) > peak):
                m.d.sync += peak.eq(size)
            with m.If(Mux(value[-1], ~value[:-1].any(), value[:-1].all())):
                m.d.sync += clipped.eq(clipped + 1)
        with m.If(self.starts(frames.scan)):
            m.d.sync += total.eq(0)
        with m.If(self.starts(frames.point)):
            m.d.sync += [peak.eq(0), clipped.eq(0)]
        return total, Cat(peak, clipped)
