"""Slices the channels' segments into packets."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In
from amaranth.utils import ceil_log2

from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.memory import BufferRam
from vibzip.hdl.lib.streams import BYTE, PIECE, sink, source
from vibzip.model.stream.packets import FIRST, LAST, Kind

_PROGRESS = data.StructLayout({"filled": 8, "continues": 1})


class Packetiser(wiring.Component):
    """Gathers each channel's bytes, and sends packet bodies as `wire.slices` does.

    A packet leaves as soon as it holds `payload_size` bytes or its segment closes, and never pauses
    for input, so packets do not interleave. A cycle for each byte in, and 1.7 for each byte out,
    one after the other. One bulk buffer, 256 bytes a channel.
    """

    def __init__(self, channels: int) -> None:
        self._channels = channels
        super().__init__({"payload_size": In(8), "i": sink(PIECE), "o": source(BYTE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.buffer = buffer = BufferRam(8, 256 << ceil_log2(self._channels), tag_bits=1)
        write, read = buffer.write, buffer.read
        m.d.comb += [
            self.o.valid.eq(buffer.o.valid),
            self.o.payload.eq(buffer.o.payload),
            buffer.o.ready.eq(self.o.ready),
        ]

        # A channel's header stands at 0 and its payload from 1.
        saved = Array(Signal(_PROGRESS.size, name=f"saved_{n}") for n in range(self._channels))
        channel, record = Signal(range(self._channels)), Signal()
        progress, place = Signal(_PROGRESS), Signal(8)
        turn_ended, closed = Signal(), Signal()
        # These look a byte ahead, so that no comparison follows a handshake in its cycle.
        fills_packet, ends_packet, all_but_last = Signal(), Signal(), Signal(8)
        m.d.comb += [
            write.payload.address.eq(Cat(place, channel)),
            read.payload.address.eq(Cat(place, channel)),
            read.payload.tag.eq(ends_packet),
        ]
        piece, all_but_one = self.i.payload, register(m, (self.payload_size - 1)[:8])

        with m.FSM():
            with m.State("CHOOSE"):
                m.d.sync += [channel.eq(piece.channel), record.eq(piece.record)]
                with m.If(self.i.valid):
                    m.next = "RESTORE"
            with m.State("RESTORE"):
                m.d.sync += progress.eq(saved[channel])
                m.next = "POINT"
            with m.State("POINT"):
                m.d.sync += place.eq(progress.filled + 1)
                m.d.sync += fills_packet.eq(progress.filled == all_but_one)
                m.next = "GATHER"
            with m.State("GATHER"):
                m.d.comb += [write.valid.eq(self.i.valid), self.i.ready.eq(write.ready)]
                m.d.comb += write.payload.word.eq(piece.data)
                m.d.sync += progress.filled.eq(place)
                with m.If(self.i.valid & write.ready):
                    m.d.sync += place.eq(place + 1)
                    m.d.sync += fills_packet.eq(place == all_but_one)
                    m.d.sync += [turn_ended.eq(piece.last), closed.eq(piece.last & piece.closes)]
                    with m.If(fills_packet | piece.last & piece.closes):
                        m.d.sync += place.eq(0)
                        m.next = "HEADER"
                    with m.Elif(piece.last):
                        m.next = "SAVE"
            with m.State("HEADER"):
                kind = Mux(record, Const(Kind.RECORD.value), Const(Kind.SEGMENT.value))
                flags = Mux(progress.continues, 0, FIRST) | Mux(closed, LAST, 0)
                m.d.comb += [write.valid.eq(1), write.payload.word.eq(kind | flags | channel)]
                m.d.sync += [ends_packet.eq(0), all_but_last.eq(progress.filled - 1)]
                with m.If(write.ready):
                    m.d.sync += read.valid.eq(1)
                    m.next = "SEND"
            with m.State("SEND"), m.If(read.ready):
                m.d.sync += [place.eq(place + 1), ends_packet.eq(place == all_but_last)]
                with m.If(ends_packet):
                    m.d.sync += read.valid.eq(0)
                    m.next = "SENT"
            with m.State("SENT"):
                m.d.sync += [progress.filled.eq(0), progress.continues.eq(~closed)]
                with m.If(turn_ended):
                    m.next = "SAVE"
                with m.Else():
                    m.next = "POINT"
            with m.State("SAVE"):
                m.d.sync += saved[channel].eq(progress)
                m.next = "CHOOSE"
        return m
