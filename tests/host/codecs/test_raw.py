"""The `raw` codec, and what `info` makes of segments that carry statistics."""

import json

import numpy as np
import pytest

import vibzip
from vibzip.host.cli import main
from vibzip.host.codecs.counts import CountsCodec

RATE = 500
pytestmark = pytest.mark.filterwarnings("error")


def noise(length, channels, bits=16):
    full, dtype = 1 << bits - 1, np.int16 if bits == 16 else np.int32
    counts = np.random.default_rng(0).integers(-full, full, (length, channels), dtype)
    counts.flat[::7], counts.flat[3::11] = -full, full - 1
    return counts


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def encode(samples, rate=RATE, **options):
    return vibzip.encode(samples, "x.vibz", codec="raw", rate=rate, wire="x.wire", **options).info


@pytest.mark.parametrize("length", [1, 2, RATE - 1, RATE, RATE + 1, 2 * RATE + 1])
@pytest.mark.parametrize("channels", [1, 2, 3, 16])
@pytest.mark.parametrize("bits", [16, 24])
def test_it_is_lossless(length, channels, bits):
    counts = noise(length, channels, bits)
    assert encode(counts, segment=1).prd == 0
    for name in ("x.vibz", "x.wire"):
        assert np.array_equal(vibzip.decode(name).samples, counts)


@pytest.mark.parametrize("bits", [16, 24])
def test_the_longest_segment_and_the_overhead(bits):
    """Of every packet's 244 bytes, 7 are not payload."""
    counts = noise(131_073, 1, bits)
    info = encode(counts, rate=1e6)
    assert info.bits_per_sample < 1.001 * bits * 244 / 237
    assert 8 * info.payload_bytes / len(counts) < 1.003 * bits
    assert info.clipped == (np.isin(counts, (counts.min(), counts.max())).sum(),)
    assert info.rms == pytest.approx([counts.std()])
    assert np.array_equal(vibzip.decode("x.wire").samples, counts)


@pytest.mark.parametrize(("length", "channels", "packet"), [(1, 1, 244), (501, 16, 64)])
def test_the_gateware_is_lossless_too(length, channels, packet):
    counts = noise(length, channels)
    encode(counts, packet=packet, device="sim", verify=True)
    for name in ("x.vibz", "x.wire"):
        assert np.array_equal(vibzip.decode(name).samples, counts)


@pytest.mark.parametrize("bits", [16, 24])
def test_a_lost_packet_costs_the_rest_of_one_segment(folder, bits):
    counts, kept = noise(3 * RATE, 2, bits), set()
    encode(counts, segment=1)
    packets = (folder / "x.wire").read_bytes().split(b"\0")
    for lost in range(1, len(packets) - 2):
        (folder / "cut").write_bytes(b"\0".join(packets[:lost] + packets[lost + 1 :]))
        with vibzip.open("cut") as reader, pytest.warns(vibzip.VibzipWarning, match="missing"):
            decoded, ((channel, start, stop),) = reader.read().samples, reader.info.gaps
        expected = counts.astype(float)
        expected[start:stop, channel - 1] = np.nan
        assert stop == start // RATE * RATE + RATE
        kept.add(start % RATE)
        np.testing.assert_array_equal(decoded, expected)
        assert reader.info.rms == pytest.approx(np.nanstd(expected, axis=0))
    assert len(kept) == (len(packets) - 3) // 6


@pytest.mark.parametrize(
    "convert",
    [
        lambda counts: counts + 2**23,
        lambda counts: counts << 8,
        lambda counts: (counts / 2**23).astype(np.float32),
        lambda counts: counts.astype(np.int64) // 300 + 10**12,
    ],
    ids=["unsigned", "left-justified", "a WAV file's floats", "a large offset"],
)
def test_counts_of_24_bits_are_exact_in_any_guise(convert):
    values = convert(noise(1000, 2, 24))
    assert encode(values).prd == 0
    assert np.array_equal(vibzip.decode("x.vibz").samples, values)


@pytest.mark.parametrize("values", [noise(99, 1, 25), 9.81 * noise(99, 1)], ids=["wide", "scaled"])
def test_other_values_are_refused_and_never_rounded(folder, values):
    with pytest.raises(vibzip.InputError, match=r"channel 2 are not whole counts of 24 .*--snr"):
        encode(np.c_[noise(99, 1), values])
    assert not list(folder.iterdir())


@pytest.fixture
def run(capsys):
    def run(line):
        assert main(line.split()) == 0
        out, err = capsys.readouterr()
        assert not err
        return json.loads(out) if "--json" in line else out

    return run


@pytest.mark.parametrize("name", ["x.vibz", "x.wire"])
def test_the_command_line(run, name):
    counts = noise(1200, 2)
    values = counts / 32768
    np.save("x.npy", values)
    run(f"encode x.npy --rate {RATE} --codec raw --segment 1 -o x.vibz --wire x.wire")
    run(f"decode {name} -o y.npy")
    assert np.array_equal(np.load("y.npy"), values)

    info = run(f"info {name} --segments --json")
    assert (info["codec"], info["prd"], info["channel_prd"]) == ("raw", 0, [0, 0])
    assert info["rms"] == pytest.approx(values.std(axis=0))
    assert info["mean"] == pytest.approx(values.mean(axis=0))
    assert (info["peak"], info["limited"]) == ([1, 1], [])
    assert info["clipped"] == np.isin(counts, [-32768, 32767]).sum(axis=0).tolist()
    assert len(info["segments"]) == 6
    for each in info["segments"]:
        part = values[each["start"] : each["stop"], each["channel"] - 1]
        assert (each["rms"], each["mean"]) == pytest.approx((part.std(), part.mean()))
    text = run(f"info {name} --segments")
    assert f"{info['clipped'][1]} clipped" in text
    assert text.splitlines()[-1].split()[:2] == ["2", "2.000"]


def test_limited_segments_are_joined_into_spans(run, monkeypatch):
    encode(noise(5 * RATE, 1), segment=1)
    lossless = CountsCodec.summary
    monkeypatch.setattr(
        CountsCodec,
        "summary",
        lambda self, each: lossless(self, each)._replace(limited=each.position != 2 * RATE),
    )
    spans = [tuple(span.values()) for span in run("info x.vibz --json")["limited"]]
    assert spans == [(1, 0, 2 * RATE), (1, 3 * RATE, 5 * RATE)]
    assert "limited   channel 1, samples 0 to 999" in run("info x.vibz")


def test_a_channel_of_which_nothing_is_left_has_no_figures(run, folder):
    encode(noise(9, 2))
    packets = (folder / "x.wire").read_bytes().split(b"\0")
    (folder / "cut").write_bytes(b"\0".join(packets[:2] + packets[3:]))
    info = run("info cut --json")
    assert (info["channel_prd"], info["rms"][1]) == ([0, None], None)
    assert "RMS unknown" in run("info cut")


def test_what_cannot_be_done_is_refused(model):
    for options in ({"codec": "cs"}, {"codec": "raw", "model": model}):
        with pytest.raises(vibzip.InputError, match="either --model"):
            vibzip.encode([1], "x.vibz", rate=RATE, **options)
    vibzip.encode([1], "x.vibz", rate=RATE, model=model)
    with vibzip.open("x.vibz") as reader, pytest.raises(vibzip.InputError, match="no statistics"):
        reader.segments()
