"""The buffers that the stages are made with: their harnesses, and where they keep their items."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Mux, Signal, Value

from vibzip.hdl.lib.memory import BufferRam, RunOff
from vibzip.hdl.lib.streams import WORD, SkidBuffer, fires
from vibzip.sim.formal.memories import is_modelled, read
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.tokens import Ledger, Slot, single

Item = tuple[Any, Any]
"""Whether there is one, and its payload."""


def in_skid(skid: Any) -> list[Item]:
    return [(skid.o.valid, skid.o.payload), (skid.spare_valid, skid.spare)]


def in_ring(proof: Proof, drain: Any, is_right: Callable[[Any], Any]) -> list[Slot]:
    """The words that a `drain_ring` has still to give."""
    queued, pointer = (
        proof.named((drain.limit - drain.pointer)[: len(drain.pointer)]),
        drain.pointer,
    )
    proof.lemma("the ring looks one ahead", drain.following[: len(pointer)] == (pointer + 1)[:-1])
    proof.lemma("the ring reads only what is there", queued.any(), drain.more)
    return [
        single(drain.o.valid, is_right(Value.cast(drain.o.payload))),
        Slot(queued, lambda place: is_stored(drain, pointer + place, is_right)),
    ]


def is_stored(drain: Any, address: Any, is_right: Callable[[Any], Any]) -> Any:
    address, words = address[: len(drain.port.addr)], drain.ring.words
    return is_modelled(words, address) & is_right(read(words, address))


def in_run_off(
    proof: Proof, fifo: Any, coming: Any, is_right: Callable[[Any], Any] = lambda word: 1
) -> list[Slot]:
    """Also the lemmas that it is never overrun, if `coming` items are reserved and not pushed."""
    slots = in_ring(proof, fifo.drain_ring, is_right)
    proof.lemma("the FIFO's places are reserved", fifo.owed == slots[-1].tokens + coming)
    proof.lemma("the FIFO is not overbooked", fifo.owed <= fifo._depth)
    proof.lemma(
        "the FIFO has the room that it shows", fifo.owed <= fifo._depth - fifo._burst, fifo.room
    )
    return slots


def in_buffer(proof: Proof, buffer: Any) -> list[Item]:
    """The answers that a `BufferRam` has still to give."""
    fifo, storage = buffer.run_off, buffer.single_port.storage.words
    asked, tag = (buffer.before(each, 2) for each in (fifo.i.valid, fifo.i.payload.tag))
    queued = in_run_off(proof, fifo, asked + fifo.i.valid)[-1].tokens
    proof.lemma("the buffer does one thing at a time", ~buffer.writing, asked)
    waiting = [
        (queued > place, read(fifo.ring.words, (fifo.read + place)[: len(fifo.read) - 1]))
        for place in range(fifo._depth)
    ]
    items = [(fifo.o.valid, fifo.o.payload), *waiting, (fifo.i.valid, fifo.i.payload)]
    items.append((asked, Cat(read(storage, buffer.address), tag)))
    return [(proof.named(valid), proof.named(payload)) for valid, payload in items]


def stored(buffer: Any, address: Any) -> Any:
    """A `BufferRam`'s word, once the write that is under way has landed."""
    landing = buffer.writing & (buffer.address == address)
    return Mux(landing, buffer.word, read(buffer.single_port.storage.words, address))


def skid_buffer(proof: Proof) -> None:
    stage = proof.add(SkidBuffer(WORD))
    proof.offer(stage.i)
    o = proof.take(stage.o)
    ledger = Ledger(proof, "item", 2, fires(stage.i), fires(o))
    ledger.leaves_right(o.payload == ledger.noted(stage.i.payload))
    ledger.drains(o, 0)
    proof.reach(ledger.goes, 3)


def run_off(proof: Proof, depth: int, burst: int) -> None:
    """The pipeline reserves only while there is room, and pushes only what it has reserved."""
    m, stage = proof.m, proof.add(RunOff(WORD.width, depth, burst))
    coming, o = Signal(range(depth + 1)), proof.take(stage.o)
    m.d.comb += stage.reserve.eq(stage.room & proof.free())
    m.d.sync += coming.eq(coming + Mux(stage.reserve, burst, 0) - stage.i.valid)
    proof.offer(stage.i, lambda _: coming.any())
    watched = is_modelled(stage.ring.words, stage.write.addr)
    ledger = Ledger(proof, "item", depth + 1, stage.i.valid, fires(o), is_watched=lambda _: watched)
    word = ledger.noted(stage.i.payload)
    ledger.leaves_right(o.payload == word)
    ledger.drains(o, 2)
    proof.reach(ledger.goes, 2)
    ledger.lies_in(*in_run_off(proof, stage, coming, lambda found: found == word))


def buffer_ram(proof: Proof, depth: int) -> None:
    """Each read is answered in its turn, with its tag and the word that was last written there."""
    m, stage = proof.m, proof.add(BufferRam(WORD.width, depth, tag_bits=1))
    write, ask, address = stage.write, stage.read, stage.single_port.storage.watched
    proof.offer(write)
    proof.offer(ask)
    o = proof.take(stage.o)
    word, known = Signal(WORD.width), Signal()
    with m.If(fires(write) & (write.payload.address == address)):
        m.d.sync += [word.eq(write.payload.word), known.eq(1)]
    ledger = Ledger(proof, "read", 5, fires(ask), fires(o))
    checked = ledger.noted(known & (ask.payload.address == address))
    expected, tag = ledger.noted(word), ledger.noted(ask.payload.tag)

    def is_right(answer: Any) -> Any:
        return (answer[-1] == tag) & (~checked | (answer[:-1] == expected))

    ledger.leaves_right(is_right(o.payload.as_value()))
    ledger.drains(o, 3)
    proof.soon("no write starves", write.valid, write.ready, 2)
    proof.reach(ledger.goes & checked, 2)

    *answers, (asked, answer) = in_buffer(proof, stage)
    last = single(asked, is_right(answer) & (~checked | (stage.address == address)))
    ledger.lies_in(*(single(valid, is_right(each)) for valid, each in answers), last)
    proof.lemma("the word is kept", stored(stage, address) == word, known)
