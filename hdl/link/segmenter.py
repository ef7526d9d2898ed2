"""Blocks of bytes into segments: which channel they are, where they stand, and their checksum."""

import zlib
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib.logic import count, linear_logic, register, select
from vibzip.hdl.lib.streams import BYTE, PIECE, SkidBuffer, sink, source
from vibzip.model.format1.wire import CRC_BYTES, LENGTH_BYTES
from vibzip.model.stream.segments import POSITION_BYTES

_CRC_START = 0xFFFF_FFFF


def _crc_table(byte: int) -> int:
    """The CRC's register after `byte`, from 0. zlib takes and gives the register inverted."""
    return zlib.crc32(bytes([byte]), _CRC_START) ^ _CRC_START


class Segmenter(wiring.Component):
    """Takes turns from its inputs, and closes segments as `wire.trailer` does.

    Turns on `notes` and `pieces` go into the stream as they are, and one that `closes` gets a
    trailer too. Only a note can be a record. `length` must be offered by the time of a segment's
    closing turn, and is taken once the last channel's is through, which must be the last to close.

    With a `hop` there is also the input `i`, whose blocks go to each channel in turn. A segment
    ends with those that cover `length`, which must be offered before they arrive.

    A pulse on `skips` adds `length`'s payload to the position, which starts at `origin`. It may
    come in the cycle after one that is `idle`.

    One cycle a byte and five a turn. `in_ram` keeps the open segments' CRCs in block RAM, two on
    iCE40, and not in some 50 cells a channel.
    """

    def __init__(
        self, channels: int, hop: int | None = None, *, in_ram: bool = False, origin: int = 0
    ) -> None:
        self._channels, self._hop, self._in_ram, self._origin = channels, hop, in_ram, origin
        super().__init__(
            {
                "last_channel": In(range(channels)),
                **({"i": sink(BYTE)} if hop else {}),
                "notes": sink(PIECE),
                "pieces": sink(PIECE),
                "length": sink(8 * LENGTH_BYTES),
                "skips": In(1),
                "idle": Out(1),
                "o": source(PIECE),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.skid = skid = SkidBuffer(PIECE)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        attrs = {"ram_style": "block", "no_rw_check": 1} if self._in_ram else {}
        m.submodules.saved = saved = memory.Memory(
            shape=8 * CRC_BYTES, depth=self._channels, init=[], attrs=attrs
        )
        save = saved.write_port()
        restore = saved.read_port(domain="sync" if self._in_ram else "comb")

        channel, is_open = Signal(range(self._channels)), Signal(self._channels)
        is_note, is_block, is_record, closes = Signal(), Signal(), Signal(), Signal()
        is_last = register(m, ~is_record & (channel == self.last_channel))
        flushed = Signal()
        has_block, block_channel, block_closes = self._blocks(
            m, flushed & is_block, is_last, closes
        )
        position = self._position(m)
        crc = Signal(8 * CRC_BYTES, reset_less=True)
        m.d.comb += [save.addr.eq(channel), save.data.eq(crc)]
        chosen = Signal.like(channel)
        m.d.comb += restore.addr.eq(chosen if self._in_ram else channel)

        # A byte waits here for a cycle, and enters the CRC as it leaves.
        byte, valid, ends, is_crc = Signal(8, reset_less=True), Signal(), Signal(), Signal()
        advance, out = skid.i.ready, skid.i.payload
        m.d.comb += [skid.i.valid.eq(valid), out.data.eq(Mux(is_crc, ~crc[:8], byte))]
        m.d.comb += [out.last.eq(ends), out.closes.eq(closes), out.record.eq(is_record)]
        m.d.comb += out.channel.eq(channel)
        with m.If(advance):
            m.d.sync += [valid.eq(0), ends.eq(0), is_crc.eq(0)]
            with m.If(valid):
                # With no feedback the register only shifts, which is how it is sent.
                feedback = Mux(is_crc, 0, crc[:8] ^ byte)
                m.d.sync += crc.eq(crc[8:] ^ linear_logic(_crc_table, feedback, len(crc)))

        # A turn's first byte enters the CRC two cycles after RESTORE, so clearing can take the one
        # between. Both have flags of their own, which keeps the state out of the CRC's logic.
        restoring, clearing = Signal(), Signal()
        m.d.sync += clearing.eq(0)
        with m.If(restoring):
            m.d.sync += crc.eq(restore.data)
        with m.If(clearing):
            m.d.sync += crc.eq(_CRC_START)

        fields = Cat(position, Mux(is_record, 0, self.length.payload))
        turn = Signal(POSITION_BYTES + LENGTH_BYTES, init=1)
        field = select(*((on, fields.word_select(n, 8)) for n, on in enumerate(turn)))

        # Flags of their own choose the byte, which keeps the state out of its logic too.
        in_fields, given = Signal(), Mux(is_note, self.notes.payload.data, self.pieces.payload.data)
        if self._hop:
            given = Mux(is_block, self.i.payload.data, given)
        with m.If(advance):
            m.d.sync += byte.eq(Mux(in_fields, field, given))

        def forward(port: Any) -> None:
            m.d.comb += port.ready.eq(advance)
            with m.If(advance):
                m.d.sync += [valid.eq(port.valid), ends.eq(port.payload.last & ~closes)]
                with m.If(port.valid & port.payload.last):
                    m.d.sync += in_fields.eq(closes)
                    with m.If(closes):
                        m.next = "FIELDS"
                    with m.Else():
                        m.next = "FLUSH"

        with m.FSM():
            with m.State("CHOOSE"):
                m.d.comb += self.idle.eq(1)
                note, piece = self.notes.payload, self.pieces.payload
                m.d.sync += [
                    is_note.eq(self.notes.valid),
                    is_block.eq(~self.notes.valid & has_block),
                    is_record.eq(self.notes.valid & note.record),
                ]
                other = Mux(has_block, block_channel, piece.channel)
                m.d.comb += chosen.eq(Mux(self.notes.valid, note.channel, other))
                m.d.sync += channel.eq(chosen)
                m.d.sync += closes.eq(Mux(self.notes.valid, note.closes, piece.closes))
                with m.If(self.notes.valid | self.pieces.valid | has_block):
                    m.d.sync += restoring.eq(1)
                    m.next = "RESTORE"
            with m.State("RESTORE"):
                m.d.sync += [restoring.eq(0), clearing.eq(~is_open.bit_select(channel, 1))]
                m.next = "PIECE"
                with m.If(is_note):
                    m.next = "NOTE"
                if self._hop:
                    with m.If(is_block):
                        m.d.sync += closes.eq(block_closes)
                        m.next = "BLOCK"
            with m.State("NOTE"):
                forward(self.notes)
            with m.State("PIECE"):
                forward(self.pieces)
            if self._hop:
                with m.State("BLOCK"):
                    forward(self.i)
            with m.State("FIELDS"), m.If(advance):
                m.d.sync += [valid.eq(1), turn.eq(turn.rotate_left(1))]
                with m.If(turn[-1]):
                    m.d.sync += in_fields.eq(0)
                    m.next = "CRC"
            with m.State("CRC"), m.If(advance):
                m.d.sync += [valid.eq(1), is_crc.eq(1), turn.eq(turn.rotate_left(1))]
                with m.If(turn[CRC_BYTES - 1]):
                    m.d.sync += [ends.eq(1), turn.eq(1)]
                    m.next = "FLUSH"
            with m.State("FLUSH"), m.If(advance):
                m.d.comb += flushed.eq(1)
                m.d.sync += self.length.ready.eq(is_last & closes)
                m.next = "SAVE"
            with m.State("SAVE"):
                m.d.comb += save.en.eq(1)
                m.d.sync += [is_open.bit_select(channel, 1).eq(~closes), self.length.ready.eq(0)]
                m.next = "CHOOSE"
        return m

    def _blocks(self, m: Module, done: Any, is_last: Any, closes: Any) -> tuple[Any, Any, Any]:
        """Whether a block waits, whose it is, and whether it ends its segment."""
        if not self._hop:
            return 0, 0, 0
        channel = Signal(range(self._channels), name="next_channel")
        # Its top bit sticks, so that even a segment too long for `length` comes to an end.
        covered = Signal(len(self.length.payload) + 1, init=self._hop)
        with m.If(done):
            count(m, channel, self.last_channel)
            with m.If(is_last & (closes | ~covered[-1])):
                m.d.sync += covered.eq(Mux(closes, self._hop, covered + self._hop))
        ending = register(m, self.length.valid & (covered >= self.length.payload), reset=True)
        return self.i.valid, channel, ending

    def _position(self, m: Module) -> Any:
        """The sum of the lengths taken. Its carries ripple a word a cycle, well before next use."""
        bits = len(self.length.payload)
        words = [
            Signal(bits, init=(self._origin >> n * bits) % (1 << bits), name=f"position_{n}")
            for n in range(POSITION_BYTES // LENGTH_BYTES)
        ]
        add, amount = self.length.ready | self.skips, self.length.payload
        for word in words:
            carry = Signal()
            m.d.sync += carry.eq(0)
            with m.If(add):
                m.d.sync += Cat(word, carry).eq(word + amount)
            add, amount = carry, 1
        return Cat(words)
