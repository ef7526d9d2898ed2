"""Harnesses that need no look inside: most claim only that a stage keeps the handshake rules."""

from typing import Any

import numpy as np

from vibzip.hdl.dsp.block_buffer import BlockBuffer
from vibzip.hdl.dsp.dcst import Dcst
from vibzip.hdl.dsp.dct4 import Dct4
from vibzip.hdl.lib.streams import fires
from vibzip.hdl.link.arbiter import Arbiter
from vibzip.hdl.link.command_queue import CommandQueue
from vibzip.hdl.link.dispatcher import Dispatcher
from vibzip.hdl.link.framer import Framer
from vibzip.hdl.sensor.selector import Selector
from vibzip.hdl.sizing.memories import COMMAND_WINDOW_BITS
from vibzip.hdl.tuned.ladder import Ladder
from vibzip.hdl.tuned.learned import Sag
from vibzip.hdl.tuned.range_coder import RangeCoder
from vibzip.model.dsp.dct4 import FEWEST_BITS
from vibzip.model.format1.layout import TABLE_SIZE
from vibzip.model.stream import packets
from vibzip.sim.formal.proof import Proof


def _between_streams(proof: Proof, stage: Any, items: int) -> None:
    proof.offer(stage.i)
    proof.reach(fires(proof.take(stage.o)), items)


def _set(proof: Proof, port: Any, values: range) -> None:
    proof.m.d.comb += port.eq(proof.setting(values))


def block_buffer(proof: Proof, channels: int, size: int, hop: int) -> None:
    stage = proof.add(BlockBuffer(channels, size, hop)).self
    _set(proof, stage.last_channel, range(channels))
    _between_streams(proof, stage, size + 1)
    proof.take(stage.length, "length")


def dcst(proof: Proof, size: int, engines: int) -> None:
    _between_streams(proof, proof.add(Dcst(size, engines)).self, engines * size + 1)


def dct4(proof: Proof, largest: int) -> None:
    stage = proof.add(Dct4(largest)).self
    _set(proof, stage.bits, range(FEWEST_BITS, largest.bit_length()))
    _between_streams(proof, stage, 8)


def sag(proof: Proof) -> None:
    stage = proof.add(Sag()).self
    proof.offer(stage.i)
    o = proof.take(stage.o)
    proof.claim("a word leaves as one is taken", fires(o) == fires(stage.i))
    proof.reach(fires(o), 4)


def ladder(proof: Proof) -> None:
    """Its table is not loaded meanwhile. The words all differ, so that a wrong one would show."""
    table = np.arange(1, TABLE_SIZE + 1)
    _between_streams(proof, proof.add(Ladder(table), as_built=True).self, 16)


def range_coder(proof: Proof, roomy: bool) -> None:
    """An operation starts only while it is not `coding`, and one at a time."""
    stage = proof.add(RangeCoder(np.zeros(TABLE_SIZE, int), roomy=roomy)).self
    starts = ~stage.coding & proof.free()
    which = proof.free(range(len(stage.start)))
    proof.m.d.comb += [stage.start.eq(starts << which), stage.argument.eq(proof.free(32))]
    proof.feeds(starts)
    proof.offer(stage.load)
    _between_streams(proof, stage, 4)


def framer(proof: Proof, channels: int, hop: int | None) -> None:
    stage = proof.add(Framer(channels, hop)).self
    _set(proof, stage.last_channel, range(channels))
    _set(proof, stage.payload_size, range(1, packets.payload_size(packets.SIZES[-1]) + 1))
    _set(proof, stage.raw, range(2))
    for port in (stage.notes, stage.length, stage.blocks if hop else stage.pieces):
        proof.offer(port)
    _between_streams(proof, stage, 16)
    proof.take(stage.samples, "samples", at_once=True)


def command_queue(proof: Proof, in_block_ram: bool) -> None:
    _between_streams(
        proof, proof.add(CommandQueue(COMMAND_WINDOW_BITS, in_block_ram=in_block_ram)).self, 1
    )


def dispatcher(proof: Proof, has_sensor: bool) -> None:
    stage = proof.add(Dispatcher(3, bytes(range(6)), has_sensor=has_sensor)).self
    proof.m.d.comb += stage.busy.eq(proof.free())
    proof.offer(stage.i)
    samples = proof.take(stage.samples, "samples")
    proof.take(stage.notes, "notes")
    proof.take(stage.acknowledgements)
    proof.reach(fires(samples))


def selector(proof: Proof) -> None:
    stage = proof.add(Selector()).self
    _set(proof, stage.sensing, range(2))
    for port in (stage.sensor_samples, stage.sensor_notes, stage.host_samples, stage.host_notes):
        proof.offer(port)
    proof.take(stage.notes, "notes", at_once=True)
    proof.reach(fires(proof.take(stage.samples)), 4)


def arbiter(proof: Proof) -> None:
    """An item leaves just when one is taken, and a packet is never interrupted."""
    stage = proof.add(Arbiter()).self
    o = proof.take(stage.o)
    for port, rival in ((stage.urgent, stage.i), (stage.i, stage.urgent)):
        proof.offer(port)
        proof.claim("packets do not interleave", ~fires(rival), fires(port) | proof.within(port))
        proof.claim("an item leaves unchanged", o.payload == port.payload, fires(port))
    proof.claim("an item leaves as it is taken", fires(o) == (fires(stage.i) | fires(stage.urgent)))
    proof.reach(fires(o) & o.payload.last, 4)
