"""`mdct` and `aedcst` through the API: what they promise of quality, rate and size."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import signal as filters

import vibzip
from bench import planted, signals
from vibzip.host.cli import main, precompile
from vibzip.host.diagnosis.checks import compare
from vibzip.host.encoding import search
from vibzip.model import synthetic
from vibzip.model.codecs.interface import FULL_SCOPE, Scope
from vibzip.model.codecs.serialised import BUILT_IN
from vibzip.model.metrics import prdn
from vibzip.model.stream import framing

RATE = int(synthetic.RATE)
CODECS = ["mdct", "aedcst"]
RANGES = {"mdct": 1000, "aedcst": 100}
"""How much quieter than the rest of its frame a stretch may be. `aedcst` has 16 bits."""
MACHINE = synthetic.gearbox(5 * RATE, seed=11)
TIME = np.arange(len(MACHINE)) / RATE
MADE = {each.name: each for each in signals.made(60_000, seed=1)}

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def round_trip(tmp_path):
    def run(samples, rate=RATE, **options):
        result = vibzip.encode(samples, tmp_path / "x.vibz", rate=rate, **options)
        return vibzip.decode(tmp_path / "x.vibz").samples.reshape(np.shape(samples)), result

    return run


def failures(original, decoded, scope=FULL_SCOPE, rate=RATE):
    return [check for check in compare(original, decoded, rate, scope) if not check.passed]


def prd_by_second(original, decoded):
    """Above 10 Hz, and without the two short blocks at either end."""
    high_pass = filters.butter(6, 10, "highpass", fs=RATE, output="sos")
    seconds = np.stack([original, original - decoded]).reshape(2, -1, RATE)[..., 128:-128]
    whole, error = filters.sosfiltfilt(high_pass, seconds, padlen=3000).std(axis=2)
    return 100 * error / whole


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.0137, 0.98), (731, -40), (1e-60, 0)])
def test_the_default_keeps_the_diagnosis_and_says_so(round_trip, codec, gain, offset):
    original = gain * MACHINE + offset
    decoded, result = round_trip(original, codec=codec)
    checks = compare(original, decoded, RATE, BUILT_IN[codec].scope)
    assert max(check.share for check in checks) <= search.MARGIN
    assert result.checked == (True, len(checks), len(original), ())
    assert result.info.prd == pytest.approx(prdn(original, decoded), rel=0.03)
    assert result.info.bits_per_sample < {"mdct": 2.5, "aedcst": 3.3}[codec]


def test_a_fault_that_is_yet_to_come_gets_through(round_trip):
    for check in planted.tones, planted.faults:
        assert check(MACHINE, RATE, lambda x: round_trip(x)[0], (0.1, 0.37)).passed


@pytest.mark.parametrize("name", MADE)
def test_the_hard_signals(round_trip, name):
    for samples in list(MADE[name].variants())[::3]:
        decoded, result = round_trip(samples)
        assert failures(samples, decoded) == []
        assert result.checked.passed
        assert result.info.bits_per_sample < 4.6


@pytest.mark.parametrize(("board", "depth_db"), [("icebreaker", 60), ("ulx3s-25f", 80)])
@pytest.mark.parametrize("name", [None, *(name for name in MADE if MADE[name].running)])
def test_a_node_passes_without_being_checked(round_trip, board, depth_db, name):
    samples = MADE[name].samples if name else MACHINE
    decoded, result = round_trip(samples, board=board)
    assert failures(samples, decoded, Scope(depth_db)) == []
    assert (result.blocks, result.checked) == ((1024,), None)
    assert "not checked" in result.quality and "keeps" not in result.quality


@pytest.mark.parametrize(("board", "depth_db"), [("icebreaker", 60), ("ulx3s-25f", 80)])
def test_a_node_passes_on_snapshots_too(round_trip, board, depth_db):
    for snapshot in MACHINE.reshape(-1, 2560)[::3]:
        assert failures(snapshot, round_trip(snapshot, board=board)[0], Scope(depth_db)) == []


@pytest.mark.parametrize("length", [1, 2, 3, 16, 17, 33, 64, 65, 200, 1023, 1025, 2560, 8193])
def test_a_snapshot_of_any_length_passes_and_costs_what_its_samples_cost(
    round_trip, length, tmp_path
):
    decoded, result = round_trip(MACHINE[:length])
    assert failures(MACHINE[:length], decoded) == []
    assert result.checked.passed
    assert (tmp_path / "x.vibz").stat().st_size <= 110 + min(3 * length, 210 + 0.5 * length)


def test_a_long_recording_is_checked_where_it_is_most_impulsive(round_trip, monkeypatch):
    monkeypatch.setattr("vibzip.host.diagnosis.sampling._SHORT_LENGTH", 1 << 16)
    samples, checked, checker = np.tile(MACHINE, 8), [], search.Checker.__init__
    samples[77_777] += 40

    def note(self, channel, stretches, setting):
        checked.extend(stretches)
        checker(self, channel, stretches, setting)

    monkeypatch.setattr(search.Checker, "__init__", note)
    decoded, result = round_trip(samples)
    assert any(77_777 in stretch for stretch in checked)
    assert result.checked.samples == sum(map(len, checked)) == 1 << 17
    assert "where checked" in result.quality and "26% of the samples" in result.quality
    assert failures(samples, decoded) == []


def test_a_long_recording_is_checked_at_its_peak(round_trip, monkeypatch):
    """Noise on a clipped stretch raises the crest factor of the whole."""
    monkeypatch.setattr("vibzip.host.diagnosis.sampling._SHORT_LENGTH", 1 << 16)
    samples = np.tile(MACHINE, 8)
    samples[:90_000] = (30 * samples[:90_000]).clip(-9, 9)
    samples[400_000] += 5
    assert failures(samples, round_trip(samples)[0]) == []


def test_a_gap_hides_no_part_of_a_short_recording(round_trip):
    samples = MACHINE.copy()
    samples[:20_000], samples[20_000] = samples[:20_000].clip(-0.5, 0.5), np.nan
    with pytest.warns(vibzip.VibzipWarning, match="1 samples are missing"):
        decoded, result = round_trip(samples)
    assert result.checked.samples == len(samples) - 1
    assert failures(samples[:20_000], decoded[:20_000]) == []


@pytest.mark.parametrize("options", [{}, {"prd": 17}, {"codec": "aedcst"}], ids=str)
@pytest.mark.parametrize("mark", [1e7, -9.9e37])
@pytest.mark.parametrize(
    "places", [[0], [8192], [63_999], [20_000, 20_001, 20_300, 50_000]], ids=str
)
def test_an_overload_mark_costs_the_vibration_beside_it_nothing(round_trip, options, mark, places):
    samples = MACHINE.copy()
    samples[places] = mark
    decoded, result = round_trip(samples, **options)
    assert np.all(decoded[places] == mark) and not result.info.gaps
    assert prdn(np.delete(samples, places), np.delete(decoded, places)) <= 17


def test_a_slow_node_keeps_its_block(round_trip):
    decoded, result = round_trip(MACHINE[:3000], rate=100, board="ulx3s-25f")
    assert result.blocks == (1024,) and failures(MACHINE[:3000], decoded, rate=100) == []


@pytest.mark.parametrize("hertz", [50, 997, 3333.3])
def test_a_pure_tone_passes(round_trip, hertz):
    _, result = round_trip(np.sin(2 * np.pi * hertz * TIME[:50_001]))
    assert result.checked.passed and result.info.bits_per_sample < 4


@pytest.mark.parametrize("options", [{}, {"board": "ulx3s-25f"}], ids=str)
@pytest.mark.parametrize("length", [100, 300, 1000, 2560])
def test_a_short_recording_is_not_held_far_under_its_prd(round_trip, options, length):
    assert 12 < prdn(MACHINE[:length], round_trip(MACHINE[:length], prd=17, **options)[0]) <= 17


def test_what_cannot_pass_is_said(round_trip, monkeypatch):
    monkeypatch.setitem(vibzip.host.diagnosis.checks.LIMITS, "Kurtosis", (1e-12, "%"))
    with pytest.warns(vibzip.VibzipWarning, match="does not pass Kurtosis on channel 1"):
        _, result = round_trip(MACHINE[:3000])
    assert not result.checked.passed and "keeps" not in result.quality


def test_a_decoded_signal_can_be_encoded_again(round_trip):
    once = round_trip(MACHINE)[0]
    assert failures(once, round_trip(once)[0]) == []


def test_the_block_suits_each_channel(round_trip):
    random = np.random.default_rng(0)
    tones = np.sin(np.outer(TIME * RATE, random.uniform(0.1, 3, 40))).sum(axis=1)
    impacts = random.normal(size=len(TIME)) * (0.03 + np.exp(-(TIME * RATE % 411) / 15))
    samples = np.stack([tones + random.normal(0, 0.2, len(TIME)), impacts], axis=1)
    assert round_trip(samples, prd=17)[1].blocks == (8192, 64)
    assert round_trip(samples, prd=17, block=np.int64(256))[1].blocks == (256, 256)
    assert round_trip(samples, prd=17, rate=3000)[1].blocks == (2048, 64)
    assert round_trip(samples, prd=17, segment=0.1)[1].blocks == (1024, 64)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("seconds", [0.005, 0.1, 1])
def test_the_edges_of_segments_leave_no_trace(round_trip, tmp_path, codec, seconds):
    """A click would show in the band that the low-pass filter has emptied."""
    samples = filters.sosfilt(filters.butter(8, 0.4, output="sos"), MACHINE) + np.sin(20 * TIME)
    decoded, _ = round_trip(samples, codec=codec, segment=seconds)
    assert failures(samples, decoded, BUILT_IN[codec].scope) == []
    with vibzip.open(tmp_path / "x.vibz") as reader:
        longest = max(each.stop - each.start for each in reader.segments())
    assert seconds * RATE / 2 < longest <= seconds * RATE


@pytest.mark.parametrize("snr", [10, 20, 60])
def test_an_snr_holds_in_every_band(round_trip, snr):
    decoded, result = round_trip(MACHINE, snr=snr)
    powers = filters.welch(np.stack([MACHINE, MACHINE - decoded]), nperseg=128)[1]
    assert snr - 0.8 < 10 * np.log10(powers[0] / powers[1]).min() < snr + 4
    assert result.checked.passed and f"SNR {snr} dB" in result.quality


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("prd", [0.5, 1, 5, 17, 40, 70])
def test_a_set_prd_is_held_closely_and_reported(round_trip, codec, prd):
    decoded, result = round_trip(MACHINE, codec=codec, prd=prd)
    # At 70, a few lines are all that is left, and the error moves in large steps.
    assert (0.94 if prd < 70 else 0.8) * prd < prdn(MACHINE, decoded) <= prd
    assert result.info.prd == pytest.approx(prdn(MACHINE, decoded), rel=0.03)
    assert result.checked is None


def uneven(fall):
    """Signals whose seconds differ. Their level changes by a factor of `fall`."""
    return {
        "gravity": 0.01 * MACHINE + 9.81,
        "ramp": MACHINE + 200 * TIME,
        "slow sway": MACHINE + 60 * np.sin(3 * TIME),
        "3 Hz, 50 times the vibration": MACHINE + 35 * np.sin(19 * TIME),
        "stop": MACHINE * np.where(TIME < 2, fall, 1),
        "start": MACHINE * np.where(TIME < 3, 1, fall),
        "halved": MACHINE * np.where(TIME < 2, 2, 1),
        "fade": MACHINE * 10 ** (-0.6 * TIME),
        "counts": np.rint(MACHINE * np.where(TIME < 2, 9000, 9000 / fall)).astype(np.int16),
    }


@pytest.mark.parametrize("options", [{}, {"codec": "aedcst"}, {"board": "icebreaker"}], ids=str)
@pytest.mark.parametrize("name", uneven(1))
def test_every_second_is_judged_by_itself(round_trip, options, name):
    samples = uneven(RANGES[options.get("codec", "mdct")])[name]
    assert prd_by_second(samples, round_trip(samples, prd=17, **options)[0]).max() < 19


@pytest.mark.parametrize("hertz", [14, 25])
def test_a_strong_tone_just_above_10_hz_counts_as_vibration(round_trip, hertz):
    samples = MACHINE + 3 * np.sin(2 * np.pi * hertz * TIME)
    assert 13 < prdn(samples, round_trip(samples, prd=17)[0]) <= 17  # 4 if taken for drift


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("length", [1, 500, 1200, 2500])
@pytest.mark.parametrize("place", [30_000, -2501])
def test_a_burst_is_held_to_the_prd_and_reported_truly(round_trip, codec, length, place):
    samples = MACHINE / RANGES[codec]
    samples[place : place + length] += 1 + MACHINE[:length]
    decoded, result = round_trip(samples, codec=codec, prd=17)
    assert prdn(samples, decoded) <= 17
    assert result.info.prd == pytest.approx(prdn(samples, decoded), rel=0.2)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("seconds", [0.2, 0.4, 1.0])
def test_a_short_pause_is_kept_up_to_its_edges(round_trip, codec, seconds):
    quiet = (TIME > 2.03) & (2.03 + seconds > TIME)
    samples = MACHINE * np.where(quiet, 1 / RANGES[codec], 1)
    decoded, _ = round_trip(samples, codec=codec)
    assert prdn(samples[quiet][64:-64], decoded[quiet][64:-64]) < 25


@pytest.mark.parametrize("options", [{}, {"codec": "aedcst"}, {"board": "icesugar"}], ids=str)
@pytest.mark.parametrize("value", [0, 1001, -32768, 32767, 0.1, -9.81e7, (1 << 24) - 1])
def test_a_constant_comes_back_exactly(round_trip, options, value):
    decoded, result = round_trip(np.full(15_001, value), segment=0.3, **options)
    assert np.all(decoded == value)
    assert result.info.prd == 0 and result.info.bits_per_sample < 0.3


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("bits", [16, 24])
@pytest.mark.parametrize("length", [1, 2, 63, 1024, 1025, 12_289])
def test_counts_keep_their_scale_and_their_exact_statistics(round_trip, codec, bits, length):
    limit, random = 1 << bits - 1, np.random.default_rng(length)
    counts = random.normal([0, 500, -90], [9, limit / 40, limit], (length, 3))
    counts = np.rint(counts).clip(-limit, limit - 1).astype(np.int32)
    decoded, result = round_trip(counts, codec=codec)
    wide, info = counts.astype(np.float64), result.info
    assert np.all(np.sqrt(((wide - decoded) ** 2).mean(axis=0)) <= 0.3 * wide.std(axis=0))
    assert info.rms == pytest.approx(wide.std(axis=0), rel=1e-12)
    assert info.mean == pytest.approx(wide.mean(axis=0), rel=1e-12)
    assert list(info.peak) == np.abs(wide).max(axis=0).tolist()
    if length > 2:
        assert list(info.clipped) == np.isin(counts, [-limit, limit - 1]).sum(axis=0).tolist()


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("rate", [1e-3, 3, 100, 1000, 3200, 500_000, 1e9])
def test_any_rate(round_trip, codec, rate):
    assert 2 < prdn(MACHINE, round_trip(MACHINE, rate=rate, codec=codec, prd=10)[0]) <= 10
    assert round_trip(MACHINE, rate=rate, codec=codec)[1].checked.passed


@pytest.mark.parametrize("options", [{}, {"prd": 17}, {"board": "icebreaker"}, {"codec": "aedcst"}])
def test_gaps_come_back_as_gaps(round_trip, options):
    samples = np.stack([MACHINE, MACHINE[::-1], np.full(len(MACHINE), np.nan)], axis=1)
    gaps = [(1, 0, 5), (1, 6, 7), (1, 107, 9000), (1, 40_000, 40_001), (2, 63_990, 64_000)]
    for channel, start, stop in gaps:
        samples[start:stop, channel - 1] = np.nan
    with pytest.warns(vibzip.VibzipWarning, match="72910 samples are missing"):
        decoded, result = round_trip(samples, **options)
    assert np.array_equal(np.isnan(decoded), np.isnan(samples))
    assert list(result.info.gaps) == [*gaps, (3, 0, 64_000)]
    for channel, run in (0, slice(7, 107)), (0, slice(9000, 40_000)), (1, slice(63_990)):
        assert prdn(samples[run, channel], decoded[run, channel]) < 20


def bits_by_second(capture):
    """The most bits that the segments of one position take, with any record there."""
    receiver, sizes = framing.Receiver(), {}
    for segment in receiver.feed(capture):
        size = 8 * framing.wire_bytes(segment, 244)
        sizes[segment.position] = sizes.get(segment.position, 0) + size
    return max(sizes.values())


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(("bitrate", "least"), [(12_000, 0.3), (40_000, 0.65), (80_000, 0.75)])
def test_the_cap_holds_on_full_scale_noise(round_trip, tmp_path, codec, bitrate, least):
    noise = np.random.default_rng(1).integers(-32768, 32768, (3 * RATE, 3)).astype(np.int16)
    noise[: RATE // 2] = 0
    options = {"codec": codec, "bitrate": bitrate}
    with pytest.warns(vibzip.VibzipWarning, match="lowered the quality in 100%"):
        decoded, result = round_trip(noise, segment=1, wire=tmp_path / "wire", **options)
    assert np.isfinite(decoded).all() and result.checked is None
    assert result.info.prd == pytest.approx(prdn(noise, decoded), rel=0.03)
    assert least * bitrate < bits_by_second((tmp_path / "wire").read_bytes()) <= bitrate
    for start in (RATE // 2, RATE + 17):
        with pytest.warns(vibzip.VibzipWarning):
            _, second = round_trip(noise[start : start + RATE], **options)
        assert 8 * second.info.wire_bytes <= bitrate


@pytest.mark.parametrize("codec", CODECS)
def test_a_cap_of_a_third_of_a_bit_is_used_and_reported_truly(round_trip, codec):
    with pytest.warns(vibzip.VibzipWarning, match="lowered the quality"):
        decoded, result = round_trip(MACHINE, codec=codec, bitrate=4000)
    assert prdn(MACHINE, decoded) < {"mdct": 45, "aedcst": 75}[codec]
    assert result.info.prd == pytest.approx(prdn(MACHINE, decoded), rel=0.03)


def test_only_the_segments_that_the_cap_touched_are_marked(round_trip):
    samples, options = MACHINE.copy(), {"prd": 17, "segment": 1, "block": 1024}
    samples[26_000:30_000] += np.random.default_rng(2).normal(0, 1, 4000)
    with pytest.warns(vibzip.VibzipWarning, match="lowered the quality in 19%"):
        capped, result = round_trip(samples, bitrate=26_000, **options)
    assert result.info.limited == ((1, 24_576, 36_864),)
    assert np.array_equal(capped[:24_000], round_trip(samples, bitrate=1e6, **options)[0][:24_000])


def test_a_cap_that_is_never_felt_leaves_the_checks_true(round_trip):
    decoded, result = round_trip(MACHINE, bitrate=100_000)
    assert result.checked.passed and failures(MACHINE, decoded) == []


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"bitrate": 2000}, r"needs at least \d+ bits a second"),
        ({"bitrate": float("nan")}, "above zero"),
        ({"prd": 0}, "--codec raw"),
        ({"prd": 100}, "from 0.5 to 70"),
        ({"snr": 0}, "from 6 to 80"),
        ({"snr": 20, "prd": 5}, "give one of them"),
        ({"snr": 60, "codec": "aedcst"}, "50 dB at most"),
        ({"snr": 60, "board": "icebreaker"}, "icebreaker reaches an --snr of 40 dB at most"),
        ({"block": 1000}, "one of 64, 128"),
        ({"block": 128, "codec": "aedcst"}, "one of 64$"),
        ({"block": 2048, "board": "icebreaker"}, "longer than what the icebreaker holds"),
        ({"block": 2048, "segment": 0.1}, "longer than a segment"),
        ({"block": 8192, "prd": 17, "rate": 8000}, "longer than a second"),
        ({"segment": 0.001}, "longer than a segment"),
        ({"segment": -1}, "above zero"),
        ({"board": "pico"}, "icebreaker"),
        ({"packet": 19}, "from 20 to 256"),
        ({"codec": "raw", "prd": 5}, "raw is lossless"),
        ({"device": "sim", "snr": 20}, "leave out --snr"),
    ],
)
def test_what_cannot_be_met_is_refused(tmp_path, options, fault):
    with pytest.raises(vibzip.InputError, match=fault):
        vibzip.encode(MACHINE, tmp_path / "x.vibz", **{"rate": RATE} | options)
    assert not list(tmp_path.iterdir())


def test_the_gateware_promises_nothing_that_was_not_checked(round_trip):
    samples = MACHINE[:6000] * np.where(np.arange(6000) < 3000, 1, 1e-3)
    _, result = round_trip(samples, prd=17, device="sim", verify=True)
    assert result.info.prd < 17.1
    assert result.checked is None and "not checked" in result.quality


def test_the_decoder_can_be_compiled_with_no_encoder(monkeypatch):
    decoded = []
    monkeypatch.setattr(precompile.synthesis, "join", lambda edge, _: decoded.append(edge.folded))
    precompile.main()
    assert decoded[0].tolist() == [0] * 64


def test_the_command_line_needs_no_model_no_torch_and_no_scipy_signal(tmp_path, capsys):
    np.save(source := tmp_path / "x.npy", MACHINE)
    arguments = ["encode", str(source), "--rate", str(RATE), "-o", str(tmp_path / "x.vibz")]
    heavy = "{'torch', 'scipy.signal', 'matplotlib'} & set(sys.modules)"
    script = f"import sys, vibzip.host.cli as c; c.main({arguments}); print({heavy})"
    text = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "keeps the diagnosis: all 1" in text and text.endswith("set()\n")
    assert main([*arguments, "--prd", "17"]) == 0
    assert "weak bands may be dropped" in capsys.readouterr().out
    assert main(["info", str(tmp_path / "x.vibz"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["prd"] == pytest.approx(17, abs=0.3)
    assert main([*arguments, "--snr", "20", "--block", "512", "--segment", "2", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["blocks"] == [512] and facts["checked"]["passed"]
