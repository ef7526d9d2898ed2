"""Compressive sensing from `train` to `decode`."""

import json
import warnings

import numpy as np
import pytest

import vibzip
from vibzip.host.cli import main
from vibzip.model import synthetic
from vibzip.model.metrics import prdn

RATE = synthetic.RATE
KINDS = {"learned": {}, "gaussian": {"recipe": "paper"}, "signs": {"matrix": "signs"}}


@pytest.fixture(scope="module", params=KINDS)
def cs_model(request):
    return vibzip.train(synthetic.gearbox(12_800), rate=RATE, codec="cs", **KINDS[request.param])


@pytest.fixture
def round_trip(cs_model, tmp_path):
    def run(samples, **options):
        result = vibzip.encode(samples, tmp_path / "a", model=cs_model, rate=RATE, **options)
        with vibzip.open(tmp_path / "a") as reader:
            return result, reader.read().samples, reader.monitor.estimates

    return run


@pytest.mark.filterwarnings("error")
def test_the_gateware_gives_the_models_bytes_and_the_signal_comes_back(
    round_trip, cs_model, signal, tmp_path
):
    result, decoded, _ = round_trip(signal[:14_001], device="sim", verify=True, wire=tmp_path / "w")
    assert result.info.codec == "cs"
    assert prdn(signal[:14_001], decoded) == pytest.approx(cs_model.prd, rel=0.15)
    assert cs_model.prd < 30
    assert np.array_equal(vibzip.decode(tmp_path / "w", model=cs_model).samples, decoded)


def test_each_groups_estimate_is_near_its_true_error(round_trip, signal):
    _, decoded, estimates = round_trip(signal)
    assert sum(stop - start for _, start, stop, _ in estimates) == signal.size
    for channel, start, stop, prd in estimates:
        part = slice(start, stop), channel - 1
        assert 0.6 < prd / prdn(signal[part], decoded[part]) < 1.6


def test_the_decoder_notices_what_the_matrix_cannot_see(cs_model, signal, tmp_path):
    unseen = np.linalg.svd(cs_model.matrix).Vh[-1]
    changed = signal[:25_600, 0].copy()
    changed[12_800:] += 3 * np.tile(unseen, 400) * np.repeat(np.resize([1, -1], 400), 32)
    with pytest.warns(vibzip.VibzipWarning):
        vibzip.encode(changed, tmp_path / "a", model=cs_model, rate=RATE)
    with pytest.warns(vibzip.VibzipWarning, match=r"moved away .* first at 1\.0 s in channel 1"):
        vibzip.decode(tmp_path / "a")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rate", "block"), [(12_800, 32), (400, 32)])
def test_a_new_tone_is_noticed_even_by_a_poor_model_or_in_short_segments(
    kind, rate, block, tmp_path
):
    noise = np.random.default_rng(0).normal(size=38_400)
    hiss = np.convolve(noise, [1, 1.2, 0.5], "same")
    changed = hiss[12_800:] + (np.arange(25_600) >= 12_800) * 2 * np.sin(2.9 * np.arange(25_600))
    with warnings.catch_warnings(action="ignore"):
        model = vibzip.train(hiss[:12_800], rate=rate, codec="cs", block=block, **KINDS[kind])
        vibzip.encode(changed, tmp_path / "a", model=model, rate=rate)
    with warnings.catch_warnings(action="error"):
        vibzip.decode(tmp_path / "a", end=12_800 / rate)
    with pytest.warns(vibzip.VibzipWarning, match="moved away"):
        vibzip.decode(tmp_path / "a")


@pytest.mark.filterwarnings("error")
def test_no_false_alarm_from_a_short_tail_or_a_silent_stretch(round_trip, signal):
    for length in (520, 13_330, 13_500):
        round_trip(signal[:length])
    round_trip(signal[:, 0] * (np.abs(np.arange(len(signal)) - 12_800) >= 7000))


@pytest.mark.filterwarnings("error")
def test_every_channel_counts_in_training(signal, tmp_path):
    noisy = signal[:25_600, 1] + np.random.default_rng(0).normal(0, 0.2, 25_600)
    both = np.stack([signal[:25_600, 0], noisy], axis=1)
    model = vibzip.train(both, rate=3200, codec="cs")
    quiet, loud = vibzip.encode(both, tmp_path / "a", model=model, rate=3200).info.channel_prd
    assert 1.5 * quiet < model.prd < loud <= 1.05 * model.worst_prd
    vibzip.decode(tmp_path / "a")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, -9.81])
def test_silence_and_a_constant_decode_as_such(round_trip, value):
    result, decoded, estimates = round_trip(np.full(1000, value))
    assert np.array_equal(decoded, np.full((1000, 1), value))
    assert result.info.prd == estimates[0].prd == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [1, 2, 31, 32, 33, 12_801])
def test_any_length(round_trip, signal, length):
    decoded = round_trip(signal[:length])[1]
    assert decoded.shape == (length, 2)
    assert np.abs(decoded - signal[:length]).max() < 1.5


@pytest.mark.parametrize(
    "options",
    ["--block 33 --measurements 1", "--block 40 --measurements 40", "--dictionary dct"],
)
def test_other_sizes_from_the_command_line(options, signal, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", signal[:6000, 0])
    for line in (
        f"train x.npy --codec cs {options} -o m",
        "encode x.npy --rate 12800 --model m -o x.vibz",
        "decode x.vibz -o y.npy",
    ):
        assert main([*line.split(), "--json"]) == 0
    trained, encoded, decoded = map(json.loads, capsys.readouterr().out.splitlines())
    assert prdn(signal[:6000, 0], np.load("y.npy")) == pytest.approx(encoded["prd"], rel=1e-5)
    assert encoded["prd"] == pytest.approx(trained["training_prd"], rel=0.1)
    assert decoded["estimated_prd"] < 2 * encoded["prd"] + 5
    assert decoded["estimates"][-1]["stop"] == 6000


@pytest.mark.parametrize(
    ("recipe", "measurements", "limit"),
    [("paper", 16, 0.18), ("paper", 10, 0.32), (None, 16, 0.08), (None, 10, 0.13)],
)
def test_cwru_3005_through_the_gateware(recipe, measurements, limit, data_dir, tmp_path):
    samples = vibzip.read(data_dir / "cwru/3005.mat", channels=["DE"]).samples[:, 0]
    training, test = samples[:6400], samples[6400:22_400]
    model = vibzip.train(training, codec="cs", recipe=recipe, measurements=measurements)
    vibzip.encode(test, tmp_path / "a", model=model, rate=12_000, device="sim", verify=True)
    error = vibzip.decode(tmp_path / "a").samples[:, 0] - test
    assert np.linalg.norm(error) / np.linalg.norm(test) <= limit
