from functools import cache

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import butter, lfilter

from vibzip.host.codecs.sparse.bases import BASES
from vibzip.host.codecs.sparse.design import fit, recover
from vibzip.host.codecs.sparse.recovery import energy
from vibzip.host.formats.reading import read
from vibzip.model.errors import InputError

KINDS = ["gaussian", "learned"]


def split(signal):
    signal = (signal - signal[:6400].mean()) * 700 / signal[:6400].std()
    return sliding_window_view(signal[:6400], 32), signal[6400:22400].reshape(500, 32)


WINDOWS, BLOCKS = split(
    lfilter(*butter(3, [0.3, 0.5], "bandpass"), np.random.default_rng(0).standard_normal(22400))
)


@cache
def trained(kind, measurements=12):
    return fit(WINDOWS[:2000], kind, measurements)


def through(design, blocks, step=20):
    """Recovery after 12-bit weights and a uniform quantiser."""
    matrix = np.round(design.matrix * 2047) / 2047
    measurements = np.round(blocks @ matrix.T / step) * step
    return recover(design.prior, matrix, measurements, step**2 / 12)


def error(blocks, recovery):
    return np.sqrt(energy(blocks - recovery.blocks) / energy(blocks))


def estimates(blocks, recovery):
    """The posterior's relative error and the checked one, each over the true one."""
    claims = [recovery.error_energy, recovery.checked_error_energy(energy(blocks))]
    return np.sqrt(np.array(claims) / energy(blocks - recovery.blocks))


@pytest.mark.parametrize("kind", KINDS)
def test_recovers_a_band_and_knows_the_error(kind):
    found = through(trained(kind), BLOCKS)
    measurements = BLOCKS @ trained(kind).matrix.T
    best_linear = measurements @ np.linalg.lstsq(measurements, BLOCKS)[0]
    assert energy(BLOCKS - found.blocks) < 1.5 * energy(BLOCKS - best_linear)
    assert estimates(BLOCKS, found) == pytest.approx([1, 1], abs=0.4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("level", "weight"), [(1e-6, 1), (1e6, 1), (1, 2047), (1e3, 1e-4)])
def test_the_scale_of_signal_and_matrix_does_not_matter(kind, level, weight):
    design = trained(kind)
    measurements = BLOCKS @ design.matrix.T
    plain = recover(design.prior, design.matrix, measurements, 100)
    scale = level * weight
    scaled = recover(design.prior, design.matrix * weight, measurements * scale, 100 * scale**2)
    # Linear recovery works in float32, on values of about a thousand.
    tolerance = 2e-3 if kind == "learned" else 1e-4
    np.testing.assert_allclose(scaled.blocks / level, plain.blocks, atol=tolerance)
    assert scaled.error_energy / level**2 == pytest.approx(plain.error_energy)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [0, 1, 300])
def test_silence_comes_back_as_silence(kind, count):
    found = through(trained(kind), np.zeros((count, 32)))
    assert np.array_equal(found.blocks, np.zeros((count, 32)))
    assert found.checked_error_energy(0) == 0
    assert found.checked_error_energy(5) == 5


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_shortest_segments(kind, count):
    assert error(BLOCKS[:count], through(trained(kind), BLOCKS[:count])) < 0.25


@pytest.mark.parametrize("kind", KINDS)
def test_one_measurement_and_all_of_them(kind):
    assert 0.8 < error(BLOCKS, through(trained(kind, 1), BLOCKS)) < 0.97
    assert error(BLOCKS, through(trained(kind, 32), BLOCKS, step=0.01)) < 0.005


@pytest.mark.parametrize("kind", KINDS)
def test_repeated_and_empty_rows_add_nothing(kind):
    design = trained(kind)
    matrix = np.vstack([design.matrix, design.matrix[:3], np.zeros((1, 32))])
    plain = recover(design.prior, design.matrix, BLOCKS @ design.matrix.T)
    deficient = recover(design.prior, matrix, BLOCKS @ matrix.T)
    assert error(plain.blocks, deficient) < 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_training_on_a_pure_tone(kind):
    windows, blocks = split(np.sin(0.7 * np.arange(22400)))
    assert error(blocks, through(fit(windows[:500], kind, 6), blocks, step=1)) < 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_training_on_a_pure_tone_hides_nothing_that_is_measured(kind):
    design = fit(sliding_window_view((-1.0) ** np.arange(200), 32), kind, 32)
    assert error(BLOCKS[:1], through(design, BLOCKS[:1], step=0.01)) < 0.05
    assert design.prior.error_gain >= 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_training_on_silence_still_gives_a_usable_design(kind):
    design = fit(np.zeros((100, 32)), kind, 16)
    assert error(BLOCKS, through(design, BLOCKS)) < 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_a_tone_that_the_matrix_cannot_see_is_noticed(kind):
    design = trained(kind)
    tone = 700 * np.sin(2.9 * np.arange(BLOCKS.size)).reshape(BLOCKS.shape)
    blocks = BLOCKS + tone - tone @ np.linalg.pinv(design.matrix) @ design.matrix
    posterior, checked = estimates(blocks, through(design, blocks))
    assert posterior < 0.5
    assert checked == pytest.approx(1, abs=0.1)


def test_a_tone_that_the_matrix_sees_is_no_cause_for_alarm():
    design = trained("learned", 4)
    blocks = BLOCKS + 7000 * np.sin(0.4 * np.pi * np.arange(BLOCKS.size)).reshape(BLOCKS.shape)
    posterior, checked = estimates(blocks, through(design, blocks))
    assert 0.8 < checked <= posterior


def test_neighbours_improve_on_the_projection():
    design = trained("learned", 8)
    projected = BLOCKS @ design.matrix.T @ design.matrix
    assert energy(BLOCKS - through(design, BLOCKS).blocks) < 0.8 * energy(BLOCKS - projected)


def test_the_best_candidate_wins():
    signs = np.random.default_rng(1).choice([-1, 1], (12, 32))
    design = fit(WINDOWS[:500], [np.ones((12, 32)), signs, signs[[0, 1] * 6]], 12)
    assert design.winner == 1
    assert np.array_equal(design.matrix, signs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", BASES)
def test_a_fixed_basis_can_be_the_dictionary(kind, name):
    design = fit(WINDOWS[:200], kind, 16, dictionary=name)
    assert np.array_equal(design.prior.dictionary, BASES[name](32))
    assert error(BLOCKS, through(design, BLOCKS)) < 0.45


@pytest.mark.parametrize(
    ("windows", "matrix", "measurements", "message"),
    [
        (WINDOWS, "gaussian", 33, "1 to 32 measurements"),
        (WINDOWS, "learned", 0, "1 to 32 measurements"),
        (WINDOWS[:31], "learned", 8, "at least 32 training blocks"),
        (WINDOWS[:49], "gaussian", 8, "at least 50 training blocks"),
        (WINDOWS * np.nan, "learned", 8, "NaN"),
        (WINDOWS, [np.ones((8, 31))], 8, r"\(8, 32\)"),
        (WINDOWS, "toeplitz", 8, "gaussian or learned"),
    ],
)
def test_impossible_requests_name_the_limit(windows, matrix, measurements, message):
    with pytest.raises(InputError, match=message):
        fit(windows, matrix, measurements)


def recording(data_dir, name):
    return split(read(data_dir / "cwru" / f"{name}.mat", channels=["DE"]).samples[:, 0])


@pytest.mark.parametrize(
    ("kind", "measurements", "limit"),
    [("gaussian", 16, 0.18), ("gaussian", 10, 0.32), ("learned", 16, 0.08), ("learned", 10, 0.13)],
)
def test_errors_on_a_ball_fault(data_dir, kind, measurements, limit):
    windows, blocks = recording(data_dir, 3005)
    assert error(blocks, through(fit(windows, kind, measurements), blocks)) < 0.85 * limit


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", [105, 144, 3005])
def test_error_estimates_on_real_bearings(data_dir, kind, name):
    windows, blocks = recording(data_dir, name)
    posterior, checked = estimates(blocks, through(fit(windows, kind, 12), blocks))
    assert posterior == pytest.approx(1, abs=0.15)
    assert 0.85 < checked < 1.3
