import numpy as np
import pytest
import scipy.fft
from sklearn import linear_model

from vibzip.host.codecs.sparse import bases
from vibzip.host.codecs.sparse.ksvd import STARTS, ksvd
from vibzip.host.codecs.sparse.omp import omp
from vibzip.model.errors import InputError


def planted(rng, size, atoms, sparsity, count):
    dictionary = rng.standard_normal((size, atoms))
    dictionary /= np.linalg.norm(dictionary, axis=0)
    codes = np.zeros((count, atoms))
    for code in codes:
        code[rng.choice(atoms, sparsity, replace=False)] = rng.standard_normal(sparsity)
    return dictionary, codes @ dictionary.T


@pytest.mark.parametrize("name", bases.BASES)
@pytest.mark.parametrize("size", [32, 33, 50, 100, 256])
def test_bases_are_orthonormal(name, size):
    basis = bases.BASES[name](size)
    np.testing.assert_allclose(basis.T @ basis, np.eye(size), atol=1e-9)


def test_dct_and_fourier_agree_with_scipy():
    x = np.random.default_rng(0).standard_normal(32)
    np.testing.assert_allclose(x @ bases.dct(32), scipy.fft.dct(x, norm="ortho"), atol=1e-12)
    spectrum = scipy.fft.rfft(x, norm="ortho")[1:-1] * np.sqrt(2)
    np.testing.assert_allclose((x @ bases.fourier(32))[1:-1], spectrum.conj().view(float))


@pytest.mark.parametrize("band", range(8))
def test_wavelet_packets_are_in_order_of_frequency(band):
    tone = np.cos(np.pi * (band + 0.5) / 8 * np.arange(64) + 1)
    energies = np.square(tone @ bases.wavelet_packet(64)).reshape(8, 8).sum(axis=1)
    assert energies.argmax() == band


def test_omp_agrees_with_scikit_learn():
    rng = np.random.default_rng(1)
    dictionary, _ = planted(rng, 20, 40, 1, 0)
    blocks = rng.standard_normal((1100, 20))
    expected = linear_model.orthogonal_mp(dictionary, blocks.T, n_nonzero_coefs=5).T
    lengths = rng.uniform(0.1, 10, 40)
    np.testing.assert_allclose(omp(dictionary * lengths, blocks, 5) * lengths, expected, atol=1e-9)


def test_omp_stops_when_nothing_is_left():
    dictionary = np.hstack([bases.dct(8), bases.dct(8), np.zeros((8, 1))])
    blocks = np.stack([3 * dictionary[:, 2], np.zeros(8)])
    codes = omp(dictionary, blocks, 20)
    assert np.count_nonzero(codes, axis=1).tolist() == [1, 0]
    np.testing.assert_allclose(codes @ dictionary.T, blocks, atol=1e-12)


@pytest.mark.parametrize("start", STARTS)
def test_ksvd_finds_planted_atoms(start):
    truth, blocks = planted(np.random.default_rng(2), 20, 30, 3, 1200)
    steps = []
    found = ksvd(blocks, 30, 3, iterations=30, start=start, progress=steps.append)
    assert (np.abs(truth.T @ found).max(axis=1) > 0.99).sum() >= 24
    np.testing.assert_allclose(np.linalg.norm(found, axis=0), 1, atol=1e-5)
    assert steps == [1] * 30


def test_ksvd_gives_duplicate_atoms_to_rare_blocks():
    blocks = np.vstack([np.tile(np.eye(8)[0], (500, 1)), np.eye(8)[1:4]])
    found = ksvd(blocks, 4, 1, iterations=2)
    np.testing.assert_allclose(np.abs(found[:4]).max(axis=1), 1, atol=1e-5)


def test_ksvd_is_seeded():
    blocks = np.random.default_rng(3).standard_normal((100, 8))
    first, again, other = (ksvd(blocks, 12, 2, seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_ksvd_names_its_limits():
    with pytest.raises(InputError, match="at least 50 training blocks"):
        ksvd(np.ones((49, 32)), 50, 4)
    with pytest.raises(InputError, match="blocks, dct, gaussian"):
        ksvd(np.ones((50, 32)), 50, 4, start="haar")
