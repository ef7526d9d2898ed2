"""Lap-CBCS: multitask Bayesian recovery under Laplace priors (the second paper's Eq. 7 to 18).

A block is x = Ψθ + e, and is measured as y = Φx + n. The blocks of a group share the variance γ of
each coefficient, that of the white remainder e, and that of the noise n. They therefore share

    C = Θ diag(γ) Θᵀ + var(e) ΦΦᵀ + var(n) I,  with Θ = ΦΨ,

and the iteration needs only this M×M matrix and the group's YᵀY. Arrays of `variances` hold γ, then
var(e), then var(n). docs/compressive-sensing.md explains each departure from the paper.
"""

import numpy as np

from vibzip.host.codecs.sparse.recovery import Recovery, View

GROUP = 128
"""The most blocks that share their variances."""

ITERATIONS = 6

_FEWEST_BLOCKS = 16
"""A smaller group cannot estimate its variances alone, and is made up to this from the prior."""

_PRIOR_ITERATIONS = 30
_PRIOR_FLOOR = 1e-3
"""Of the mean. The update multiplies, so a variance that started at nothing could never return."""

_FLAT_REMAINDER = 0.1
_STARTING_NOISE = 0.01
"""Of the remainder in the weakest measurement: noise above the floor must show itself."""

_LEAST_VARIANCE = 1e-10
"""Of the measurements' power. It keeps C invertible when they have no noise."""


def lap_cbcs(
    dictionary: np.ndarray,
    matrix: np.ndarray,
    measurements: np.ndarray,
    noise_variance: float = 0.0,
    *,
    prior: np.ndarray | None = None,
    group: int = GROUP,
    iterations: int = ITERATIONS,
    prior_per_block: bool = False,
) -> Recovery:
    """Recover consecutive blocks from their measurements (blocks, M).

    `noise_variance` is the floor of the estimated noise: step²/12 after a uniform quantiser.
    `prior`, from `learn_prior`, is where every group starts; its level does not matter.
    `prior_per_block` counts the Laplace prior once for each block, as Eq. 18 is printed.
    """
    view = View.of(matrix, measurements)
    count, size = len(measurements), matrix.shape[1]
    if not view.values.any():
        return Recovery(np.zeros((count, size)), noise_variance=noise_variance)
    groups, sizes = _split(view.values, group)
    moments = groups.transpose(0, 2, 1) @ groups / sizes[:, None, None]
    power = np.einsum("gii->g", moments) / len(view.gains)
    # Every group is solved at unit power. A silent one takes any start, and comes out as zeros.
    unit = np.where(power > 0, power, 1.0)
    moments /= unit[:, None, None]

    model = _Model(dictionary, view)
    start = model.start(prior)
    borrowed = np.maximum(_FEWEST_BLOCKS - sizes, 0) * (prior is not None)
    share = np.where(power > 0, borrowed / (sizes + borrowed), 1.0)[:, None, None]
    moments += share * (model.covariance(start[None]) - moments)
    tasks = np.ones(len(sizes)) if prior_per_block else sizes + borrowed
    variances = model.fit(start, moments, tasks, noise_variance / unit, iterations)

    gain, seen_error, error = model.posterior(variances)
    blocks = (groups @ gain)[np.arange(groups.shape[1]) < sizes[:, None]]
    weights = power * sizes
    shares = weights * np.maximum(error, np.finfo(float).tiny)
    return Recovery(
        blocks,
        seen_error=float(weights @ seen_error),
        unseen_error=max(0.0, float(weights @ (error - seen_error))),
        inferred_energy=view.unseen_energy(blocks),
        noise_variance=max(noise_variance, float(weights @ variances[:, -1]) / count),
        groups=tuple(zip(sizes.tolist(), (shares / (shares.sum() or 1)).tolist(), strict=True)),
    )


def learn_prior(dictionary: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The variances (atoms + 1,) of the coefficients and the remainder, from whole blocks."""
    size = blocks.shape[1]
    model = _Model(dictionary, View(blocks, np.ones(size), np.eye(size)))
    variances = model.start(None)
    if blocks.any():
        moments = (blocks.T @ blocks)[None] / np.square(blocks).sum() * size
        tasks = np.array([len(blocks)])
        variances = model.fit(variances, moments, tasks, np.zeros(1), _PRIOR_ITERATIONS)[0]
    return np.maximum(variances[:-1] / variances[:-1].mean(), _PRIOR_FLOOR)


def _split(values: np.ndarray, group: int) -> tuple[np.ndarray, np.ndarray]:
    """Groups (groups, blocks, M) whose sizes differ by one at most, padded, and those sizes."""
    count = -(-len(values) // group)
    sizes = (len(values) + np.arange(count)[::-1]) // count
    groups = np.zeros((count, sizes[0], values.shape[1]))
    groups[np.arange(sizes[0]) < sizes[:, None]] = values
    return groups, sizes


class _Model:
    """The algebra for one dictionary and matrix. Each method works on all groups at once."""

    def __init__(self, dictionary: np.ndarray, view: View) -> None:
        self.dictionary, self.matrix = dictionary, view.matrix
        self.theta = self.matrix @ dictionary
        size, self.atoms = dictionary.shape
        self.squared_gains = view.gains**2
        # What a unit of var(e) and of var(n) adds to C, which in this view is a diagonal.
        self.diagonals = np.stack([self.squared_gains, np.ones(len(view.gains))])
        # What a unit of each variance amounts to in a block's energy.
        self.energies = np.concatenate(
            [np.square(dictionary).sum(axis=0), [size, size / self.squared_gains.mean()]]
        )

    def start(self, prior: np.ndarray | None) -> np.ndarray:
        """The prior's variances and a little noise, at unit power."""
        if prior is None:
            prior = np.append(np.ones(self.atoms), _FLAT_REMAINDER)
        start = np.append(prior, _STARTING_NOISE * prior[-1] * self.squared_gains.min())
        powers = np.append(np.square(self.theta).mean(axis=0), self.diagonals.mean(axis=1))
        return start / (start @ powers)

    def covariance(self, variances: np.ndarray) -> np.ndarray:
        covariance = (self.theta * variances[:, None, :-2]) @ self.theta.T
        np.einsum("gii->gi", covariance)[:] += variances[:, -2:] @ self.diagonals
        return covariance

    def fit(
        self,
        start: np.ndarray,
        moments: np.ndarray,
        tasks: np.ndarray,
        noise_floor: np.ndarray,
        iterations: int,
    ) -> np.ndarray:
        """Each group's variances, from its mean yyᵀ.

        Eq. 18 stands still where `observed` = `expected` + λ/L. Multiplying by the ratio of the
        two sides gets there in far fewer steps, and has no subtraction to cancel.
        """
        floor = np.zeros((len(moments), len(start)))
        floor[:, -1] = np.maximum(noise_floor, _LEAST_VARIANCE)
        floor[:, :-1] = _LEAST_VARIANCE**2 / self.squared_gains.mean()
        variances = np.maximum(start, floor)
        strength = 2 * (self.atoms - 1) / tasks[:, None]
        # The prior shrinks all variances by this much. Undoing that leaves it their proportions,
        # and keeps the level true, which the noise floor and the error estimate rely on.
        level = 1 + strength / len(self.matrix)
        for _ in range(iterations):
            precision = np.linalg.inv(self.covariance(variances))
            expected = self._along_each(precision)
            observed = self._along_each(precision @ moments @ precision)
            penalty = strength * self.energies / (variances @ self.energies)[:, None]
            variances = np.maximum(variances * level * observed / (expected + penalty), floor)
        return variances

    def _along_each(self, forms: np.ndarray) -> np.ndarray:
        """trace(form · ∂C/∂variance), for every variance."""
        atoms = np.einsum("gmk,mk->gk", forms @ self.theta, self.theta)
        return np.concatenate([atoms, np.einsum("gii->gi", forms) @ self.diagonals.T], axis=1)

    def posterior(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Eq. 15 in terms of x: the map from y to the mean, and a block's seen and whole error."""
        precision = np.linalg.inv(self.covariance(variances))
        cross = (self.theta * variances[:, None, :-2]) @ self.dictionary.T
        cross += variances[:, -2, None, None] * self.matrix
        gain = precision @ cross
        noise = variances[:, -1:]
        seen = (noise * (1 - noise * np.einsum("gii->gi", precision))) @ (1 / self.squared_gains)
        whole = variances[:, :-1] @ self.energies[:-1] - np.einsum("gmn,gmn->g", gain, cross)
        return gain, np.maximum(seen, 0), whole
