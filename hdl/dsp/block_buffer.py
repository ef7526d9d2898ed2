"""Interleaved samples in, one channel's block at a time out."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from vibzip.hdl.lib.logic import count
from vibzip.hdl.lib.memory import BufferRam
from vibzip.hdl.lib.streams import SAMPLE, WORD, SkidBuffer, fires, sink, source
from vibzip.model.format1.wire import LENGTH_BYTES


class BlockBuffer(wiring.Component):
    """Keeps a ring of samples for each channel, and reads a block of each after every `hop`.

    A block is the latest `size` samples, with zeros before the stream's first. After a sample
    marked `last`, zeros complete the hop, and `length` gives the samples a channel in that segment.
    It does so before the segment's last blocks leave. `busy` is high from two cycles after such a
    sample until `length` is taken. `last_channel` may change only under reset.

    About 2.7 cycles a sample. One bulk buffer.
    """

    def __init__(self, channels: int, size: int, hop: int) -> None:
        self._channels, self._size, self._hop = channels, size, hop
        super().__init__(
            {
                "last_channel": In(range(channels)),
                "i": sink(SAMPLE),
                "o": source(WORD),
                "length": source(8 * LENGTH_BYTES),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # One block is read while the next hop is written.
        ring_bits = ceil_log2(self._size + self._hop)
        depth = 1 << ring_bits + ceil_log2(self._channels)
        m.submodules.buffer = buffer = BufferRam(WORD, depth)
        m.submodules.skid = skid = SkidBuffer(SAMPLE)
        wiring.connect(m, wiring.flipped(self.i), skid.i)

        # Each side counts the hops that it has finished, so the difference is the hops waiting.
        written, read = Signal(2), Signal(2)
        self._write(m, skid.o, buffer.write, ring_bits, written, full=(written ^ read) == 0b10)
        self._read(m, buffer.read, ring_bits, read, waiting=written != read)
        m.d.comb += [
            self.o.valid.eq(buffer.o.valid),
            self.o.payload.eq(buffer.o.payload.word),
            buffer.o.ready.eq(self.o.ready),
        ]
        return m

    def _write(self, m: Module, i: Any, port: Any, ring_bits: int, hops: Signal, full: Any) -> None:
        overlap = self._size - self._hop
        channel, place = Signal(range(self._channels)), Signal(ring_bits)
        phase = Signal(range(self._hop), init=-overlap % self._hop)
        in_last_frame = Signal(init=overlap == 1)
        padding, leading = Signal(init=overlap > 0), Signal(init=overlap > 0)
        seen = Signal.like(self.length.payload)

        # A hop's end takes a cycle of its own, which keeps the comparisons out of `ready`.
        hop_done, has_room = Signal(), Signal(init=1)
        m.d.sync += has_room.eq(~hop_done & ~full)
        with m.If(hop_done):
            m.d.sync += [hop_done.eq(0), padding.eq(0), leading.eq(0), hops.eq(hops + ~leading)]

        held = i.payload.last & self.length.valid
        m.d.comb += [
            port.valid.eq(has_room & (padding | i.valid & ~held)),
            port.payload.word.eq(Mux(padding, 0, i.payload.value)),
            port.payload.address.eq(Cat(place, channel)),
            i.ready.eq(has_room & ~padding & ~held & port.ready),
        ]
        with m.If(fires(port)):
            count(m, channel, self.last_channel)
            with m.If(channel == self.last_channel):
                m.d.sync += place.eq(place + 1)
                m.d.sync += [phase.eq(phase + 1), in_last_frame.eq(phase == self._hop - 2)]
                with m.If(in_last_frame):
                    m.d.sync += phase.eq(0)
                    m.d.sync += [hop_done.eq(1), has_room.eq(0)]

        # Counted a cycle late, for speed. A hop takes longer than that to start leaving.
        frame_began, ended = Signal(), Signal()
        m.d.sync += frame_began.eq(fires(i) & (channel == 0))
        m.d.sync += ended.eq(fires(i) & i.payload.last)
        with m.If(fires(i) & i.payload.last):
            m.d.sync += padding.eq(1)
        with m.If(frame_began):
            m.d.sync += seen.eq(seen + 1)
        with m.If(fires(self.length)):
            m.d.sync += self.length.valid.eq(0)
        m.d.sync += self.busy.eq(i.valid | ended | self.length.valid)
        with m.If(ended):
            m.d.sync += [self.length.valid.eq(1), self.length.payload.eq(seen + frame_began)]
            m.d.sync += seen.eq(0)

    def _read(self, m: Module, port: Any, ring_bits: int, hops: Signal, waiting: Any) -> None:
        channel, index = Signal(range(self._channels)), Signal(range(self._size))
        start, place = Signal(ring_bits), Signal(ring_bits)
        m.d.comb += port.payload.address.eq(Cat(place, channel))
        with m.FSM():
            with m.State("WAIT"):
                m.d.sync += place.eq(start)
                with m.If(waiting):
                    m.d.sync += port.valid.eq(1)
                    m.next = "READ"
            with m.State("READ"), m.If(port.ready):
                m.d.sync += place.eq(place + 1)
                count(m, index, self._size - 1)
                with m.If(index == self._size - 1):
                    m.d.sync += port.valid.eq(0)
                    m.next = "NEXT"
            with m.State("NEXT"):
                count(m, channel, self.last_channel)
                with m.If(channel == self.last_channel):
                    m.d.sync += [start.eq(start + self._hop), hops.eq(hops + 1)]
                m.next = "WAIT"
