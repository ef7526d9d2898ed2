"""The formal proofs hold, are about stages that do move items, and fail when a fault is planted."""

from functools import partial

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.lib import memory
from vibzip.sim.formal import buffers, handshakes, merger, stages
from vibzip.sim.formal.packetiser import packetiser
from vibzip.sim.formal.proof import Fault, Proof
from vibzip.sim.formal.raw_packer import raw_packer
from vibzip.sim.formal.rle_packer import rle_packer
from vibzip.sim.formal.sealer import sealer
from vibzip.sim.formal.segmenter import segmenter
from vibzip.sim.formal.solver import cover, prove, refute

slow = pytest.mark.slow
RULES = (Fault.WITHDRAW,)
COUNTS = Fault.WITHDRAW, Fault.DROP, Fault.REPEAT
TOKENS = *COUNTS, Fault.CORRUPT

# Each harness, the faults that it must catch, and its arguments. Faults are planted with the first.
HARNESSES = [
    (buffers.skid_buffer, tuple(Fault), [()]),
    (buffers.run_off, TOKENS, [(4, 1), (16, 1), (256, 1), (256, 64), (1024, 256)]),
    (buffers.buffer_ram, TOKENS, [(32,), (16_384,)]),
    (rle_packer, TOKENS, [(5,), (1,), (64,), (200,)]),
    (raw_packer, TOKENS, [(3,), (16,)]),
    (segmenter, TOKENS, [(3, 80), (16, 256), (3, None, True), (16, None)]),
    (packetiser, TOKENS, [(1,), (3,), (16,)]),
    (sealer, TOKENS, [()]),
    (merger.packet_queue, TOKENS, [(32, 3), (128, 15)]),
    (merger.merger, RULES, [(3, 16)]),
    (handshakes.arbiter, TOKENS, [()]),
    (stages.saturation_flags, TOKENS, [(64, 16_383, 16), (1, 32_766, 16)]),
    (stages.tanh, COUNTS, [()]),
    (stages.quantiser, COUNTS, [(64,)]),
    (handshakes.sag, COUNTS, [()]),
    (stages.matrix_product, RULES, [(64, 80, 5), (3, 32, 4), (32, 256, 12, True)]),
    (handshakes.block_buffer, RULES, [(3, 80, 80), (16, 256, 256)]),
    (handshakes.dcst, RULES, [(64, 1), (64, 2)]),
    (handshakes.dct4, RULES, [(1024,)]),
    (handshakes.ladder, RULES, [()]),
    (handshakes.range_coder, RULES, [(False,), (True,)]),
    (handshakes.framer, RULES, [(3, 80), (3, None)]),
    (handshakes.command_queue, RULES, [(False,), (True,)]),
    (handshakes.dispatcher, RULES, [(False,), (True,)]),
    (handshakes.selector, RULES, [()]),
]


def case(harness, arguments, *rest):
    name = "-".join(map(str, [harness.__name__, *arguments, *(fault.name for fault in rest)]))
    marks = () if harness is buffers.skid_buffer else slow
    return pytest.param(partial(built, harness, arguments), *rest, id=name, marks=marks)


def built(harness, arguments, fault=None):
    proof = Proof(fault)
    harness(proof, *arguments)
    return proof


@pytest.mark.parametrize("make", [case(h, each) for h, _, sets in HARNESSES for each in sets])
def test_the_claims_hold_for_ever(make):
    assert prove(make()) is None
    assert cover(make())


@pytest.mark.parametrize(
    ("make", "fault"),
    [case(h, sets[0], fault) for h, faults, sets in HARNESSES for fault in faults],
)
def test_a_fault_at_the_output_is_found(make, fault):
    assert refute(make(fault))


@slow
@pytest.mark.parametrize(
    ("harness", "arguments", "name", "wrong"),
    [
        (buffers.run_off, (4, 1), "lib.memory.at_most", lambda value, limit: value <= limit + 1),
        (rle_packer, (5,), "codecs.rle_packer.RUN_UNIT", 4),
        (raw_packer, (3,), "codecs.raw_packer.CLOSING_BYTE", 1),
        (segmenter, (3, 80), "link.segmenter.CRC_BYTES", 3),
        (packetiser, (1,), "link.packetiser.LAST", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_the_gateware_is_found(harness, arguments, name, wrong, monkeypatch):
    monkeypatch.setattr(f"vibzip.hdl.{name}", wrong)
    assert refute(built(harness, arguments))


@slow
def test_a_fifo_that_shows_one_place_too_many_fails_its_proof(monkeypatch):
    monkeypatch.setattr(memory, "at_most", lambda value, limit: value <= limit + 1)
    assert prove(built(buffers.run_off, (4, 1)))


@pytest.mark.parametrize("cycle", [1, 2, 9])
def test_looking_ahead_misses_no_breach_however_early(cycle):
    proof, age = Proof(), Signal(4, reset_less=True)
    proof.m.d.sync += age.eq(age + (age < 15))
    proof.claims["young"], proof.cycles["young"] = age == cycle, 3
    assert prove(proof) == "young"


def test_a_false_lemma_is_not_believed():
    proof = built(buffers.skid_buffer, ())
    proof.lemma("nothing happens", proof.fed == 0)
    assert prove(proof) == "nothing happens"


class Careless(wiring.Component):
    """Reads a RAM's word while it writes the same there."""

    def __init__(self):
        super().__init__({"writes": In(1), "word": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = memory.ram(1, 2)
        write, read = ram.write_port(), ram.read_port()
        m.d.comb += [write.en.eq(self.writes), self.word.eq(read.data)]
        return m


@pytest.mark.parametrize(("writes", "verdict"), [(0, "zero"), (1, None), (3, "zero")])
def test_a_ram_is_trusted_only_once_written_and_not_while_it_is(writes, verdict):
    proof, age = Proof(), Signal(2, reset_less=True)
    stage = proof.add(Careless())
    proof.m.d.sync += age.eq(age + (age < 3))
    proof.m.d.comb += stage.writes.eq(age < writes)
    proof.claim("zero", ~stage.word, age == 3)
    assert prove(proof) == verdict
