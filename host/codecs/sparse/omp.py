"""Orthogonal matching pursuit, on all blocks at once."""

import numpy as np

_BATCH = 1024
"""Blocks pursued together: enough to hide numpy's overhead, and few enough to stay in cache."""


def omp(dictionary: np.ndarray, blocks: np.ndarray, sparsity: int) -> np.ndarray:
    """Codes (blocks, atoms) of at most `sparsity` atoms each, with codes @ dictionaryᵀ ≈ blocks.

    Atoms need not have unit length. A block takes no more atoms once they cannot improve it.
    The work is done in single precision if both arrays are.
    """
    dtype = np.result_type(dictionary, blocks, np.float32)
    lengths = np.linalg.norm(dictionary, axis=0)
    lengths[lengths == 0] = 1
    atoms = (dictionary / lengths).astype(dtype)
    gram = atoms.T @ atoms
    codes = np.empty((len(blocks), len(gram)), dtype)
    for first in range(0, len(blocks), _BATCH):
        batch = slice(first, first + _BATCH)
        codes[batch] = _pursue(gram, blocks[batch] @ atoms, min(sparsity, *atoms.shape))
    return (codes / lengths).astype(dtype, copy=False)


def _pursue(gram: np.ndarray, correlations: np.ndarray, sparsity: int) -> np.ndarray:
    count, dtype = len(correlations), gram.dtype
    rounding = 100 * np.finfo(dtype).eps
    negligible = rounding * np.abs(correlations).max(axis=1)
    rows = np.arange(count)
    support = np.zeros((count, sparsity), np.intp)
    # Row k combines the chosen atoms into the k-th vector of an orthonormal basis of their span.
    # It is the inverse of the usual Cholesky factor, so that no triangular solve is left.
    orthonormal = np.zeros((count, sparsity, sparsity), dtype)
    codes = np.zeros_like(correlations)
    for k in range(sparsity):
        remaining = correlations - codes @ gram if k else correlations
        support[:, k] = best = np.abs(remaining).argmax(axis=1)
        match = remaining[rows, best]
        earlier = orthonormal[:, :k, :k]
        overlap = np.einsum("bij,bj->bi", earlier, gram[best[:, None], support[:, :k]])
        novelty = 1 - np.einsum("bi,bi->b", overlap, overlap)
        useful = (novelty > rounding) & (np.abs(match) > negligible)
        scale = (useful / np.sqrt(np.maximum(novelty, rounding)))[:, None]
        orthonormal[:, k, :k] = -np.einsum("bi,bij->bj", overlap, earlier) * scale
        orthonormal[:, k, k] = scale[:, 0]
        step = orthonormal[:, k, : k + 1] * (match[:, None] * scale)
        codes[rows[:, None], support[:, : k + 1]] += step
    return codes
