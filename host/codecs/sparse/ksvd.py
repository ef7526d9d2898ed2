"""K-SVD dictionary learning (the second paper's Eq. 3 to 6)."""

from collections.abc import Callable

import numpy as np

from vibzip.host.codecs.sparse.omp import omp
from vibzip.model.errors import InputError

STARTS = ("blocks", "dct", "gaussian")
"""Starting dictionaries: training blocks, an overcomplete DCT, or white noise."""

ITERATIONS = 10
"""The paper's number."""

_DUPLICATE = 0.99
"""The correlation above which two atoms count as one."""

_POWER_STEPS = 2
"""Towards Eq. 6's leading singular pair. Few are needed, since they start from the old atom."""


def ksvd(
    blocks: np.ndarray,
    atoms: int,
    sparsity: int,
    *,
    iterations: int = ITERATIONS,
    start: str = "blocks",
    seed: int = 0,
    progress: Callable[[int], object] | None = None,
) -> np.ndarray:
    """A dictionary (N, atoms) of unit atoms, `sparsity` of which describe each block.

    `progress` is called with 1 after each iteration.
    """
    if start not in STARTS:
        raise InputError(f"there is no starting dictionary {start!r}; use {', '.join(STARTS)}")
    if len(blocks) < atoms:
        raise InputError(
            f"{atoms} atoms need at least {atoms} training blocks, and there are {len(blocks)}; "
            "give a longer recording or a shorter block"
        )
    rng = np.random.default_rng(seed)
    # Single precision halves the time, and its rounding is far below what a few atoms leave.
    blocks = (blocks / (np.abs(blocks).max() or 1.0)).astype(np.float32)
    rows = _starting_atoms(blocks, atoms, start, rng)
    for _ in range(iterations):
        codes = omp(rows.T, blocks, sparsity)
        residual = blocks - codes @ rows
        _update_atoms(rows, np.ascontiguousarray(codes.T), residual)
        _replace_wasted(rows, np.count_nonzero(codes, axis=0) > 0, residual, rng)
        if progress:
            progress(1)
    return rows.T.astype(np.float64)


def _starting_atoms(
    blocks: np.ndarray, atoms: int, start: str, rng: np.random.Generator
) -> np.ndarray:
    size = blocks.shape[1]
    if start == "blocks":
        rows = blocks[rng.choice(len(blocks), atoms, replace=False)]
    elif start == "dct":
        rows = np.cos(np.pi / atoms * np.outer(np.arange(atoms), np.arange(size) + 0.5))
    else:
        rows = rng.standard_normal((atoms, size))
    return _unit_rows(rows, rng)


def _update_atoms(rows: np.ndarray, codes: np.ndarray, residual: np.ndarray) -> None:
    """Refit each atom in turn, with its coefficients, to the blocks that use it (Eq. 4 to 6)."""
    for atom, code in zip(rows, codes, strict=True):
        users = code.nonzero()[0]
        if len(users) == 0:
            continue
        weights = code[users]
        without = residual[users] + weights[:, None] * atom
        for _ in range(_POWER_STEPS):
            direction = weights @ without
            length = np.sqrt(direction @ direction)
            if length > 0:
                atom[:] = direction / length
            weights = without @ atom
        residual[users] = without - weights[:, None] * atom


def _replace_wasted(
    rows: np.ndarray, used: np.ndarray, residual: np.ndarray, rng: np.random.Generator
) -> None:
    """Give unused and duplicate atoms to what the worst-described blocks still lack."""
    duplicate = (np.abs(np.tril(rows @ rows.T, -1))[:, used] > _DUPLICATE).any(axis=1)
    wasted = np.flatnonzero(duplicate | ~used)
    if len(wasted):
        worst = np.argsort(-np.einsum("bn,bn->b", residual, residual))[: len(wasted)]
        rows[wasted] = _unit_rows(residual[worst], rng)


def _unit_rows(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows at unit length. A silent row has no direction, so it gets a random one."""
    rows = rows.astype(np.float64)
    silent = ~rows.any(axis=1)
    rows[silent] = rng.standard_normal((silent.sum(), rows.shape[1]))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
