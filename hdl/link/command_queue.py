"""Bytes from the host to whole, sound commands."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring

from vibzip.hdl.lib.logic import crc_step, register
from vibzip.hdl.lib.memory import BufferRam, drain_ring, ram
from vibzip.hdl.lib.streams import BYTE, fires, sink, source
from vibzip.model.stream.packets import CRC_RESIDUE, CRC_START, crc16

_HELD = 3
"""A byte is known to be a body's last only when the CRC's two and the delimiter have followed."""


class CommandQueue(wiring.Component):
    """Undoes `packets.seal`, and queues the bodies that pass their CRC.

    A UART cannot wait, so `i` never waits on `o`: a command that finds no room is dropped whole,
    like a damaged one. That cannot happen while the host keeps to a window of 2^`window_bits`
    bytes. Three cycles a byte. One bulk buffer, or `in_block_ram` a ring of just one window,
    which has no room for the copies of commands that the host sends again.
    """

    def __init__(self, window_bits: int, *, in_block_ram: bool = False) -> None:
        self._address_bits, self._in_block_ram = window_bits + (not in_block_ram), in_block_ram
        super().__init__({"i": sink(8), "o": source(BYTE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        place, committed = (Signal(self._address_bits) for _ in range(2))
        write, taken = (self._ring if self._in_block_ram else self._buffer)(m, place, committed)
        used = register(m, (place - taken)[: len(place)], reset=True)
        full = register(m, used[2:].all(), reset=True)

        byte, is_delimiter, is_first = Signal(8), Signal(), Signal()
        until_code, at_code, begun = Signal(8), Signal(init=1), Signal()
        crc, crc_is_sound = Signal(16, init=CRC_START), Signal()
        held, held_count, overflowed = Signal(8 * _HELD), Signal(_HELD), Signal()
        m.d.sync += [at_code.eq(until_code == 0), crc_is_sound.eq(crc == CRC_RESIDUE)]

        with m.FSM():
            with m.State("RECEIVE"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [is_delimiter.eq(self.i.payload == 0), is_first.eq(~begun)]
                m.d.sync += byte.eq(Mux(at_code, 0, self.i.payload))
                with m.If(self.i.valid):
                    m.d.sync += until_code.eq(Mux(at_code, self.i.payload, until_code))
                    m.next = "CHECK"
            with m.State("CHECK"):
                sound = ~is_delimiter | crc_is_sound & at_code
                m.d.sync += [
                    write.valid.eq(held_count[-1] & sound & ~overflowed & ~full),
                    write.payload.word.eq(Cat(held[-8:], is_delimiter)),
                    overflowed.eq(overflowed | held_count[-1] & full),
                    begun.eq(~is_delimiter),
                    until_code.eq(until_code - 1),
                ]
                with m.If(is_delimiter):
                    m.d.sync += [crc.eq(CRC_START), held_count.eq(0), until_code.eq(0)]
                    m.d.sync += [overflowed.eq(0), at_code.eq(1)]
                with m.Elif(~is_first):  # a frame's first code stands for no zero
                    m.d.sync += crc.eq(crc_step(crc16, crc, byte))
                    m.d.sync += [held.eq(Cat(byte, held)), held_count.eq(Cat(1, held_count))]
                m.next = "STORE"
            with m.State("STORE"):
                with m.If(fires(write)):
                    m.d.sync += [write.valid.eq(0), place.eq(place + 1)]
                    with m.If(is_delimiter):
                        m.d.sync += committed.eq(place + 1)
                with m.Elif(~write.valid & is_delimiter):
                    m.d.sync += place.eq(committed)
                with m.If(write.ready | ~write.valid):
                    m.next = "RECEIVE"
        return m

    def _buffer(self, m: Module, place: Signal, committed: Signal) -> tuple[Any, Signal]:
        """Stream all before `committed` to `o`. Gives what writes `place`, and the read pointer."""
        m.submodules.buffer = buffer = BufferRam(BYTE, 1 << self._address_bits)
        write, read, taken = buffer.write, buffer.read, Signal(self._address_bits)
        m.d.comb += [
            self.o.valid.eq(buffer.o.valid),
            self.o.payload.eq(buffer.o.payload.word),
            buffer.o.ready.eq(self.o.ready),
            write.payload.address.eq(place),
            read.payload.address.eq(taken),
        ]
        # Reading on alternate cycles at most gives the comparison a cycle of its own.
        m.d.sync += read.valid.eq((taken != committed) & ~fires(read))
        with m.If(fires(read)):
            m.d.sync += taken.eq(taken + 1)
        return write, taken

    def _ring(self, m: Module, place: Signal, committed: Signal) -> tuple[Any, Signal]:
        m.submodules.ring = ring = ram(BYTE.size, 1 << self._address_bits)
        port = ring.write_port()
        write = stream.Signature(data.StructLayout({"word": BYTE}), always_ready=True).create()
        m.d.comb += [port.en.eq(write.valid), port.addr.eq(place), port.data.eq(write.payload)]
        return write, drain_ring(m, ring, committed, self.o)
