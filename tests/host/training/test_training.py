from dataclasses import replace

import numpy as np
import pytest

import vibzip
from vibzip.host.formats.checks import to_recording
from vibzip.host.training.aedcst import fit, fixed_point_cost, to_model, tune_phi
from vibzip.host.training.blocks import TrainingSet
from vibzip.model import synthetic
from vibzip.model.codecs import serialised
from vibzip.model.codecs.weights import starting_weights
from vibzip.model.metrics import prdn


def test_fixed_point_adds_under_a_fifth_to_the_prd(signal):
    data = TrainingSet([to_recording(signal[:, 0], synthetic.RATE)], 80)
    assert 0 < abs(fixed_point_cost(data, tune_phi(data, fit(data)), signal[:, 1])) < 0.2


@pytest.mark.parametrize("xi", [0.4, 0.5])
def test_thresholds_fall_until_the_stop_rule(signal, xi):
    data = TrainingSet([to_recording(signal, synthetic.RATE)], 80)
    assert np.mean(fit(data, xi).latent(data.survey() / data.peak) == 0) == pytest.approx(
        xi, abs=0.01
    )


def test_the_optimiser_repairs_spoilt_weights(signal):
    data = TrainingSet([to_recording(signal, synthetic.RATE)], 80)
    blocks = data.survey() / data.peak
    start = starting_weights(blocks, 0.6)
    noise = np.random.default_rng(0).normal(0, 0.3 * start.w1.std(), start.w1.shape)
    spoilt = replace(start, w1=start.w1 + noise, t=3 * start.t)
    before, after = (
        prdn(blocks, w.output(w.scaled(blocks))) for w in (spoilt, fit(data, start=spoilt))
    )
    assert after < before / 2


def test_the_seed_decides_the_model(signal):
    models = [vibzip.train(signal[:4000], recipe="paper", xi=0.8, seed=seed) for seed in (1, 1, 2)]
    first, again, other = map(serialised.to_bytes, models)
    assert first == again != other


def test_a_pure_tone_trains_and_comes_back(tmp_path):
    tone = np.sin(2 * np.pi * np.arange(8000) / 40)
    result = vibzip.encode(
        tone, tmp_path / "a", model=vibzip.train(tone, recipe="paper"), rate=8000
    )
    assert result.info.prd < 3


def test_no_window_spans_two_segments_or_channels():
    ramps = np.arange(2000.0)[:, None] * [1, 1]
    data = TrainingSet([to_recording(ramps, rate=800)], 80)
    assert data.windows == 2 * (721 + 721 + 321)
    assert (np.diff(data.survey().astype(int)) > 0).all()


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.arange(1599.0), "1599 samples, and blocks of 80 need at least 1600"),
        (np.ones(9000), "stretches that vary"),
    ],
)
def test_too_little_to_learn_from(samples, message):
    with pytest.raises(vibzip.InputError, match=message):
        vibzip.train(samples, recipe="paper")


REAL = {
    "seu": ("seu/five_runs.csv", 3, 5120),
    "spectraquest": ("spectraquest/h30hz30.csv", "a1", 12_800),
    "cwru": ("cwru/105.mat", "DE", 12_000),
}


@pytest.mark.parametrize("name", REAL)
def test_real_recordings_through_the_gateware(name, data_dir, tmp_path):
    path, channel, rate = REAL[name]
    samples = vibzip.read(data_dir / path, channels=[channel]).samples[:, 0]
    training, test = np.split(samples, [len(samples) // 5])
    data = TrainingSet([to_recording(training, rate)], 80)
    weights = tune_phi(data, fit(data))
    assert abs(fixed_point_cost(data, weights, test)) < 0.2
    model = to_model(data, weights)
    options = {"model": model, "rate": rate, "device": "sim", "verify": True}
    stored = vibzip.encode(test, tmp_path / "a", **options).info.payload_bytes
    result = vibzip.metrics(test, vibzip.decode(tmp_path / "a").samples, stored)
    assert result.prdn < 21
    if name == "seu":
        assert result.cr >= 9.5
        assert result.cr / result.prdn >= 0.55
