"""Segments of `mdct` and `aedcst` overlap. Each sample is still right, or lies in a listed gap."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import vibzip
from vibzip.host.container import chapters, container, digest
from vibzip.host.decoding import assembly
from vibzip.model import synthetic

RATE, BLOCK = 1024, 128
SIGNAL = synthetic.gearbox(2 * 3500).reshape(2, -1).T * [1, 50] + [0, 9.81]
SIGNAL[2500:, 0] *= 30
SIGNAL[1500:1700, 1] = np.nan
OPTIONS = {"mdct": {"block": BLOCK, "segment": 1}, "aedcst": {"codec": "aedcst", "segment": 1}}
pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")


class Sound(NamedTuple):
    file: bytes
    capture: bytes
    samples: np.ndarray


def encode(folder, signal=SIGNAL, **options):
    file, capture = folder / "a.vibz", folder / "a.wire"
    vibzip.encode(signal, file, wire=capture, **{"rate": RATE} | options)
    return Sound(file.read_bytes(), capture.read_bytes(), vibzip.decode(file).samples)


@pytest.fixture(scope="module", params=OPTIONS)
def sound(request, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("sound"), packet=64, **OPTIONS[request.param])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(data):
    Path("x").write_bytes(data)
    return vibzip.open("x")


def kept(data, whole):
    """How many samples are left. They must be exactly right, and all the rest listed."""
    with opened(data) as reader:
        expected = whole.copy()
        for channel, start, stop in reader.info.gaps:
            expected[start:stop, channel - 1] = np.nan
        if np.isnan(expected).all():
            return 0
        np.testing.assert_array_equal(reader.read().samples, expected)
        np.testing.assert_array_equal(np.concatenate([*reader.chunks(reader.span())]), expected)
    return int(np.isfinite(expected).sum())


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :]


def test_a_gap_in_the_input_costs_nothing_beside_it(sound):
    assert np.array_equal(np.isnan(sound.samples), np.isnan(SIGNAL))
    for data in sound.file, sound.capture:
        assert kept(data, sound.samples) == np.isfinite(SIGNAL).sum()
        with opened(data) as reader:
            assert (reader.info.gaps, reader.info.damage) == (((2, 1500, 1700),), None)


def test_a_file_cut_at_any_byte_is_readable_up_to_there(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "PART_BYTES", 100)
    file, _, whole = encode(tmp_path, SIGNAL[:3000, 0], rate=512, block=64, segment=3, prd=17)
    described = next(container.entries(file)).extent.stop
    for cut in range(1, described):
        with pytest.raises(vibzip.InputError):
            opened(file[:cut])
    counts = [kept(file[:cut], whole) for cut in range(described, len(file))]
    assert counts == sorted(counts)
    assert counts[-1] == len(whole)
    assert len(set(counts)) > 4, "a segment that was cut must keep its first frames"


def test_a_long_segment_is_kept_up_to_the_part_that_is_cut_or_damaged(tmp_path):
    file, _, whole = encode(tmp_path, synthetic.gearbox(120_000), block=1024)
    for place in range(9000, len(file) - 200, 2500):
        left = kept(file[:place], whole)
        assert kept(flipped(file, place), whole) == left
        assert left > len(whole) * (place - container.PART_BYTES) / len(file) - 10_000


def test_a_capture_cut_anywhere_is_readable_up_to_there(sound):
    counts = [kept(sound.capture[:n], sound.samples) for n in range(100, len(sound.capture), 17)]
    assert counts == sorted(counts)
    assert counts[-1] == np.isfinite(SIGNAL).sum()


@pytest.mark.parametrize("kind", ["file", "capture"])
def test_a_flipped_bit_costs_a_segment_and_the_half_blocks_beside_it(sound, kind):
    data, present = getattr(sound, kind), np.isfinite(SIGNAL).sum()
    for place in np.random.default_rng(0).integers(100, len(data), 150).tolist():
        # A delimiter that is lost takes the packets on both its sides.
        segments = 2 if kind == "capture" and not data[place] else 1
        assert kept(flipped(data, place), sound.samples) >= present - segments * (RATE + BLOCK)


def test_any_lost_packet_costs_no_more(sound):
    packets, present = sound.capture.split(b"\0"), np.isfinite(SIGNAL).sum()
    for lost in range(len(packets) - 1):
        left = kept(b"\0".join(packets[:lost] + packets[lost + 1 :]), sound.samples)
        assert left >= present - RATE - BLOCK


def test_the_frames_before_a_lost_packet_are_kept(tmp_path):
    _, capture, whole = encode(tmp_path, synthetic.gearbox(40_000), block=256, packet=20)
    packets = capture.split(b"\0")
    for share in 0.3, 0.6, 0.9:
        lost = int(share * len(packets))
        left = kept(b"\0".join(packets[:lost] + packets[lost + 1 :]), whole)
        assert share * len(whole) - 9000 < left < share * len(whole) + 1000


@pytest.mark.parametrize("kind", ["file", "capture"])
def test_the_head_of_one_stream_and_the_tail_of_another_are_never_joined(tmp_path, kind):
    """The two begin alike, and have the same rate, length and settings."""
    other = np.r_[SIGNAL[:1200], -SIGNAL[1200:]]
    first, second = (encode(tmp_path, each, **OPTIONS["mdct"]) for each in (SIGNAL, other))
    head, tail, refused = getattr(first, kind), getattr(second, kind), 0
    for cut in range(100, len(head) - 100, 61):
        try:
            kept(head[:cut] + tail[cut:], first.samples)
        except vibzip.InputError as error:
            assert "more than one recording" in str(error)
            refused += 1
    assert refused > 20


@pytest.mark.parametrize("long_file", [False, True])
def test_a_slice_is_that_part_of_the_whole(tmp_path, monkeypatch, long_file):
    """In the long file, neighbouring segments lie in different chapters."""
    monkeypatch.setattr(digest, "CHAPTER_ENTRIES", 3)
    monkeypatch.setattr(assembly, "_CHUNK_VALUES", 700)
    monkeypatch.setattr(chapters, "LONG_FILE", 0 if long_file else chapters.LONG_FILE)
    random, signal = np.random.default_rng(0), np.tile(SIGNAL, (8, 1))
    for options in *OPTIONS.values(), {"block": 8192, "segment": 8}:
        file, _, whole = encode(tmp_path, signal, **options)
        edges = RATE * random.choice([1, 2, 8, 16, 24], 60) + random.integers(-70, 70, 60)
        places = sorted({0, len(whole), *edges.tolist(), *range(8190, 8195)})
        for start, stop in pairwise(places):
            if not np.isnan(whole[start:stop]).all():
                with opened(file) as reader:
                    same = partial(np.testing.assert_array_equal, whole[start:stop])
                    same(reader.read_span(range(start, stop)).samples)
                    same(np.concatenate([*reader.chunks(range(start, stop))]))


def test_digests_list_the_same_gaps_as_reading_does(tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "CHAPTER_ENTRIES", 3)
    file, _, whole = encode(tmp_path, np.tile(SIGNAL, (3, 1)), **OPTIONS["mdct"])
    with opened(file) as reader:
        gaps = reader.info.gaps
    monkeypatch.setattr(chapters, "LONG_FILE", 0)
    with opened(file) as reader:
        assert reader.info.unchecked_bytes
        assert reader.info.gaps == gaps
    for place in range(200, len(file), 301):
        with opened(flipped(file, place)) as reader:
            part, expected = reader.read(3, 6).samples, whole.copy()
            for channel, start, stop in reader.info.gaps:
                expected[start:stop, channel - 1] = np.nan
        np.testing.assert_array_equal(part, expected[3 * RATE : 6 * RATE])
