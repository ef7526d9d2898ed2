"""The harness for the sealer.

On the wire each byte of a body keeps its place, after one code. A zero becomes a code too, which is
the distance to the next zero. So a body's last byte brings four more: two of CRC, the delimiter,
and the next packet's first code.
"""

from functools import partial
from typing import Any, NamedTuple

from amaranth import Cat, Const, Mux, Signal

from vibzip.hdl.lib.streams import BYTE, fires
from vibzip.hdl.link.sealer import Sealer
from vibzip.hdl.sizing.memories import SEALER_RING
from vibzip.model.stream import packets
from vibzip.sim.formal.buffers import Item, in_ring, in_skid
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.tokens import Ledger, Slot

_LONGEST = packets.SIZES[-1] - packets.SEALING_BYTES
_DATA, _CRC, _DELIMITER, _CODE = range(4)


class _Search(NamedTuple):
    """For the zero that follows a code."""

    distance: Any
    found: Any
    ended: Any
    """The body has no more zeros. One may be in the CRC, and its end counts as one."""

    def over(self, proof: Proof, *items: Item) -> "_Search":
        search = self
        for valid, item in items:
            looks, zero = valid & ~search.found & ~search.ended, BYTE(item).data == 0
            distance = (search.distance + (looks & ~zero))[:8]
            ended = search.ended | looks & ~zero & BYTE(item).last
            search = _Search(*map(proof.named, (distance, search.found | looks & zero, ended)))
        return search


def _tokens(valid: Any, item: Any) -> Any:
    return Mux(valid, Mux(BYTE(item).last, 1 + packets.SEALING_BYTES, 1), 0)


def _role(place: Any, item: Any) -> Any:
    """Of the tokens that an item brings."""
    own = Mux(BYTE(item).data == 0, _CODE, _DATA)
    return Mux(place == 0, own, Mux(place < 3, _CRC, Mux(place == 3, _DELIMITER, _CODE)))


def _search_from(place: Any, item: Any) -> _Search:
    return _Search(Const(1, 8), Const(0), (place == 0) & BYTE(item).last)


def sealer(proof: Proof) -> None:
    """Bodies of up to 252 bytes leave in COBS. Of the CRC's bytes only the places are checked."""
    m, stage = proof.m, proof.add(Sealer())
    i, length, position = stage.i, Signal(8), Signal(range(SEALER_RING), init=1)
    enters = _tokens(fires(i), i.payload)
    m.d.sync += position.eq(position + enters)
    with m.If(fires(i)):
        m.d.sync += length.eq(Mux(i.payload.last, 0, length + 1))
    proof.offer(i, lambda item: item.last | (length < _LONGEST - 1))
    proof.lemma("a body on offer is short", i.payload.last | (length < _LONGEST - 1), i.valid)
    o = proof.take(stage.o)

    def is_watched(place: Any) -> Any:
        return (position + place)[: len(position)] == stage.ring.watched

    most = 2 * SEALER_RING - 1
    ledger = Ledger(proof, "byte", most, enters, fires(o), is_watched=is_watched, at_first=1)
    role, byte = ledger.noted(_role(ledger.place_in, i.payload)), ledger.noted(i.payload.data)
    search = _Search(Signal(8), Signal(), Signal())
    fresh, further = (
        _search_from(ledger.place_in, i.payload),
        search.over(proof, (fires(i), i.payload)),
    )
    m.d.sync += Cat(search).eq(Mux(ledger.comes, Cat(fresh), Cat(further)))

    def is_right(word: Any) -> Any:
        reaches = Mux(search.found, word == search.distance, search.ended)
        reaches &= (search.distance <= word) & (word <= search.distance + 2)
        sound = Mux(role == _CODE, reaches, (role != _DATA) | (word == byte))
        return sound & ((word == 0) == (role == _DELIMITER))

    ledger.leaves_right(is_right(o.payload))
    proof.soon("no packet is stuck", ledger.following & (role == _DELIMITER), o.valid, 13)
    proof.reach(ledger.goes & (role == _CODE) & search.found)

    tail, distance, waiting = stage.tail, stage.distance, in_skid(stage.skid)
    in_body = stage.valid & ~tail[1:].any() & ~stage.is_delimiter
    items = [(in_body, Cat(stage.byte, tail[0])), *waiting]

    def is_due(place: Any, item: Any, later: list[Item]) -> Any:
        """The token is the one that `item` brings at `place`."""
        searched = Cat(search) == Cat(_search_from(place, item).over(proof, *later))
        sound = Mux(role == _CODE, searched, (role != _DATA) | (byte == BYTE(item).data))
        return sound & (role == _role(place, item))

    # Once its body is through, a packet has its last few places still to fill.
    left = proof.named(Mux(tail[1], 4, Mux(tail[2], 3, Mux(tail[3], 2, stage.is_delimiter))))
    in_crc = _Search((distance - Cat(tail[2], tail[3]))[:8], Const(0), Const(1))
    unclosed = Mux(
        tail[1:].any(), Cat(in_crc), Cat(_Search(distance, Const(0), Const(0)).over(proof, *items))
    )
    is_open = Mux(
        role == _CODE,
        (Cat(search) == unclosed) & (distance > Cat(tail[2], tail[3])),
        (role == _CRC) & tail[2:].any(),
    )
    is_open = Mux(stage.is_delimiter, role == _DELIMITER, is_open)
    (watched, word), used = stage.ring.words[0], proof.named((stage.place - stage.read)[:-1])
    unfinished = (watched - stage.open_place)[: len(watched)] < distance
    is_written = is_right(word) & ~(unfinished & (role == _DELIMITER))
    ledger.lies_in(
        in_ring(proof, stage.drain_ring, is_right)[0],
        Slot(used, lambda _: Mux(watched == stage.open_place, is_open, is_written)),
        Slot(left, lambda n: is_due(n + 5 - left, Const(0, BYTE.size), waiting)),
        *(
            Slot(_tokens(*item), partial(is_due, item=item[1], later=items[k + 1 :]))
            for k, item in enumerate(items)
        ),
    )
    coming = left + sum(_tokens(*item) for item in items)
    proof.lemma("the position is known", position == (stage.place + coming)[: len(position)])
    address = (position - 1 - ledger.behind)[: len(position)]
    proof.lemma("the followed byte is watched", address == stage.ring.watched, ledger.following)
    _length_lemmas(proof, stage, items, length)
    _room_lemmas(proof, stage, used, left + _tokens(*items[0]))


def _length_lemmas(proof: Proof, stage: Any, items: list[Item], length: Any) -> None:
    """A distance fits its byte."""
    tail, distance = stage.tail, stage.distance
    proof.lemma(
        "there is an open place",
        distance.any() & ((stage.open_place + distance)[:-1] == stage.place),
    )
    steps = Cat(tail, stage.is_delimiter)
    in_step = ((steps & steps - 1) == 0) & (stage.in_tail == tail.any())
    proof.lemma("a tail goes step by step", in_step & (stage.valid | ~steps.any()))
    proof.lemma("a tail is short", distance <= _LONGEST + 1 + Cat(tail[2], tail[3]))
    proof.lemma("a delimiter stands alone", distance == 1, stage.is_delimiter)
    so_far = Mux(tail[1:].any(), 0, distance - 1)
    for valid, item in items:
        proof.lemma("a body is short", so_far < _LONGEST, valid)
        so_far = proof.named(Mux(valid, Mux(BYTE(item).last, 0, so_far + 1), so_far))
    proof.lemma("the body's length is known", (so_far <= length) & (length < _LONGEST))
    proof.lemma("a zero is known", stage.is_zero == (stage.byte == 0), stage.valid)
    proof.lemma("a tail ends in zeros", stage.byte == 0, tail[3] | stage.is_delimiter)
    proof.lemma("a CRC is shifted out", stage.crc[:8].all(), tail[1:].any())
    proof.lemma("a CRC is gone", stage.crc.all(), tail[2:].any())


def _room_lemmas(proof: Proof, stage: Any, used: Any, coming: Any) -> None:
    proof.lemma("the open place has not left", stage.distance <= used)
    proof.lemma("the ring is never overrun", used + coming < SEALER_RING)
    proof.lemma("the ring's use is known a cycle late", used <= stage.used + 1)
    proof.lemma("the ring has the room that it shows", stage.used <= SEALER_RING - 16, stage.room)
