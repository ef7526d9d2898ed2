"""The harness for the RLE packer, which reads its bytes as the format's description says."""

from functools import partial
from typing import Any, NamedTuple

from amaranth import Cat, Const, Mux, Signal, signed

from vibzip.hdl.codecs.rle_packer import RlePacker
from vibzip.hdl.lib.logic import count
from vibzip.hdl.lib.streams import BYTE, WORD, fires
from vibzip.model.codecs import rle
from vibzip.sim.formal.buffers import in_skid
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.tokens import Ledger, Slot, single


class _Reader(NamedTuple):
    """What the bytes so far leave to be remembered."""

    high: Any
    prefixed: Any
    marked: Any
    begun: Any


class _Meaning(NamedTuple):
    """A byte stands for `levels` levels, which are zeros but for the one after `zeros`."""

    levels: Any
    zeros: Any
    level: Any
    last: Any
    marked: Any
    lawful: Any

    def is_right(self, place: Any, level: Any, ends: Any) -> Any:
        own = place == self.zeros
        return (level == Mux(own, self.level, 0)) & (ends == own & self.last)


def _read(proof: Proof, reader: _Reader, valid: Any, item: Any) -> tuple[_Meaning, _Reader]:
    byte, last = BYTE(item).data, BYTE(item).last
    is_level, is_prefix, is_mark = byte < rle.RUN, byte >= rle.PREFIX, byte == rle.SATURATED
    field, low = byte[: rle.PREFIX_BITS], byte[: rle.LEVEL_BITS]

    def extended(bits: Any, width: int) -> Any:
        whole = Mux(reader.prefixed, Cat(bits, reader.high).as_signed(), bits.as_signed())
        return whole[:width].as_signed()

    zeros = Mux(is_level, byte[rle.LEVEL_BITS :], Mux(is_prefix, 0, field + (field << 1)))
    lawful = (is_level | ~last & (is_prefix | ~reader.prefixed)) & ~(is_mark & reader.begun)
    levels, level = Mux(valid, zeros + is_level, 0), extended(low, WORD.width)
    meaning = levels, zeros, level, valid & last, reader.marked, ~valid | lawful
    after = extended(field, len(reader.high)), is_prefix, (reader.marked | is_mark) & ~last, ~last
    kept = (Mux(valid, new, old) for new, old in zip(after, reader, strict=True))
    return _Meaning(*map(proof.named, meaning)), _Reader(*map(proof.named, kept))


def rle_packer(proof: Proof, size: int) -> None:
    """The bytes stand for exactly the levels and the flags that went in, in order."""
    m, stage = proof.m, proof.add(RlePacker(size))
    proof.offer(stage.i)
    proof.offer(stage.self.saturated)
    o, index = proof.take(stage.o), Signal(range(size))
    with m.If(fires(stage.i)):
        count(m, index, size - 1)
    reader = _Reader(Signal(signed(WORD.width - rle.LEVEL_BITS)), Signal(), Signal(), Signal())
    byte, after = _read(proof, reader, fires(o), o.payload)
    m.d.sync += [kept.eq(value) for kept, value in zip(reader, after, strict=True)]
    proof.claim("each byte may stand where it does", byte.lawful)

    levels = Ledger(proof, "level", 511, fires(stage.i), byte.levels)
    level, ends = levels.noted(stage.i.payload), levels.noted(index == size - 1)
    levels.leaves_right(byte.is_right(levels.place_out, level, ends))
    flags = Ledger(proof, "flag", 7, fires(stage.self.saturated), byte.last)
    mark = flags.noted(stage.self.saturated.payload)
    flags.leaves_right(byte.marked == mark)
    # Zeros may wait for their block's end, and a block for its flag.
    proof.soon("no block is stuck", levels.following & ends & flags.inside.any(), o.valid, 5)
    proof.reach(levels.goes & reader.prefixed & reader.marked)

    pending, reader = _pending(proof, stage, reader)
    waiting = in_skid(stage.inlet)
    places = [stage.index]
    for valid, _ in waiting:
        places.append(
            proof.named(Mux(valid, Mux(places[-1] == size - 1, 0, places[-1] + 1), places[-1]))
        )
    run, in_hand = stage.triples + (stage.triples << 1) + stage.zeros, stage.before(stage.level)
    levels.lies_in(
        *(Slot(b.levels, partial(b.is_right, level=level, ends=ends)) for b in pending),
        Slot(run, lambda _: (level == 0) & ~ends),
        single(stage.valid, (level == in_hand) & (ends == stage.last)),
        *(
            single(valid, (level == word) & (ends == (place == size - 1)))
            for (valid, word), place in zip(waiting, places, strict=False)
        ),
    )
    proof.lemma("the packer knows its place", (places[-1] == index) & (stage.index < size))
    _run_lemmas(proof, stage, run, in_hand)

    ending, to_mark = stage.valid & stage.last, stage.mark | stage.marked
    flags.lies_in(
        *(single(b.last, b.marked == mark) for b in pending),
        single(ending, (reader.marked | to_mark) == mark),
        single(stage.flagged, (stage.saturated | ~ending & (reader.marked | to_mark)) == mark),
    )
    at_start, untouched = stage.index == 0, ~stage.valid & ~reader.begun & ~to_mark & (run == 0)
    proof.lemma("a block starts afresh", ending | untouched, at_start)
    proof.lemma("a block has its flag", stage.flagged & ~stage.saturated & ~ending, ~at_start)
    proof.lemma("a mark comes first", ~Mux(reader.begun, to_mark, reader.marked))


def _pending(proof: Proof, stage: Any, reader: _Reader) -> tuple[list[_Meaning], _Reader]:
    """The bytes that the packer has settled on, and the reader after them."""
    extras = [stage.sending & stage.has_extras & wanted for wanted in stage.extras]
    bytes_ = zip(extras, (Const(0, BYTE.size) | byte for byte in stage.choices), strict=True)
    own = Cat(stage.level[: rle.LEVEL_BITS], stage.rest, stage.final)
    meanings = []
    for valid, item in [*in_skid(stage.outlet), *bytes_, (stage.sending, own)]:
        meaning, reader = _read(proof, reader, valid, item)
        proof.lemma("the bytes to come are lawful", meaning.lawful)
        meanings.append(meaning)
    proof.lemma("no prefix is left over", ~reader.prefixed)
    proof.lemma("extras go with a level", stage.sending & stage.extras.any(), stage.has_extras)
    proof.lemma("a level is one", stage.rest < rle.RUN_UNIT, stage.sending)
    proof.lemma("a run is no mark", stage.run.any(), extras[1])
    proof.lemma("prefixes come in order", extras[3], extras[2])
    return meanings, reader


def _run_lemmas(proof: Proof, stage: Any, run: Any, level: Any) -> None:
    def fits(bits: int) -> Any:
        return level == level[:bits].as_signed()

    sizes = (stage.wide != fits(rle.LEVEL_BITS)) & (
        stage.wider != fits(rle.LEVEL_BITS + rle.PREFIX_BITS)
    )
    proof.lemma("a level's size is known", sizes, stage.valid)
    proof.lemma("only zeros are held back", (level == 0) & ~stage.last, stage.valid & ~stage.send)
    proof.lemma("flags go with a level", stage.valid, stage.send | stage.marked)
    since_forced = stage.index[: rle.LONGEST_RUN.bit_length()]
    short = Mux(stage.send, run <= rle.LONGEST_RUN, run + stage.valid <= since_forced)
    proof.lemma("a run is short", short & (stage.zeros < rle.RUN_UNIT))
