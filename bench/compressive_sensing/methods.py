"""Every way to recover blocks, behind one interface."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import ARDRegression, Lasso, orthogonal_mp

from bench.compressive_sensing.signals import BLOCK, Training, relative_error
from vibzip.host.codecs.sparse.bases import BASES
from vibzip.host.codecs.sparse.design import recover
from vibzip.host.codecs.sparse.lap_cbcs import lap_cbcs

Recover = Callable[[np.ndarray], np.ndarray]
"""From measurements (blocks, M) to blocks (blocks, N)."""

_TUNING_BLOCKS = 32


@dataclass(frozen=True)
class Method:
    solver: str
    dictionary: str = "dct"

    @property
    def name(self) -> str:
        return f"{self.solver}, {DICTIONARY_NAMES[self.dictionary]}"

    @property
    def joint(self) -> bool:
        """Whether a block's result depends on the other blocks."""
        return self.solver == "Lap-CBCS"

    def prepare(self, training: Training, matrix: np.ndarray, noise: float = 0.0) -> Recover:
        """Do all that needs no test data. `noise` is the variance of a measurement's noise."""
        learned = self.dictionary == "ksvd"
        if self.joint and learned:
            prior = training.ksvd
            return lambda y: recover(prior, matrix, y, noise).blocks
        atoms = training.ksvd.dictionary if learned else BASES[self.dictionary](BLOCK)
        if self.joint:
            return lambda y: lap_cbcs(atoms, matrix, y, noise).blocks

        atoms = atoms / np.linalg.norm(matrix @ atoms, axis=0)
        theta = matrix @ atoms
        if self.solver == "BP":
            return lambda y: basis_pursuit(theta, y, noise) @ atoms.T
        if self.solver == "BCS":
            return lambda y: bayesian(theta, y) @ atoms.T

        # A greedy method must be told a sparsity, so it gets the best one for training blocks.
        greedy = {"OMP": matching_pursuit, "ROMP": regularised_pursuit}[self.solver]
        rng = np.random.default_rng(0)
        blocks = rng.choice(training.windows, _TUNING_BLOCKS)
        trial = blocks @ matrix.T + rng.normal(0, np.sqrt(noise), (len(blocks), len(matrix)))
        sparsities = sorted({max(1, len(matrix) * eighths // 8) for eighths in (1, 2, 4, 6)})
        best = min(
            (partial(greedy, theta, sparsity=sparsity) for sparsity in sparsities),
            key=lambda solve: relative_error(blocks, solve(trial) @ atoms.T),
        )
        return lambda y: best(y) @ atoms.T


DICTIONARY_NAMES = {"dct": "DCT", "fourier": "Fourier", "wavelet-packet": "WPT", "ksvd": "K-SVD"}
PROPOSED = Method("Lap-CBCS", "ksvd")
PAPER = (*(Method(solver) for solver in ("BP", "OMP", "ROMP", "BCS", "Lap-CBCS")), PROPOSED)


def basis_pursuit(theta: np.ndarray, measurements: np.ndarray, noise: float) -> np.ndarray:
    """The least ‖θ‖₁ that fits. With noise, its denoising form at the universal threshold."""
    rows, atoms = theta.shape
    if noise:
        weight = np.sqrt(2 * noise * np.log(atoms)) / rows
        lasso = Lasso(weight, fit_intercept=False, max_iter=100_000, precompute=True)
        return lasso.fit(theta, measurements.T).coef_
    # One linear programme for all blocks spares the solver's set-up for each.
    equations = sparse.kron(sparse.eye(len(measurements)), np.hstack([theta, -theta]))
    solved = linprog(np.ones(equations.shape[1]), A_eq=equations, b_eq=measurements.ravel())
    parts = solved.x.reshape(-1, 2, atoms)
    return parts[:, 0] - parts[:, 1]


def matching_pursuit(theta: np.ndarray, measurements: np.ndarray, sparsity: int) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Orthogonal matching pursuit ended prematurely")
        return orthogonal_mp(theta, measurements.T, n_nonzero_coefs=sparsity, precompute=True).T


def regularised_pursuit(theta: np.ndarray, measurements: np.ndarray, sparsity: int) -> np.ndarray:
    """ROMP: of the best matches, take those within a factor of two that have the most energy."""
    codes = np.zeros((len(measurements), theta.shape[1]))
    for code, y in zip(codes, measurements, strict=True):
        support, residual = np.empty(0, np.intp), y
        while len(support) < sparsity:
            match = np.abs(residual @ theta)
            match[support] = -1
            best = np.argsort(-match)[:sparsity]
            sizes = match[best]
            comparable = (sizes <= sizes[:, None]) & (2 * sizes >= sizes[:, None])
            chosen = best[comparable[(comparable @ sizes**2).argmax()]]
            # Any more could make the system nearly square, and its solution wild.
            support = np.append(support, chosen)[:sparsity]
            code[support] = np.linalg.lstsq(theta[:, support], y)[0]
            residual = y - theta @ code
    return codes


def bayesian(theta: np.ndarray, measurements: np.ndarray) -> np.ndarray:
    """BCS: the relevance vector machine, block by block."""
    machine = ARDRegression(fit_intercept=False, max_iter=30)
    return np.array([machine.fit(theta, y).coef_ for y in measurements])
