"""The harnesses for what joins several encoders."""

from amaranth import Cat, Mux

from vibzip.hdl.lib.streams import fires
from vibzip.hdl.link.merger import Merger, PacketQueue
from vibzip.sim.formal.buffers import in_ring, in_skid
from vibzip.sim.formal.memories import is_modelled
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.tokens import Ledger, Slot, single


def packet_queue(proof: Proof, depth: int, offset: int) -> None:
    """Each byte leaves in its turn, and only a header is changed."""
    stage = proof.add(PacketQueue(offset, depth))
    i, write = stage.i, stage.write
    proof.offer(i)
    o, is_header = proof.take(stage.o), ~proof.within(i)
    watched = is_modelled(stage.ring.words, (stage.place + write.en)[: len(stage.place)])
    ledger = Ledger(proof, "byte", depth + 4, fires(i), fires(o), is_watched=lambda _: watched)
    item = ledger.noted(Cat((i.payload.data + Mux(is_header, offset, 0))[:8], i.payload.last))
    ledger.leaves_right(o.payload.as_value() == item)
    proof.reach(ledger.goes, 2)

    used, (word, stored) = proof.named((stage.place - stage.read)[:-1]), stage.ring.words[0]
    at_output, whole = in_ring(proof, stage.drain_ring, lambda found: found == item)
    ledger.lies_in(
        *(single(valid, Cat(payload) == item) for valid, payload in in_skid(stage.skid)),
        at_output,
        Slot(used, lambda place: ((stage.read + place)[:-1] == word) & (stored == item)),
        single(write.en, (stage.byte.as_value() == item) & (stage.place == word)),
    )
    proof.lemma("a header is known", stage.at_header == is_header)
    proof.lemma("whole packets are in the ring", whole.tokens <= used)
    proof.lemma("the ring's use is known a cycle late", used <= stage.used + 1)
    proof.lemma("the ring is never overrun", used + write.en < depth - 4)
    proof.lemma("the ring has the room that it shows", stage.used + write.en < depth - 6, i.ready)


def merger(proof: Proof, inputs: int, depth: int) -> None:
    """An item leaves a queue just when the merger takes it, and a packet is never interrupted."""
    stage = proof.add(Merger(inputs, 1, depth))
    for port in stage.i:
        proof.offer(port)
    o, taken = proof.take(stage.o), [queue.o for queue in stage._queues]
    moves = Cat(fires(port) for port in taken)
    proof.claim("one item moves at a time", (moves & moves - 1) == 0)
    proof.claim("an item is passed on as it is taken", moves.any() == fires(stage.skid.i))
    for port in taken:
        proof.claim("packets do not interleave", fires(port), proof.within(port) & moves.any())
        proof.claim(
            "an item is passed on unchanged", stage.skid.i.payload == port.payload, fires(port)
        )
    proof.reach(fires(o) & o.payload.last, 2)
