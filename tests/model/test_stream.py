"""Tokens, and the packets, segments and records of format 1."""

import numpy as np
import pytest

from vibzip.model.codecs import rle
from vibzip.model.codecs.raw import RAW
from vibzip.model.errors import InputError
from vibzip.model.format1 import wire as old_wire
from vibzip.model.format1.description import Description, read_record
from vibzip.model.format1.wire import Assembler
from vibzip.model.stream import node, packets, segments
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.packets import Kind
from vibzip.sim.stimuli import AEDCST, usual_model, vibration


def test_rle_bytes_on_a_case_worked_by_hand():
    levels = np.zeros((1, 64), np.int16)
    levels[0, [0, 2, 10, 11]] = 5, -1, 100, -3000
    packed, ends = rle.pack(levels, np.array([True]))
    assert packed.hex(" ") == "c0 05 7f c2 e1 64 fe f1 08 d1 00"
    assert ends.tolist() == [11]


@pytest.mark.parametrize("seed", range(40))
def test_rle_round_trip(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 30), random.choice([1, 2, 63, 64, 65, 128, 200, 256])
    levels = random.integers(-32768, 32768, shape) >> random.integers(0, 16, shape)
    levels = (levels * (random.random(shape) < random.random() ** 2)).astype(np.int16)
    saturated = random.random(shape[0]) < 0.3
    packed, ends = rle.pack(levels, saturated)
    unpacked, marks = rle.unpack(packed, *shape)
    assert np.array_equal(unpacked, levels)
    assert marks == saturated.sum()
    rows = [rle.pack(levels[[n]], saturated[[n]])[0] for n in range(shape[0])]
    assert b"".join(rows) == packed
    assert np.cumsum([len(row) for row in rows]).tolist() == ends.tolist()


@pytest.mark.parametrize("data", [b"", b"\x01" * 63, b"\x01" * 65, b"\x01\xd5"])
def test_rle_refuses_bytes_that_do_not_fill_the_blocks(data):
    with pytest.raises(InputError):
        rle.unpack(data, 1, 64)


def test_the_packet_crc_is_the_catalogued_one():
    assert packets.seal(b"123456789") == b"\x0c123456789\xd6\x4e\x00"


def test_no_single_byte_gained_or_lost_at_a_packets_end_goes_unnoticed():
    for number in range(1024):
        frame = packets.seal(number.to_bytes(2))[:-1]
        assert packets.unseal(frame[:-1]) is None
        assert packets.unseal(frame + b"\1") is None


def test_packets_survive_any_cutting_and_have_a_fixed_overhead():
    random = np.random.default_rng(0)
    bodies = [random.bytes(n) for n in range(1, 253)] + [bytes(252), b"\xff" * 252]
    assert {len(packets.seal(body)) - len(body) for body in bodies} == {packets.SEALING_BYTES}
    wire = b"end of an earlier packet\0" + b"".join(map(packets.seal, bodies))
    cuts = [0, *sorted(random.integers(len(wire), size=500)), len(wire)]
    splitter = packets.Splitter()
    found = [body for n in range(501) for body in splitter.feed(wire[cuts[n] : cuts[n + 1]])]
    assert found == bodies
    assert splitter.damaged == 1


def three_segments(packet):
    counts = vibration(3 * 3 * 800).reshape(3, -1, 3)
    feed = [node.Samples(segment, [b"a", b"b", b"c"]) for segment in counts]
    return list(node.run(usual_model(), feed, packets.payload_size(packet)))


def assemble(bodies):
    assembler = Assembler()
    return {segment for body in bodies if (segment := assembler.feed(body))}


@pytest.mark.parametrize("packet", [64, 244, 256])
def test_a_lost_packet_costs_only_its_own_segment(packet):
    bodies = three_segments(packet)
    assert max(len(packets.seal(body)) for body in bodies) == packet
    whole = assemble(bodies)
    assert {(s.channel, s.position, s.length) for s in whole} == {
        (channel, position, 800) for channel in range(3) for position in (0, 800, 1600)
    }
    for index, body in enumerate(bodies):
        left = assemble(bodies[:index] + bodies[index + 1 :])
        (lost,) = whole - left
        assert left < whole
        assert lost.channel == body[0] & packets.CHANNEL_MASK


def test_a_segment_that_never_ends_is_dropped():
    content = bytes(old_wire.LARGEST_SEGMENT_BYTES + 500)
    assert not assemble(
        old_wire.slices(Kind.SEGMENT, 0, content + old_wire.trailer(content, 0, 1), 99)
    )


@pytest.mark.parametrize(("rate", "length"), [(5120, 5120), (26667, 26640), (1, 160), (1e6, 65520)])
def test_a_segment_is_up_to_a_second(rate, length):
    assert segments.segment_length(rate, 80) == length


def test_description_round_trip():
    about = Description(AEDCST, bytes(range(8)), 77, 26667.5, 2**40, ("x", "振動"), ("m/s²", ""))
    assert read_record(about.to_bytes()) == (about, None, False)
    assert read_record(about.to_bytes(final=True)) == (about, None, True)
    with pytest.raises(InputError, match="upgrade"):
        read_record(b"\2" + about.to_bytes()[1:])
    with pytest.raises(InputError, match="malformed"):
        read_record(about.to_bytes()[:10])


def test_a_bitstream_holds_its_own_geometry_raw_and_shorter_mdcts():
    short, long = (Geometry(Transform.MDCT, block, block) for block in (64, 2048))
    geometries = [AEDCST, RAW, Geometry(Transform.FOLDED, 64, 64), short, long]
    for built in geometries:
        assert Geometry.from_bytes(built.to_bytes()) == built
        held = {other for other in geometries if built.holds(other)}
        assert held == {built, RAW, short if built == long else RAW}
    with pytest.raises(InputError):
        Geometry.from_bytes(Geometry(Transform.MDCT, 100, 100).to_bytes())
