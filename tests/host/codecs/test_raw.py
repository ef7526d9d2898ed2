"""The `raw` codec, and what `info` makes of segments that carry statistics."""

import json

import numpy as np
import pytest

import vibzip
from vibzip.host.cli import main
from vibzip.host.container.stored import RawSegment
from vibzip.model.metrics import prdn

RATE = 500
pytestmark = pytest.mark.filterwarnings("error")


def noise(length, channels):
    counts = np.random.default_rng(0).integers(-32768, 32768, (length, channels), np.int16)
    counts.flat[::7], counts.flat[3::11] = -32768, 32767
    return counts


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def encode(samples, rate=RATE, **options):
    return vibzip.encode(samples, "x.vibz", codec="raw", rate=rate, wire="x.wire", **options).info


@pytest.mark.parametrize("length", [1, 2, RATE - 1, RATE, RATE + 1, 2 * RATE + 1])
@pytest.mark.parametrize("channels", [1, 2, 3, 16])
def test_it_is_lossless(length, channels):
    counts = noise(length, channels)
    assert encode(counts).prd == 0
    for name in ("x.vibz", "x.wire"):
        assert np.array_equal(vibzip.decode(name).samples, counts)


def test_the_longest_segment_and_the_overhead():
    counts = noise(65_537, 1)
    assert encode(counts, rate=1e6).bits_per_sample < 16.4
    assert np.array_equal(vibzip.decode("x.wire").samples, counts)


@pytest.mark.parametrize(("length", "channels", "packet"), [(1, 1, 244), (501, 16, 64)])
def test_the_gateware_gives_the_models_bytes(folder, length, channels, packet):
    def files(**options):
        encode(noise(length, channels), packet=packet, **options)
        return [(folder / name).read_bytes() for name in ("x.vibz", "x.wire")]

    assert files(device="sim", verify=True) == files()


def test_a_lost_packet_costs_one_segment(folder):
    counts = noise(3 * RATE, 2)
    encode(counts)
    packets = (folder / "x.wire").read_bytes().split(b"\0")
    for lost in range(1, len(packets) - 2):
        (folder / "cut").write_bytes(b"\0".join(packets[:lost] + packets[lost + 1 :]))
        with vibzip.open("cut") as reader, pytest.warns(vibzip.VibzipWarning, match="missing"):
            decoded, ((channel, start, stop),) = reader.read().samples, reader.info.gaps
        expected = counts.astype(float)
        expected[start:stop, channel - 1] = np.nan
        assert stop - start == RATE
        np.testing.assert_array_equal(decoded, expected)
        assert reader.info.rms == pytest.approx(np.nanstd(expected, axis=0))


def test_rounding_is_reported_with_its_error(signal):
    original = signal[:3000] * [1, 1e-3] + [0, 9.81]
    with pytest.warns(vibzip.VibzipWarning, match="not exact in 16 bits.* error is about"):
        info = encode(original)
    decoded = vibzip.decode("x.vibz").samples
    true = [prdn(x, y) for x, y in zip(original.T, decoded.T, strict=True)]
    assert info.channel_prd == pytest.approx(true, rel=0.05)
    assert info.rms == pytest.approx(original.std(axis=0), rel=1e-4)
    assert info.mean == pytest.approx(original.mean(axis=0), abs=1e-5)
    assert info.peak == pytest.approx(np.abs(original).max(axis=0), abs=1e-4)
    assert info.clipped == (0, 0)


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
    run(f"encode x.npy --rate {RATE} --codec raw -o x.vibz --wire x.wire")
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
    encode(noise(5 * RATE, 1))
    lossless = RawSegment.statistics
    monkeypatch.setattr(
        RawSegment,
        "statistics",
        lambda self: lossless(self)._replace(limited=self.head.position != 2 * RATE),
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
