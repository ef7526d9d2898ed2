"""The tuned codecs through the API: what they promise of quality, rate and loss."""

import json
import subprocess
import sys
from itertools import accumulate

import numpy as np
import pytest
from scipy import signal as filters

import vibzip
from vibzip.host.cli import main
from vibzip.host.diagnosis import checks as diagnosis
from vibzip.model import synthetic
from vibzip.model.format1 import wire as old_wire
from vibzip.model.metrics import prdn
from vibzip.model.stream import packets

RATE = int(synthetic.RATE)
CODECS = ["mdct", "aedcst"]
MACHINE = synthetic.gearbox(5 * RATE, seed=11)
TIME = np.arange(len(MACHINE)) / RATE


@pytest.fixture
def round_trip(tmp_path):
    def run(samples, rate=RATE, **options):
        info = vibzip.encode(samples, tmp_path / "x.vibz", rate=rate, **options).info
        return vibzip.decode(tmp_path / "x.vibz").samples.reshape(np.shape(samples)), info

    return run


def prd_by_second(original, decoded):
    """Above 10 Hz, and without the two short blocks at either end."""
    high_pass = filters.butter(6, 10, "highpass", fs=RATE, output="sos")
    seconds = np.stack([original, original - decoded]).reshape(2, -1, RATE)[..., 128:-128]
    whole, error = filters.sosfiltfilt(high_pass, seconds, padlen=3000).std(axis=2)
    return 100 * error / whole


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("prd", [1, 5, 17, 40])
def test_a_set_prd_is_held_closely_and_reported(round_trip, codec, prd):
    decoded, info = round_trip(MACHINE, codec=codec, prd=prd)
    assert 0.94 * prd < prdn(MACHINE, decoded) < 1.01 * prd
    assert info.prd == pytest.approx(prdn(MACHINE, decoded), rel=0.03)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(0.01 * MACHINE + 9.81, id="gravity"),
        pytest.param(MACHINE + 200 * TIME, id="ramp"),
        pytest.param(MACHINE + 60 * np.sin(3 * TIME), id="sway"),
        pytest.param(MACHINE * np.where(TIME < 2, 1000, 1), id="stop"),
        pytest.param(MACHINE * np.where(TIME < 3, 1, 1000), id="start"),
        pytest.param(MACHINE * 10 ** (-0.6 * TIME), id="fade"),
        pytest.param(np.rint(MACHINE * np.where(TIME < 2, 9000, 9)).astype(np.int16), id="counts"),
    ],
)
def test_every_second_is_judged_by_itself(round_trip, codec, samples):
    assert prd_by_second(samples, round_trip(samples, codec=codec, prd=17)[0]).max() < 18.2
    assert prd_by_second(samples, round_trip(samples, codec=codec)[0]).max() < 14


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.0137, 0.98), (731, -40)])
def test_the_default_keeps_the_diagnosis(round_trip, codec, gain, offset):
    original = gain * MACHINE + offset
    decoded, info = round_trip(original, codec=codec)
    checks = diagnosis.compare(original, decoded, RATE)
    checks.append(diagnosis.planted_tones(original, RATE, lambda x: round_trip(x, codec=codec)[0]))
    assert len(checks) == 11
    assert [check for check in checks if not check.passed] == []
    assert info.prd == pytest.approx(prdn(original, decoded), rel=0.03)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("value", [0, 1001, -32768, 32767, 0.1, -9.81e7])
def test_a_constant_comes_back_exactly(round_trip, codec, value):
    decoded, info = round_trip(np.full(15_001, value), codec=codec)
    assert np.all(decoded == value)
    assert info.prd == 0


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("length", [1, 2, 63, 1024, 1025, 12_288, 12_289])
def test_any_length_and_the_exact_statistics(round_trip, codec, length):
    counts = np.random.default_rng(length).normal([0, 500, -90], [9, 900, 30_000], (length, 3))
    counts = np.rint(counts).clip(-32768, 32767).astype(np.int16)
    decoded, info = round_trip(counts, codec=codec)
    wide = counts.astype(np.float64)
    assert np.all((wide - decoded).std(axis=0) <= 0.2 * wide.std(axis=0) + 0.01)
    assert info.rms == pytest.approx(wide.std(axis=0), rel=1e-12)
    assert info.mean == pytest.approx(wide.mean(axis=0), rel=1e-12)
    assert list(info.peak) == np.abs(wide).max(axis=0).tolist()
    assert list(info.clipped) == np.isin(counts, [-32768, 32767]).sum(axis=0).tolist()


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("rate", [3, 100, 1000, 3200, 200_000])
def test_any_rate(round_trip, codec, rate):
    decoded, _ = round_trip(MACHINE, rate=rate, codec=codec, prd=10)
    assert 8 < prdn(MACHINE, decoded) < 10.1


def segments_on_the_wire(capture):
    """Each segment or record, with the bytes that its packets took."""
    assembler, sizes = old_wire.Assembler(), {}
    for body in packets.Splitter().feed(capture):
        key = body[0] & ~(packets.FIRST | packets.LAST)
        sizes[key] = sizes.get(key, 0) + len(body) + packets.SEALING_BYTES
        if segment := assembler.feed(body):
            yield segment, sizes.pop(key)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(("bitrate", "least"), [(10_000, 0.3), (40_000, 0.7), (90_000, 0.8)])
def test_the_cap_holds_on_full_scale_noise(round_trip, tmp_path, codec, bitrate, least):
    noise = np.random.default_rng(1).integers(-32768, 32768, (3 * RATE, 3)).astype(np.int16)
    noise[: RATE // 2] = 0
    with pytest.warns(vibzip.VibzipWarning, match="lowered the quality in 100%"):
        decoded, info = round_trip(noise, codec=codec, bitrate=bitrate, wire=tmp_path / "wire")
    assert np.isfinite(decoded).all() and not info.gaps
    assert info.prd == pytest.approx(prdn(noise, decoded), rel=0.03)
    sizes = {}
    for segment, size in segments_on_the_wire((tmp_path / "wire").read_bytes()):
        sizes[segment.position] = sizes.get(segment.position, 0) + 8 * size
    assert least * bitrate < max(sizes.values()) <= bitrate
    for start in (RATE // 2, RATE + 17):
        with pytest.warns(vibzip.VibzipWarning):
            _, second = round_trip(noise[start : start + RATE], codec=codec, bitrate=bitrate)
        assert 8 * second.wire_bytes <= bitrate


def test_only_the_segments_that_the_cap_touched_are_marked(round_trip):
    samples = MACHINE.copy()
    samples[26_000:30_000] += np.random.default_rng(2).normal(0, 1, 4000)
    free, _ = round_trip(samples, prd=17)
    with pytest.warns(vibzip.VibzipWarning, match="lowered the quality in 19%"):
        capped, info = round_trip(samples, prd=17, bitrate=26_000)
    assert info.limited == ((1, 24_576, 36_864),)
    assert np.array_equal(capped[:24_576], free[:24_576])


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"bitrate": 2000}, r"needs at least \d+ bits a second"),
        ({"bitrate": float("nan")}, "above zero"),
        ({"prd": 0}, "--codec raw"),
        ({"prd": 100}, "from 0.5 to 70"),
        ({"codec": "raw", "prd": 5}, "raw is lossless"),
    ],
)
def test_what_cannot_be_met_is_refused(tmp_path, options, fault):
    with pytest.raises(vibzip.InputError, match=fault):
        vibzip.encode(MACHINE, tmp_path / "x.vibz", rate=RATE, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("codec", CODECS)
def test_a_lost_packet_costs_only_its_own_segment(round_trip, tmp_path, codec):
    samples = np.stack([MACHINE, MACHINE[::-1]], axis=1)
    whole, _ = round_trip(samples, codec=codec, wire=tmp_path / "wire")
    frames = (tmp_path / "wire").read_bytes().split(b"\0")
    (tmp_path / "cut").write_bytes(b"\0".join(frames[:70] + frames[71:]))
    with pytest.warns(vibzip.VibzipWarning, match="12288 samples are missing"):
        rest = vibzip.decode(tmp_path / "cut").samples
    assert np.array_equal(rest[np.isfinite(rest)], whole[np.isfinite(rest)])


def test_impacts_do_not_cut_segments_but_a_stop_does(round_trip, tmp_path):
    def starts(samples):
        round_trip(samples)
        with vibzip.open(tmp_path / "x.vibz") as reader:
            return [segment.start for segment in reader.segments()]

    knocks = 0.01 * MACHINE
    knocks[100::3000] += 5
    assert starts(knocks) == list(range(0, len(knocks), 12_288))
    stopping = MACHINE * np.where(np.arange(len(MACHINE)) < 20_000, 1, 0.01)
    assert starts(stopping) == list(accumulate([0, 12_288, 7744, 12_288, 12_288, 12_288]))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("seconds", [0.2, 0.4, 1.0])
def test_a_short_pause_is_kept_up_to_its_edges(round_trip, codec, seconds):
    quiet = (TIME > 2.03) & (2.03 + seconds > TIME)
    samples = MACHINE * np.where(quiet, 1e-3, 1)
    decoded, _ = round_trip(samples, codec=codec)
    assert prdn(samples[quiet][64:-64], decoded[quiet][64:-64]) < 14


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("length", [1, 500, 1200, 2500])
def test_a_burst_is_held_to_the_prd_and_reported_truly(round_trip, codec, length):
    """Its segment is short, and has another gain than the one before."""
    samples = 1e-3 * MACHINE
    samples[30_000 : 30_000 + length] += 1 + MACHINE[:length]
    decoded, info = round_trip(samples, codec=codec, prd=17)
    assert prdn(samples, decoded) < 17.5
    assert info.prd == pytest.approx(prdn(samples, decoded), rel=0.1)


@pytest.mark.parametrize("hertz", [24.7, 49.5])
def test_a_shafts_tone_does_not_bury_the_floor_beside_it(round_trip, hertz):
    resonance = filters.butter(2, [2500, 3500], "bandpass", fs=RATE, output="sos")
    noise = np.random.default_rng(3).normal(size=(2, len(TIME)))
    weak = 0.01 * np.sin(2 * np.pi * 0.4 * hertz * TIME)
    samples = filters.sosfilt(resonance, noise[0]) + 0.01 * noise[1] + weak
    samples += np.sin(2 * np.pi * hertz * TIME)
    checks = diagnosis.compare(samples, round_trip(samples)[0], RATE)
    assert [check for check in checks if not check.passed] == []


def test_a_change_of_gain_gives_the_same_bytes_in_the_gateware(round_trip):
    samples = MACHINE[:6000] * np.where(np.arange(6000) < 3000, 1, 1e-3)
    assert round_trip(samples, prd=17, device="sim", verify=True)[1].prd < 17.1


def test_the_command_line_needs_no_model_and_no_torch(tmp_path, capsys):
    np.save(source := tmp_path / "x.npy", MACHINE)
    arguments = ["encode", str(source), "--rate", str(RATE), "-o", str(tmp_path / "x.vibz")]
    script = f"import sys, vibzip.host.cli as c; c.main({arguments}); print('torch' in sys.modules)"
    text = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "mdct" in text and "keeps the diagnosis" in text and text.endswith("False\n")
    assert main([*arguments, "--prd", "17"]) == 0
    assert "weak bands may be dropped" in capsys.readouterr().out
    assert main(["info", str(tmp_path / "x.vibz"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["prd"] == pytest.approx(17, abs=0.3)
