"""Harnesses for the stages before the packers. These follow the items, and not the arithmetic."""

from typing import Any

import numpy as np
from amaranth import Mux, Signal

from vibzip.hdl.codecs.quantiser import Quantiser
from vibzip.hdl.codecs.saturation import SaturationFlags
from vibzip.hdl.dsp.mac_array import MacArray
from vibzip.hdl.dsp.sign_array import SignArray
from vibzip.hdl.dsp.tanh import Tanh
from vibzip.hdl.lib.logic import count
from vibzip.hdl.lib.streams import fires
from vibzip.hdl.sizing.memories import QUANTISER_FIFO
from vibzip.sim.formal.buffers import in_run_off, in_skid
from vibzip.sim.formal.proof import Proof
from vibzip.sim.formal.tokens import Ledger, Slot, single


def _one_for_one(proof: Proof, stage: Any, most: int, cycles: int) -> tuple[Ledger, Any]:
    """Surround a stage that gives a word for each that it takes. Also returns its output."""
    proof.offer(stage.i)
    o = proof.take(stage.o)
    ledger = Ledger(proof, "word", most, fires(stage.i), fires(o))
    ledger.drains(o, cycles)
    proof.reach(fires(o), 16)
    return ledger, o


def _pipeline(stage: Any, valid: Any, cycles: int) -> list[Any]:
    """The register `valid`, and those before it."""
    return [stage.before(valid, back) for back in range(cycles)]


def tanh(proof: Proof) -> None:
    stage = proof.add(Tanh())
    ledger, _ = _one_for_one(proof, stage, most=11, cycles=9)
    valids = [valid for valid, _ in in_skid(stage.skid)] + _pipeline(stage, stage.valid, 9)
    ledger.lies_in(*map(Slot, valids))
    proof.lemma("the spare is second", stage.o.valid, stage.skid.spare_valid)


def quantiser(proof: Proof, size: int) -> None:
    stage = proof.add(Quantiser(*np.zeros((2, size), np.int16)))
    proof.offer(stage.load)
    ledger, _ = _one_for_one(proof, stage, most=QUANTISER_FIFO + 1, cycles=7)
    coming = proof.named(sum(_pipeline(stage, stage.before(stage.run_off.i.valid), 5)))
    slots = in_run_off(proof, stage.run_off, coming)
    ledger.lies_in(*(Slot(slot.tokens) for slot in slots), Slot(coming))


def saturation_flags(proof: Proof, size: int, limit: int, depth: int) -> None:
    """Words pass unchanged, and each block gets one flag, which is right."""
    m, stage = proof.m, proof.add(SaturationFlags(size, limit, depth))
    words, o = _one_for_one(proof, stage, most=1, cycles=0)
    word, out = stage.i.payload, proof.take(stage.flags, "flags")
    given = words.noted(word)
    words.leaves_right(o.payload == given)
    index, seen = Signal(range(size)), Signal()
    beyond, ends = seen | (word > limit) | (word < -limit - 1), index == size - 1
    with m.If(fires(stage.i)):
        count(m, index, size - 1)
        m.d.sync += seen.eq(beyond & ~ends)
    flags = Ledger(proof, "flag", depth + 1, fires(stage.i) & ends, fires(out))
    flag = flags.noted(beyond)
    flags.leaves_right(out.payload == flag)
    flags.drains(out, 4)
    proof.reach(flags.goes & flag)

    words.lies_in(single(stage.o.valid, stage.o.payload == given))
    judged, judging = _pipeline(stage, stage.before(stage.queue.i.valid), 2)
    so_far = stage.verdict & ~judged | stage.fresh & stage.beyond
    flags.lies_in(
        *in_run_off(proof, stage.queue, judged + judging, lambda found: found == flag),
        single(judged, stage.verdict == flag),
        single(judging, so_far == flag),
    )
    in_step = (stage.index == index) & (index < size) & (stage.at_end == ends)
    proof.lemma("a block is judged so far", in_step & (seen == (so_far & ~judging)))


def matrix_product(proof: Proof, rows: int, columns: int, lanes: int, signs: bool = False) -> None:
    """Beside the handshake rules, only that its FIFO is never overrun."""
    biases = np.zeros(rows, np.int32)
    stage = proof.add(
        SignArray(1, columns, biases, 0, lanes)
        if signs
        else MacArray(np.zeros((rows, columns), np.int16), biases, 0, lanes)
    )
    proof.offer(stage.load)
    proof.offer(stage.i)
    proof.reach(fires(proof.take(stage.o)), rows + 1)

    fifo, row, period = stage.run_off, stage.row, stage._period
    pushes = _pipeline(stage, stage.before(fifo.i.valid), lanes + stage.cycles)
    to_start = Mux(stage.running & stage.final & (row < rows), rows - row, 0)
    unreserved = fifo.reserve | stage.beginning & stage.final
    coming = proof.named(sum(pushes) + to_start - Mux(unreserved, rows, 0))
    queued = in_run_off(proof, fifo, coming)[-1].tokens
    proof.claim("the FIFO is never overrun", queued < fifo._depth, fifo.i.valid)
    has_room = fifo.owed <= fifo._depth - rows
    proof.lemma("a reservation has room", has_room, stage.beginning | fifo.reserve)
    in_step = (row < period) & (stage.ending == (row == period - 1)) & (stage.running | (row == 0))
    in_step &= stage.beginning == (stage.running & (row == 0))
    proof.lemma("a pass goes row by row", in_step & (fifo.reserve == (stage.final & (row == 1))))
    proof.lemma("a last pass has begun to push", pushes[-1], fifo.reserve)
    busy = stage.running | stage.gathered | stage.o.valid | fifo.owed.any()
    proof.lemma("nothing stirs unfed", ~busy, ~proof.fed)
