import numpy as np
import pytest

import vibzip
from vibzip.host.diagnosis import checks as diagnosis
from vibzip.host.training.rotations import train_basis
from vibzip.model import synthetic
from vibzip.model.codecs import serialised
from vibzip.model.codecs.lapped.learned import cosine_basis
from vibzip.model.metrics import prdn

RATE = synthetic.RATE
SEEN, UNSEEN = synthetic.gearbox(40_000, seed=1), synthetic.gearbox(60_000, seed=2)


def tones(length, seed):
    phases = np.random.default_rng(seed).uniform(0, 7, 40)
    speeds = np.random.default_rng(0).uniform(0.1, 3, 40)
    noise = np.random.default_rng(seed).normal(0, 0.2, length)
    return np.sin(np.arange(length)[:, None] * speeds + phases).sum(axis=1) + noise


def impacts(length, seed):
    random = np.random.default_rng(seed)
    return random.normal(size=length) * (0.03 + np.exp(-(np.arange(length) % 411) / 15))


def bits(tmp_path, samples, **options):
    return vibzip.encode(samples, tmp_path / "x.vibz", rate=RATE, **options).info.bits_per_sample


def passes(tmp_path, original, scope):
    decoded = vibzip.decode(tmp_path / "x.vibz").samples[:, 0]
    return all(check.passed for check in diagnosis.compare(original, decoded, RATE, scope))


@pytest.mark.parametrize(("machine", "block"), [(tones, 8192), (impacts, 64)])
def test_the_block_suits_the_signal(machine, block):
    model = vibzip.train(machine(60_000, 1), rate=RATE, prd=17)
    assert (model.geometry.block, model.prd) == (block, 17)
    assert f"at PRD 17: {block} " in model.reason


@pytest.mark.parametrize("options", [{}, {"prd": 17}, {"board": "icebreaker"}], ids=str)
def test_a_model_saves_bits_on_its_own_machine(tmp_path, options):
    model, unseen = vibzip.train(tones(60_000, 1), rate=RATE), tones(30_000, 2)
    without = bits(tmp_path, unseen, **options)
    assert bits(tmp_path, unseen, model=model, **options) < 0.98 * without


def test_a_node_keeps_a_safe_block_whatever_its_model_learned(tmp_path):
    """Short blocks suit impacts, but lose displacement and the floor between lines."""
    assert vibzip.train(impacts(60_000, 1), rate=RATE).geometry.block >= 1024
    model = vibzip.train(impacts(60_000, 1), rate=RATE, block=64)
    bits(tmp_path, UNSEEN, model=model, board="ulx3s-25f")
    assert passes(tmp_path, UNSEEN, model.scope)


def test_the_choice_keeps_to_the_board():
    model = vibzip.train(tones(60_000, 1), rate=RATE, prd=17, board="icebreaker")
    assert model.geometry.block == 1024 and "2048" not in model.reason
    with pytest.raises(vibzip.InputError, match="2048"):
        vibzip.train(SEEN, rate=RATE, block=2048, board="icebreaker")


@pytest.mark.parametrize("codec", ["mdct", "aedcst"])
def test_a_model_serves_a_louder_or_quieter_machine_and_any_quality(tmp_path, codec):
    model = vibzip.train(SEEN, rate=RATE, codec=codec)
    vibzip.save_model(model, tmp_path / "m.vibm")
    costs = []
    for gain in (0.1, 1, 10):
        costs.append(bits(tmp_path, gain * UNSEEN, model=tmp_path / "m.vibm"))
        assert passes(tmp_path, gain * UNSEEN, model.scope)
    assert max(costs) < 1.02 * min(costs)
    for prd in (3, 25):
        usual = bits(tmp_path, UNSEEN, prd=prd, codec=codec)
        assert bits(tmp_path, UNSEEN, prd=prd, model=model) < 1.01 * usual


@pytest.mark.parametrize("codec", ["mdct", "aedcst"])
def test_a_model_of_another_machine_lowers_no_quality(tmp_path, codec):
    model = vibzip.train(tones(60_000, 1), rate=RATE, codec=codec)
    for other in UNSEEN, impacts(60_000, 2):
        without, cost = bits(tmp_path, other, codec=codec), bits(tmp_path, other, model=model)
        assert passes(tmp_path, other, model.scope)
        # A file can leave the spectrum unused, but not the matrix.
        assert cost <= {"mdct": 1.002, "aedcst": 1.15}[codec] * without


@pytest.mark.parametrize("codec", ["mdct", "aedcst"])
@pytest.mark.parametrize(("bitrate", "worst"), [(6000, 90), (10_000, 70), (16_000, 45)])
def test_a_tight_cap_still_lets_a_trained_model_through(tmp_path, codec, bitrate, worst):
    model = vibzip.train(SEEN, rate=RATE, codec=codec)
    with pytest.warns(vibzip.VibzipWarning, match="lowered the quality"):
        assert 0.5 < bits(tmp_path, UNSEEN, model=model, bitrate=bitrate) * RATE / bitrate < 1
    assert prdn(UNSEEN, vibzip.decode(tmp_path / "x.vibz").samples[:, 0]) < worst


def test_the_matrix_stays_orthogonal_and_gathers_a_tone():
    samples = np.sin(1.0 * np.arange(30_000)) + np.random.default_rng(0).normal(0, 0.01, 30_000)
    basis = train_basis([samples], prd=5, seed=0)
    assert np.abs(basis @ basis.T - np.eye(64)).max() < 1e-9
    assert np.abs(basis - cosine_basis()).max() > 0.01
    assert np.array_equal(basis[:3], cosine_basis()[:3])


def test_training_repeats_itself():
    first, second = (vibzip.train(SEEN, rate=RATE, codec="aedcst", seed=3) for _ in range(2))
    assert serialised.to_bytes(first) == serialised.to_bytes(second)


@pytest.mark.parametrize(
    "signals",
    [
        [SEEN[:2048]],
        [SEEN[:5000], SEEN[:9], np.zeros(7000)],
        [np.tile(SEEN, (16, 1)).T],
        [np.arange(9000) // 8999],
    ],
    ids=["short", "mixed", "many", "silent but for its end"],
)
def test_little_or_much_data(tmp_path, signals):
    model = vibzip.train(*signals, rate=RATE, prd=17)
    assert bits(tmp_path, UNSEEN, model=model) < 1.5


@pytest.mark.parametrize(
    ("samples", "options", "fault"),
    [
        (SEEN[:2000], {}, "at least 2048"),
        (np.ones(9000), {}, "not constant"),
        (SEEN, {"block": 100}, "one of 64, 128"),
        (SEEN, {"codec": "aedcst", "block": 128}, "one of 64, not"),
        (SEEN, {"recipe": "paper", "prd": 17}, "--prd is for mdct and aedcst"),
        (SEEN, {"codec": "mdct", "recipe": "paper"}, "neither paper"),
    ],
)
def test_what_cannot_be_trained_is_refused(samples, options, fault):
    with pytest.raises(vibzip.InputError, match=fault):
        vibzip.train(samples, **{"rate": RATE} | options)
