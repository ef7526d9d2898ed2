"""The `raw` codec: samples straight into their channels' segments."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import count
from vibzip.hdl.lib.streams import PIECE, SAMPLE, sink, source
from vibzip.model.codecs.raw import CLOSING_BYTE
from vibzip.model.format1.wire import LENGTH_BYTES


class RawPacker(wiring.Component):
    """Samples, channel fastest, to the bytes of `raw.pack`: a turn of two bytes for each.

    After the sample marked `last` it offers `length`, and closes every channel's segment with a
    turn of one byte. `busy` is high from two cycles after that sample until `length` is taken.
    `last_channel` may change only under reset.

    It keeps no copy of a sample, and takes it only once both bytes have left. Four cycles a sample.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(
            {
                "last_channel": In(range(channels)),
                "i": sink(SAMPLE),
                "o": source(PIECE),
                "length": source(8 * LENGTH_BYTES),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, length = self.i, self.o, self.length
        channel = Signal.like(self.last_channel)
        last, closes, turn_ended = Signal(), Signal(), Signal()
        # Not `word_select`, which the compiled simulator gets wrong on a negative value.
        byte = Mux(closes, CLOSING_BYTE, Mux(last, i.payload.value[8:], i.payload.value[:8]))
        m.d.comb += [o.payload.data.eq(byte), o.payload.channel.eq(channel)]
        m.d.comb += [o.payload.last.eq(last), o.payload.closes.eq(closes)]
        m.d.comb += [i.ready.eq(turn_ended & ~closes), self.busy.eq(length.valid)]

        m.d.sync += turn_ended.eq(o.valid & o.ready & last)
        with m.If(o.valid):
            with m.If(o.ready):
                m.d.sync += [o.valid.eq(~last), last.eq(1)]
        with m.Elif(~turn_ended):
            m.d.sync += [o.valid.eq(closes | i.valid & ~length.valid), last.eq(closes)]

        frame_ended = Signal()
        m.d.sync += frame_ended.eq(i.ready & (channel == self.last_channel))
        with m.If(turn_ended):
            count(m, channel, self.last_channel)
            m.d.sync += closes.eq(Mux(closes, channel != self.last_channel, i.payload.last))
        with m.If(frame_ended):
            m.d.sync += length.payload.eq(length.payload + 1)
        with m.If(closes & frame_ended):
            m.d.sync += length.valid.eq(1)
        with m.If(length.valid & length.ready):
            m.d.sync += [length.valid.eq(0), length.payload.eq(0)]
        return m
