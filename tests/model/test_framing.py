"""The packets and records of format 2."""

from dataclasses import replace

import numpy as np
import pytest

from vibzip.model.codecs.raw import RAW
from vibzip.model.errors import InputError
from vibzip.model.stream import framing
from vibzip.model.stream.description import Description, read_record
from vibzip.model.stream.packets import Kind
from vibzip.model.stream.segments import LARGEST_SEGMENT_BYTES, POSITIONS, Segment

ABOUT = Description(RAW, bytes(range(8)), 77, 26667.5, 2**40, ("x", "振動"), ("m/s²", ""))


def segment(size, seed=0, channel=0):
    content = np.random.default_rng(seed).bytes(size)
    return Segment(Kind.SEGMENT, channel, POSITIONS - 1000 + seed, 100, content, 77)


def received(*pieces):
    receiver = framing.Receiver()
    return [*(each for piece in pieces for each in receiver.feed(piece)), *receiver.flush()]


def is_start_of(part, whole):
    same_place = part._replace(length=whole.length, content=whole.content) == whole
    return same_place and not part.length and whole.content.startswith(part.content)


@pytest.mark.parametrize("size", [20, 21, 244, 256])
def test_segments_of_any_size_arrive_in_any_pieces(size):
    sent = [segment(n, n, n % 16) for n in range(1, 520)]
    sent += [segment(1)._replace(content=bytes(600)), Segment(Kind.RECORD, 0, 5, 0, b"\xff" * 600)]
    packets = [[*framing.packets(each, size)] for each in sent]
    assert max(len(packet) for own in packets for packet in own) == size
    assert [sum(map(len, own)) for own in packets] == [framing.wire_bytes(s, size) for s in sent]
    wire = b"end of an earlier packet\0" + b"".join(map(b"".join, packets))
    cuts = [0, *sorted(np.random.default_rng(0).integers(len(wire), size=500)), len(wire)]
    assert received(*(wire[cuts[n] : cuts[n + 1]] for n in range(501))) == sent


def test_the_packets_of_different_channels_may_alternate():
    sent = [segment(300, n, n) for n in range(3)]
    turns = zip(*(framing.packets(each, 64) for each in sent), strict=True)
    assert received(*map(b"".join, turns)) == sent


@pytest.mark.parametrize("size", range(94, 107))
def test_what_came_before_a_lost_packet_is_kept(size):
    """The sizes put a packet's end at each byte of the segment's length."""
    first, second = segment(size), segment(size, 1)
    packets, after = [*framing.packets(first, 20)], b"".join(framing.packets(second, 20))
    for lost in range(len(packets)):
        *parts, last = received(*packets[:lost], *packets[lost + 1 :], after)
        assert last == second
        assert all(is_start_of(part, first) for part in parts)
        assert sum(len(part.content) for part in parts) >= 13 * lost - 12 - (lost == 1)


def test_no_flipped_bit_gives_wrong_content():
    sent = segment(40)
    wire = b"".join(framing.packets(sent, 24))
    for place, bit in np.ndindex(len(wire), 8):
        damaged = wire[:place] + bytes([wire[place] ^ 1 << bit]) + wire[place + 1 :]
        assert all(is_start_of(part, sent) for part in received(damaged))


def test_the_head_of_one_segment_never_takes_the_tail_of_another():
    """Even at the same position, with the same tag and the same last bytes."""
    one = segment(200)
    other = one._replace(content=b"?" + one.content[1:])
    heads, tails = ([*framing.packets(each, 32)] for each in (one, other))
    for cut in range(1, len(heads)):
        (part,) = received(*heads[:cut], *tails[cut:])
        assert is_start_of(part, one)


def test_a_segment_that_never_ends_takes_bounded_memory():
    (part,) = received(*framing.packets(segment(2 * LARGEST_SEGMENT_BYTES), 256))
    assert not part.length
    assert len(part.content) < LARGEST_SEGMENT_BYTES + 256


@pytest.mark.parametrize("about", [ABOUT, replace(ABOUT, model=b"", units=("", ""))])
def test_a_record_reads_back(about):
    assert read_record(about.to_bytes()) == (about, None, False)
    assert read_record(about.to_bytes(final=True)) == (about, None, True)
    assert read_record(about.to_bytes() + b"\x80\2ab").description == about


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\3" + ABOUT.to_bytes()[1:], "upgrade"),
        (ABOUT.to_bytes() + b"\x7f\0", "upgrade"),
        (ABOUT.to_bytes()[:10], "malformed"),
        (ABOUT.to_bytes()[:-1], "malformed"),
        (replace(ABOUT, length=0).to_bytes(), "malformed"),
    ],
)
def test_a_record_that_is_not_understood_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_record(content)
