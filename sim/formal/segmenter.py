"""The harness for the segmenter."""

from typing import Any

from amaranth import Array, Cat, Mux, Signal

from vibzip.hdl.lib.logic import count
from vibzip.hdl.lib.streams import PIECE, fires
from vibzip.hdl.link.segmenter import Segmenter
from vibzip.model.format1.wire import CRC_BYTES, TRAILER_BYTES
from vibzip.sim.formal.buffers import in_skid
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.tokens import Ledger, Slot, single


def _address(piece: Any) -> Any:
    return Cat(piece.channel, piece.closes, piece.record)


def offer_turns(
    proof: Proof, port: Any, channels: int, allowed: Any = lambda piece: 1
) -> tuple[Any, Any]:
    """Pieces of the channels that there are, of which a turn's all have the same address.

    Returns whether a turn is under way or on offer, and its piece, of which the address counts.
    """
    within = proof.within(port)
    kept = PIECE(proof.latest(port, port.payload))

    def is_lawful(piece: Any) -> Any:
        stays = ~within | (_address(piece) == _address(kept))
        return (piece.channel < channels) & stays & allowed(piece)

    proof.offer(port, is_lawful)
    proof.lemma("a piece on offer is lawful", is_lawful(port.payload), port.valid)
    proof.lemma("a turn under way is lawful", is_lawful(kept) & proof.fed, within)
    return within | port.valid, PIECE(Mux(within, kept, port.payload))


def segmenter(proof: Proof, channels: int, hop: int | None = None, in_ram: bool = False) -> None:
    """Each byte leaves once, in the order taken and with its channel. A trailer follows a close.

    With a `hop` it is given blocks and notes, and without one, pieces and notes.
    """
    m, stage = proof.m, proof.add(Segmenter(channels, hop, in_ram=in_ram))
    last_channel = proof.setting(range(channels))
    m.d.comb += stage.last_channel.eq(last_channel)
    notes, other = stage.notes, stage.i if hop else stage.pieces
    turn = offer_turns(proof, notes, channels, lambda note: note.record | ~note.closes)
    _turn_lemmas(proof, stage, notes, "NOTE", stage.is_note, *turn)
    if hop:
        piece = _offer_blocks(proof, stage, hop, last_channel)
    else:
        turn = offer_turns(proof, other, channels, lambda piece: ~piece.record)
        _turn_lemmas(proof, stage, other, "PIECE", ~stage.is_note, *turn)
        proof.offer(stage.length)
        m.d.comb += stage.skips.eq(proof.free())
        piece = other.payload
    o = proof.take(stage.o)

    taken = Signal.like(notes.payload)
    m.d.comb += taken.eq(Mux(fires(notes), notes.payload, piece))
    moves, closes = fires(notes) | fires(other), taken.last & taken.closes
    for port, rival in ((notes, other), (other, notes)):
        proof.claim("turns do not interleave", ~fires(rival), fires(port) | proof.within(port))

    enters = Mux(moves, Mux(closes, 1 + TRAILER_BYTES, 1), 0)
    ledger, out = Ledger(proof, "byte", TRAILER_BYTES + 3, enters, fires(o)), o.payload
    given, in_trailer = ledger.noted(taken), ledger.noted(ledger.place_in != 0)
    ends = ledger.noted(Mux(closes, ledger.place_in == TRAILER_BYTES, taken.last))

    def is_right(piece: Any) -> Any:
        piece, given_piece = PIECE(piece), PIECE(given)
        same = (piece.last == ends) & (_address(piece) == _address(given_piece))
        return same & (in_trailer | (piece.data == given_piece.data))

    ledger.leaves_right(is_right(out))
    ledger.drains(o, 1)
    proof.reach(fires(o) & out.last & out.closes & ~out.record & out.channel.any(), 2)

    sent = proof.named(sum(Mux(on, place, 0) for place, on in enumerate(stage.turn)))
    to_come = Mux(stage.state("FIELDS"), TRAILER_BYTES - sent, CRC_BYTES - sent)[:4]
    to_come = proof.named(Mux(stage.state("FIELDS", "CRC"), to_come, 0))
    ours = in_trailer & (_address(stage.out) == _address(PIECE(given)))
    ledger.lies_in(
        *(single(valid, is_right(piece)) for valid, piece in in_skid(stage.skid)),
        single(stage.valid, is_right(stage.out) & (in_trailer | ~stage.is_crc)),
        Slot(to_come, lambda place: ours & (ends == (place == to_come - 1))),
    )
    proof.lemma("one field is in hand", stage.turn == 1 << sent[:3])
    proof.lemma(
        "a trailer ends",
        Mux(stage.state("CRC"), sent < CRC_BYTES, sent == 0),
        ~stage.state("FIELDS"),
    )
    proof.lemma("only a trailer has fields", stage.in_fields == stage.state("FIELDS"))
    proof.lemma("only a close has a trailer", stage.closes, stage.state("FIELDS", "CRC"))
    proof.lemma("a turn is flushed", ~stage.valid, stage.state("CHOOSE", "RESTORE", "SAVE"))
    proof.lemma("nothing stirs unfed", stage.state("CHOOSE"), ~proof.fed)
    proof.lemma("a turn has one source", ~(stage.is_block & (stage.is_note | (not hop))))


def _turn_lemmas(
    proof: Proof, stage: Any, port: Any, state: str, chosen: Any, promised: Any, piece: Any
) -> None:
    serving = stage.state(state) | stage.state("RESTORE") & chosen
    closes = Mux(stage.state("RESTORE") & stage.is_block, stage.block_closes, stage.closes)
    known = _address(piece) == Cat(stage.out.channel, closes, stage.is_record)
    proof.lemma("the turn is known", promised & chosen & known, serving)
    proof.lemma("a turn under way is served", stage.state(state), proof.within(port))


def _offer_blocks(proof: Proof, stage: Any, hop: int, last_channel: Any) -> Any:
    """Segments of one to four blocks a channel, with their lengths in time. Gives the pieces."""
    m, i, length = proof.m, stage.i, stage.length
    piece = Signal.like(stage.notes.payload)
    channel, done, final, announced = Signal.like(last_channel), Signal(2), Signal(2), Signal()
    closes, covered = done == final, Array(range(0, 5 * hop, hop))

    def fits(samples: Any) -> Any:
        return (samples > covered[final]) & (samples <= covered[final + 1])

    begins = proof.offer(length, lambda samples: ~announced & fits(samples))
    proof.offer(i, lambda _: announced | ~closes)
    with m.If(begins):
        m.d.sync += announced.eq(1)
    with m.If(fires(i) & i.payload.last):
        count(m, channel, last_channel)
        with m.If(channel == last_channel):
            count(m, done, final)
            with m.If(closes):
                m.d.sync += [announced.eq(0), final.eq(proof.free(2))]
    m.d.comb += [piece.data.eq(i.payload.data), piece.last.eq(i.payload.last)]
    m.d.comb += [piece.channel.eq(channel), piece.closes.eq(closes)]
    lawful = (announced | ~closes) & (done <= final) & (channel <= last_channel)
    proof.lemma("a block on offer is lawful", lawful, i.valid | proof.within(i))
    proof.lemma("the blocks are in range", (done <= final) & (channel <= last_channel))
    _turn_lemmas(proof, stage, i, "BLOCK", stage.is_block, i.valid | proof.within(i), piece)

    # The segmenter counts a block only once it has left, and takes the length after that.
    own, leaving = stage._blocks, stage.is_block & stage.state("FIELDS", "CRC", "FLUSH")
    wraps = leaving & stage.is_last
    spent = stage.is_last & stage.closes & stage.state("FIELDS", "CRC", "FLUSH", "SAVE")
    in_step = Mux(leaving, Mux(stage.is_last, 0, own.channel + 1), own.channel) == channel
    in_step &= Mux(spent & leaving, done == 0, own.covered == covered[done + ~wraps])
    proof.lemma("the blocks are counted", in_step & (~leaving | (own.channel == stage.channel)))
    is_last = stage.is_last == (~stage.is_record & (stage.channel == last_channel))
    proof.lemma("the last channel is known", is_last, ~stage.state("CHOOSE", "RESTORE"))
    proof.lemma(
        "a note closes only a record",
        stage.is_record | ~stage.closes | stage.is_block,
        ~stage.state("CHOOSE"),
    )
    proof.lemma(
        "no piece is served",
        ~stage.state("PIECE") & ~(stage.state("RESTORE") & ~stage.is_note & ~stage.is_block),
    )
    proof.lemma("a length is taken once", length.ready == (spent & stage.state("SAVE")))
    waits = length.valid & ~begins
    in_time = Mux(spent, waits & ~announced, waits == announced)
    proof.lemma("a length waits for its segment", in_time & (~announced | fits(length.payload)))
    return piece
