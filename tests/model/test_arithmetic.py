"""The integer stages against outside references, and their worst cases."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import fft

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.blank import blank_model
from vibzip.model.dsp import dcst, fixed, tanh
from vibzip.model.errors import InputError
from vibzip.model.metrics import Distortion, metrics
from vibzip.model.stream.scaling import Scaling, to_counts
from vibzip.sim.stimuli import AEDCST, extreme_model, worst_for_dcst, worst_for_dense

WORDS = np.arange(-32768, 32768)


def scipy_dcst(rows):
    """The paper's Algorithm 1."""
    result = fft.dct(rows.astype(float), norm="ortho")
    for start in (1, 2, 4, 8, 16, 32):
        result[:, start : 2 * start] = fft.idct(result[:, start : 2 * start], norm="ortho")
    return result


def test_the_dcst_matrix_is_the_papers():
    np.testing.assert_allclose(dcst.matrix(LATENT), scipy_dcst(np.eye(LATENT)).T, atol=1e-12)


def test_the_butterflies_are_few_and_compute_the_dcst():
    assert len(dcst.network(LATENT).butterflies) == 375
    noise = np.random.default_rng(0).integers(-4093, 4094, (500, LATENT))
    for blocks in (noise, worst_for_dcst()):
        error = dcst.transform(blocks) - scipy_dcst(blocks)
        assert np.abs(error).max() < 8
        assert error.std() < 1.2


def test_the_butterflies_run_backward_are_the_inverse():
    rows = np.random.default_rng(1).standard_normal((5, LATENT), np.float32)
    memory = np.zeros((LATENT, dcst.LANES), np.float32)
    dcst.invert_lanes(rows, memory.ravel())
    np.testing.assert_allclose(memory.T[:5], rows @ dcst.matrix(LATENT), atol=1e-5)


def test_tanh_is_close_and_odd():
    error = np.abs(tanh.tanh(WORDS) - 4096 * np.tanh(WORDS / 4096))
    assert error.max() < 4.5
    assert error[np.abs(WORDS) < 4096].max() < 2
    assert np.array_equal(tanh.tanh(WORDS[1:]), -tanh.tanh(-WORDS[1:]))


@pytest.mark.parametrize("shift", [0, 9, 15])
def test_dense_is_exact_up_to_the_edge_of_its_sum(shift):
    model = extreme_model(shift=shift)
    blocks = np.r_[worst_for_dense(model), np.random.default_rng(0).integers(-99, 99, (20, 80))]
    exact = blocks.astype(np.int64) @ model.weights.T.astype(np.int64) + model.biases
    assert 2**31 - 2**16 < np.abs(exact).max() < 2**31
    result = fixed.dense(blocks, model.weights, model.biases, shift)
    assert np.array_equal(result, np.clip(exact >> shift, -32768, 32767))


def test_quantise_keeps_only_what_exceeds_the_threshold():
    values = np.array([[-32768, -101, -100, 0, 100, 101, 102, 32767]])
    levels = fixed.quantise(values, np.full(8, 100, np.int16), np.full(8, 16384, np.int16))
    assert levels.tolist() == [[-8192, -25, 0, 0, 0, 25, 26, 8192]]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"weights": np.full((64, 80), 820, np.int16)}, "overflow"),
        ({"biases": np.full(64, -(2**31), np.int32)}, "overflow"),
        ({"weights": np.eye(64, 80, dtype=np.int16) * 2048}, "12 bits"),
        ({"weights": np.zeros((80, 64), np.int16)}, "shape"),
        ({"scales": np.full(64, -1, np.int16)}, "negative"),
        ({"steps": np.full(64, np.nan, np.float32)}, "finite"),
        ({"shift": 16}, "shift"),
        ({"prd": -1.0}, "training"),
    ],
)
def test_a_model_that_the_gateware_could_not_hold_is_refused(change, fault):
    with pytest.raises(InputError, match=fault):
        replace(blank_model(AEDCST), **change)


def test_scaling_never_clips_and_loses_under_half_a_count():
    random = np.random.default_rng(0)
    for _ in range(200):
        level, offset = 10 ** random.uniform(-30, 30), random.choice([0, 1, -1e6])
        values = level * (offset + random.standard_t(random.choice([1, 30]), 5000))
        counts, scaling = to_counts(values)
        assert Scaling.split(scaling.to_bytes() + b"rest") == (scaling, b"rest")
        assert np.abs(scaling.restore(counts) - values).max() <= 0.501 * scaling.unit
        assert 660 < counts.std() < 790 or (counts.std() < 660 and np.abs(counts).max() > 3000)
        assert scaling.energy == pytest.approx(np.square(counts, dtype=float).sum(), rel=1e-7)


def test_the_papers_metrics_on_a_case_worked_by_hand():
    result = metrics([3, 1, 3, 1], [3, 1, 3, 2], stored_bytes=2, peak=5)
    assert result.cr == 8
    assert result.prd == pytest.approx(100 / 20**0.5)
    assert result.prdn == pytest.approx(50)
    assert result.rms == pytest.approx(10)
    assert result.qs == pytest.approx(8 * 20**0.5 / 100)


@pytest.mark.parametrize(("decoded", "size"), [([1], 1), ([[1, 2], [3, 4]], 1), ([1, 2, 3, 4], 0)])
def test_metrics_of_signals_that_do_not_match_are_refused(decoded, size):
    with pytest.raises(InputError):
        metrics([1, 2, 3, 4], decoded, size)


def test_distortion_in_pieces_is_that_of_the_whole():
    values = 1e9 + np.random.default_rng(0).normal(size=1000).cumsum()
    gathered = Distortion()
    for piece in np.split(values, [1, 300, 301]):
        gathered.add(piece, piece + 0.5)
    assert gathered.variation == pytest.approx(1000 * values.var(), rel=1e-6)
    assert gathered.error == pytest.approx(250)
