"""Makes a packet's body fit for the wire."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from vibzip.hdl.lib.logic import crc_step, register
from vibzip.hdl.lib.memory import drain_ring, ram
from vibzip.hdl.lib.streams import BYTE, SkidBuffer, fires, sink, source
from vibzip.hdl.sizing.memories import SEALER_RING
from vibzip.model.stream.packets import CRC_START, crc16

_RING_BITS = exact_log2(SEALER_RING)


class Sealer(wiring.Component):
    """Bodies of up to 252 bytes to `packets.seal`'s bytes: CRC, COBS and delimiter.

    COBS replaces each zero by the distance to the next, which is not known yet. So bytes go into a
    ring, a zero's place is filled in when the next zero comes, and only what is before the open
    place may leave. One cycle a byte and four a packet. One block RAM.
    """

    def __init__(self) -> None:
        super().__init__({"i": sink(BYTE), "o": source(8)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.skid = skid = SkidBuffer(BYTE)
        wiring.connect(m, wiring.flipped(self.i), skid.i)
        body = skid.o

        # After the body come its CRC, a zero that closes the last distance, and the delimiter.
        tail, in_tail = Signal(4), Signal()
        crc, room = Signal(16, init=CRC_START), Signal()
        byte, valid, is_zero, is_delimiter = Signal(8), Signal(), Signal(), Signal()
        m.d.comb += body.ready.eq(room & ~in_tail)
        m.d.sync += [valid.eq(fires(body) | in_tail), is_delimiter.eq(tail[3])]
        m.d.sync += [tail.eq(tail << 1), in_tail.eq(tail[:3].any())]
        m.d.sync += byte.eq(Mux(in_tail, ~crc[8:], body.payload.data))
        m.d.sync += is_zero.eq(Mux(in_tail, crc[8:].all(), body.payload.data == 0))
        with m.If(in_tail):
            m.d.sync += crc.eq(Mux(tail[3], CRC_START, Cat(Const(0xFF, 8), crc[:8])))
        with m.Elif(room & body.valid):
            m.d.sync += crc.eq(crc_step(crc16, crc, body.payload.data))
            m.d.sync += [tail.eq(body.payload.last), in_tail.eq(body.payload.last)]

        m.submodules.ring = ring = ram(8, 1 << _RING_BITS)
        write = ring.write_port()
        place, open_place = Signal(_RING_BITS, init=1), Signal(_RING_BITS)
        distance = Signal(8, init=1)
        m.d.comb += [
            write.en.eq(valid),
            write.addr.eq(Mux(is_zero, open_place, place)),
            write.data.eq(Mux(is_zero & ~is_delimiter, distance, byte)),
        ]
        with m.If(valid):
            m.d.sync += [place.eq(place + 1), distance.eq(distance + 1)]
            with m.If(is_zero):
                m.d.sync += [open_place.eq(place), distance.eq(1)]

        read = drain_ring(m, ring, open_place, self.o)
        # The last 16 places are kept for the tail and for the cycles that this test lags.
        used = register(m, (place - read)[:_RING_BITS], reset=True)
        m.d.sync += room.eq(~used[4:].all())
        return m
