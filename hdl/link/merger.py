"""Joins the packets of several encoders into one stream."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.memory import drain_ring, ram
from vibzip.hdl.lib.streams import BYTE, SkidBuffer, fires, sink, source, take_turns
from vibzip.hdl.sizing.memories import PACKET_QUEUE

_SLACK_BITS = 3
"""The queue's last places are kept for the cycles that its test for room lags."""


class PacketQueue(wiring.Component):
    """Holds each packet body until it is whole, and adds `offset` to its header's channel.

    So a packet leaves at a byte a cycle, however slowly it came. One block RAM on ECP5.
    """

    def __init__(self, offset: int, depth: int = PACKET_QUEUE) -> None:
        self._offset, self._depth = offset, depth
        super().__init__({"i": sink(BYTE), "o": source(BYTE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ring = ring = ram(BYTE.size, self._depth)
        m.submodules.skid = skid = SkidBuffer(BYTE)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        write, bits = ring.write_port(), exact_log2(self._depth)

        at_header, byte = Signal(init=1), Signal(BYTE, reset_less=True)
        with m.If(fires(self.i)):
            m.d.sync += at_header.eq(self.i.payload.last)
        m.d.sync += byte.data.eq(self.i.payload.data + Mux(at_header, self._offset, 0))
        m.d.sync += byte.last.eq(self.i.payload.last)

        place, whole = Signal(bits), Signal(bits)
        m.d.comb += write.en.eq(register(m, fires(self.i), reset=True))
        m.d.comb += [write.addr.eq(place), write.data.eq(byte)]
        with m.If(write.en):
            m.d.sync += place.eq(place + 1)
            with m.If(byte.last):
                m.d.sync += whole.eq(place + 1)
        read = drain_ring(m, ring, whole, skid.i)
        used = register(m, (place - read)[:bits], reset=True)
        m.d.sync += self.i.ready.eq(~used[_SLACK_BITS:].all())
        return m


class Merger(wiring.Component):
    """Takes whole packets from its `inputs` in turn. Each has `channels` of the stream's channels.

    A channel's packets keep their order. That between channels of different inputs depends on
    timing. A byte a cycle, and a cycle for each input that is passed over.
    """

    def __init__(self, inputs: int, channels: int, depth: int = PACKET_QUEUE) -> None:
        self._queues = [PacketQueue(number * channels, depth) for number in range(inputs)]
        super().__init__({"i": sink(BYTE).array(inputs), "o": source(BYTE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.skid = skid = SkidBuffer(BYTE)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        for number, (queue, given) in enumerate(zip(self._queues, self.i, strict=True)):
            m.submodules[f"queue_{number}"] = queue
            wiring.connect(m, wiring.flipped(given), queue.i)
        _, valid, byte = take_turns(m, [queue.o for queue in self._queues], skid.i.ready)
        m.d.comb += [skid.i.valid.eq(valid), skid.i.payload.eq(byte)]
        return m
