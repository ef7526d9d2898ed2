"""The ring of samples: what goes into it, and how it is levelled on the way out."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import count, register, select
from vibzip.hdl.lib.memory import single_port
from vibzip.hdl.lib.streams import SAMPLE, WORD, fires, sink
from vibzip.hdl.tuned.unit import Unit, lengths
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.format1.layout import BASELINE_BITS, GAINS, SHORTEST_BITS, UNITY_GAIN
from vibzip.model.format1.wire import LENGTH_BYTES
from vibzip.model.tuned import frames

LEVELLING_CYCLES = 2


class Intake(Unit):
    """Takes frames from `i`, and gives `scan` its samples, less the baseline and times the gain.

    Each cycle of `reads` puts the next one on `levelled`, LEVELLING_CYCLES later. The baseline's
    whole part has 16 bits, and crosses at most that range in the shortest frame. `receive` writes
    through the address that `seek` sets, so a `seek` must come between it and a `scan`.

    `begin` is `waiting` until a sample is on offer, and then clears `received`. It does neither
    while `closing` says that the last segment still needs that count.

    A sample a cycle in either direction. One bulk buffer of `words`.
    """

    OPERATIONS = (
        *(frames.begin, frames.receive, frames.seek),
        *(frames.set_baseline, frames.set_slope, frames.set_gain),
    )

    def __init__(self, words: int, region_bits: int, channels: int) -> None:
        self._words = words
        super().__init__(
            {
                "last_channel": In(range(channels)),
                "lengths": In(lengths(region_bits)),
                "i": sink(SAMPLE),
                "closing": In(1),
                "waiting": Out(1),
                "received": Out(8 * LENGTH_BYTES),
                "reads": In(1),
                "levelled": Out(WORD),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, received = self.i, self.received
        beginning, receiving = self.performs(m, frames.begin), self.performs(m, frames.receive)
        m.d.comb += self.waiting.eq(beginning & ~self.closing)
        begins = self.waiting & i.valid
        with m.If(begins):
            m.d.sync += received.eq(0)

        channel, ended = Signal.like(self.last_channel), Signal()
        with m.If(self.starts(frames.receive)):
            m.d.sync += [i.ready.eq(1), channel.eq(0)]
        with m.If(fires(i)):
            count(m, channel, self.last_channel)
            m.d.sync += ended.eq(i.payload.last)
            with m.If((channel == self.last_channel) | i.payload.last):
                frame = self.lengths.frame
                m.d.sync += received.eq(received + 1)
                m.d.sync += i.ready.eq(~i.payload.last & ~(received[: len(frame)] | ~frame).all())

        address = Signal(range(self._words), reset_less=True)
        with m.If(self.starts(frames.receive, frames.seek)):
            m.d.sync += address.eq(self.argument)
        with m.Elif(fires(i) | self.reads):
            m.d.sync += address.eq(address + (Mux(i.ready, 0, self.last_channel) + 1))
        sample = single_port(m, platform, self._words, address, Cat(i.payload.value), fires(i))
        self._level(m, sample.as_signed())

        at_once = self.starts(frames.seek, frames.set_baseline, frames.set_slope, frames.set_gain)
        m.d.comb += [
            self.done.eq(at_once | begins | receiving & ~i.ready),
            self.result.eq(
                select((beginning, self.last_channel + 1), (receiving, Cat(ended, received)))
            ),
        ]
        return m

    def _level(self, m: Module, sample: Any) -> None:
        baseline = Signal(signed(WORD_BITS + BASELINE_BITS), reset_less=True)
        slope = Signal(signed(len(baseline) + 1 - SHORTEST_BITS), reset_less=True)
        gain = Signal(range(GAINS), reset_less=True)
        residue = Signal(signed(WORD_BITS + 1), reset_less=True)
        with m.If(self.starts(frames.set_slope)):
            m.d.sync += slope.eq(self.argument)
        with m.If(self.starts(frames.set_gain)):
            m.d.sync += gain.eq(self.argument)
        with m.If(register(m, self.reads, reset=True)):
            m.d.sync += baseline.eq(baseline + slope)
            m.d.sync += residue.eq(sample - (baseline >> BASELINE_BITS))
        with m.If(self.starts(frames.set_baseline)):
            m.d.sync += baseline.eq(self.argument)
        widest = Cat(Const(0, GAINS - 1 - UNITY_GAIN), residue).as_signed()
        m.d.comb += self.levelled.eq(widest >> ~gain)
