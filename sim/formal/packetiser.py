"""The harness for the packetiser."""

from typing import Any, NamedTuple

from amaranth import Array, Cat, Mux, Signal

from vibzip.hdl.lib.streams import BYTE, fires
from vibzip.hdl.link.packetiser import Packetiser
from vibzip.model.stream import packets
from vibzip.model.stream.packets import CHANNEL_MASK, FIRST, LAST, Kind
from vibzip.sim.formal.buffers import in_buffer, stored
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.segmenter import offer_turns
from vibzip.sim.formal.tokens import Ledger, Slot, single

_LARGEST = packets.payload_size(packets.SIZES[-1])


class _Reader(NamedTuple):
    """Where the output stands in a packet, and whether our channel's segment is open."""

    in_payload: Any
    header: Any
    sent: Any
    continues: Any


class _Meaning(NamedTuple):
    ours: Any
    token: Any
    """The byte, whether it closes its segment, and whether it closes a record."""
    lawful: Any


class _Format(NamedTuple):
    channels: int
    size: Any
    ours: Any

    def read(
        self, proof: Proof, reader: _Reader, valid: Any, item: Any
    ) -> tuple[_Meaning, _Reader]:
        byte, ends, header = BYTE(item).data, BYTE(item).last, reader.header
        first, last, record = ((header & bit).any() for bit in (FIRST, LAST, Kind.RECORD.value))
        ours = valid & reader.in_payload & ((header & CHANNEL_MASK) == self.ours)
        sized = Mux(reader.sent + 1 == self.size, ends, ~ends | last)
        named = ((byte & CHANNEL_MASK) < self.channels) & (byte < Kind.ACKNOWLEDGEMENT.value)
        lawful = Mux(
            reader.in_payload, sized & (~ours | (first != reader.continues)), named & ~ends
        )
        meaning = ours, Cat(byte, ends & last, ends & last & record), ~valid | lawful
        after = (
            ~ends,
            Mux(reader.in_payload, header, byte),
            Mux(reader.in_payload, reader.sent + 1, 0)[:8],
            Mux(ours & ends, ~last, reader.continues),
        )
        kept = (Mux(valid, new, old) for new, old in zip(after, reader, strict=True))
        return _Meaning(*map(proof.named, meaning)), _Reader(*map(proof.named, kept))


def packetiser(proof: Proof, channels: int) -> None:
    """A channel's bytes leave once each and in order, in full packets with the right headers."""
    m = proof.m
    stage = proof.add(Packetiser(channels), kept=[channel << 8 for channel in range(channels)])
    size, watched = proof.setting(range(1, _LARGEST + 1)), stage.buffer.single_port.storage.watched
    form = _Format(channels, size, watched[8:])
    m.d.comb += stage.payload_size.eq(size)
    i, piece = stage.i, stage.i.payload
    promised, turn = offer_turns(proof, i, channels)
    o, reader = proof.take(stage.o), _Reader(Signal(), Signal(8), Signal(8), Signal())
    byte, after = form.read(proof, reader, fires(o), o.payload)
    m.d.sync += [kept.eq(value) for kept, value in zip(reader, after, strict=True)]
    proof.claim("packets are full unless last, and rightly headed", byte.lawful)

    enters, lands = fires(i) & (piece.channel == form.ours), stage.place == watched[:8]
    ledger = Ledger(proof, "byte", 511, enters, byte.ours, is_watched=lambda _: lands)
    closes = piece.last & piece.closes
    token = ledger.noted(Cat(piece.data, closes, closes & piece.record))
    ledger.leaves_right(byte.token == token)
    due = (ledger.inside >= size) | ledger.following & token[8] | reader.in_payload
    proof.soon("no packet is stuck", due, o.valid, 6)
    proof.reach(ledger.goes & reader.continues)

    slots, answers = [], in_buffer(proof, stage.buffer)
    for valid, item in answers:
        earlier = reader
        pending, reader = form.read(proof, earlier, valid, item)
        proof.lemma("the bytes to come are lawful", pending.lawful)
        slots.append(single(pending.ours, pending.token == token))
    # The last of those is yet to be read from the RAM, of which only some words are modelled.
    address = stage.buffer.address
    slots[-1] = single(pending.ours, (pending.token == token) & (address == watched))
    in_order = (address[:8] + 1 == stage.place) & (address[8:] == stage.channel)
    in_order &= stage.state("SEND", "SENT") & (address[:8].any() == earlier.in_payload)
    in_order &= ~earlier.in_payload | ((earlier.header & CHANNEL_MASK) == stage.channel)
    proof.lemma("a packet is read in order", in_order, valid)
    in_turn = stage.state("RESTORE", "POINT", "GATHER")
    in_turn |= stage.state("HEADER", "SEND", "SENT") & ~stage.turn_ended
    known = promised & (turn.channel == stage.channel) & (turn.record == stage.record)
    proof.lemma("the turn is known", known, in_turn)
    idle = stage.state("CHOOSE") & ~Cat(valid for valid, _ in answers).any()
    proof.lemma("nothing stirs unfed", idle, ~proof.fed)
    ledger.lies_in(*slots, _gathered(proof, stage, form, reader, token))
    _sending_lemmas(proof, stage, form, reader)


def _gathered(proof: Proof, stage: Any, form: _Format, reader: _Reader, token: Any) -> Slot:
    """Our channel's bytes in the RAM."""
    place, filled, watched = (
        stage.place,
        stage.progress.filled,
        stage.buffer.single_port.storage.watched,
    )
    saved = stage.progress.shape()(proof.named(Array(stage.saved)[form.ours]))
    active = (stage.channel == form.ours) & ~stage.state("CHOOSE", "RESTORE")
    leaving = active & stage.state("HEADER", "SEND")
    start = proof.named(Mux(leaving & place.any(), place, 1))
    end = Mux(stage.state("GATHER"), place, Mux(stage.state("SENT"), 1, filled + 1))
    end = proof.named(Mux(active, end, saved.filled + 1))
    closes = leaving & stage.closed & (watched[:8] == filled)
    is_right = token == Cat(stored(stage.buffer, watched), closes, closes & stage.record)

    continues = Mux(stage.state("SENT"), ~stage.closed, stage.progress.continues)
    known = reader.continues == Mux(active, continues, saved.continues)
    proof.lemma("the packetiser knows what continues", known, form.ours < form.channels)
    real = form.ours < form.channels
    return Slot(Mux(real, end - start, 0)[:8], lambda n: is_right & (start + n == watched[:8]))


def _sending_lemmas(proof: Proof, stage: Any, form: _Format, reader: _Reader) -> None:
    place, filled, size, state = stage.place, stage.progress.filled, form.size, stage.state
    for saved in stage.saved:
        proof.lemma("no full packet waits", stage.progress.shape()(saved).filled < size)
    proof.lemma("no full packet is in hand", filled < size, state("POINT", "SAVE"))
    proof.lemma("the size is known", stage.all_but_one + 1 == size)
    proof.lemma("the channel is one", stage.channel < form.channels, ~state("CHOOSE"))
    gathers = place.any() & (place <= size) & (stage.fills_packet == (place == size))
    proof.lemma("there is room to gather", gathers, state("GATHER"))
    whole = filled.any() & (filled <= size) & (stage.closed | (filled == size))
    proof.lemma("a packet is whole", whole & (place <= filled), state("HEADER", "SEND"))
    proof.lemma("a header is written to its place", place == 0, state("HEADER"))
    proof.lemma("only a packet is read", stage.read.valid == state("SEND"))

    ends = (stage.ends_packet == (place == filled)) & (stage.all_but_last + 1 == filled)
    header = stage.kind | stage.flags | stage.channel
    begun = (reader.header == header) & (reader.sent + 1 == place)
    headed = stored(stage.buffer, Cat(place, stage.channel)) == header
    proof.lemma("a packet is sent in order", ends & Mux(place.any(), begun, headed), state("SEND"))
    proof.lemma("packets do not interleave", reader.in_payload == (state("SEND") & place.any()))
