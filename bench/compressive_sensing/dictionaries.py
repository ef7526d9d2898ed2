"""The dictionaries compared, all under Lap-CBCS (Section 5.3)."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench import output
from bench.compressive_sensing.methods import DICTIONARY_NAMES
from bench.compressive_sensing.signals import (
    BLOCK,
    RATIOS,
    correlation,
    load,
    matrices,
    psnr,
    relative_error,
)
from vibzip.host.codecs.sparse.design import Prior, default_sparsity, learn_dictionary, recover
from vibzip.host.codecs.sparse.ksvd import STARTS
from vibzip.host.codecs.sparse.omp import omp

Measure = Callable[[np.ndarray, np.ndarray], float]

_RECORDINGS = ("CWRU 144", "CWRU 3005")
_MEASURES: dict[str, Measure] = {
    "Relative error": relative_error,
    "PSNR, dB": psnr,
    "r": correlation,
}
_MATRICES = 100
_ATOMS = (16, 32, 50, 64, 100, 150)
_SPARSENESS_SPAN = 5
"""Blocks that share a threshold: 160 samples, for the paper's 150."""


def compare(folder: Path) -> None:
    figure, panels = output.panels(len(_RECORDINGS), len(_MEASURES))
    for name, row in zip(_RECORDINGS, panels, strict=True):
        training, blocks = load(name)
        priors = {
            label: learn_dictionary(training.windows, kind)
            for kind, label in DICTIONARY_NAMES.items()
        }
        scores = {
            label: np.array([_scores(prior, blocks, ratio) for ratio in RATIOS])
            for label, prior in priors.items()
        }
        for index, (measure, axes) in enumerate(zip(_MEASURES, row, strict=True)):
            trials = {label: values[..., index] for label, values in scores.items()}
            output.curves(axes, RATIOS, trials, title=name, xlabel="CR", ylabel=measure)

        rows = [["None", *_sparseness(np.eye(BLOCK), blocks, BLOCK), *[""] * len(_MEASURES)]]
        for label, prior in priors.items():
            atoms = default_sparsity(BLOCK) if label == "K-SVD" else BLOCK
            error, decibels, r = scores[label][RATIOS.index(0.5)].mean(axis=0)
            sparseness = _sparseness(prior.dictionary, blocks, atoms)
            rows.append([label, *sparseness, error, f"{decibels:.1f}", r])
        output.table([name, "η", "Error at that η", *_MEASURES], rows)
    output.save(output.legend_below(figure), folder / "cs-dictionaries.png")


def atoms_and_start(folder: Path) -> None:
    figure, [panels] = output.panels(1, len(_RECORDINGS))
    rows = []
    for name, axes in zip(_RECORDINGS, panels, strict=True):
        training, blocks = load(name)
        trials = {}
        for start in STARTS:
            priors = [learn_dictionary(training.windows, atoms=k, start=start) for k in _ATOMS]
            r = np.array([_scores(prior, blocks, 0.7)[:, -1] for prior in priors])
            trials[f"Start: {start}"] = r
            rows.append([name, start, *r.mean(axis=1)])
        output.curves(axes, _ATOMS, trials, title=name, xlabel="Atoms", ylabel="r at CR 0.7")
    output.table(["r at CR 0.7", "Start", *(f"{atoms} atoms" for atoms in _ATOMS)], rows)
    output.save(output.legend_below(figure), folder / "cs-atoms.png")


def _scores(prior: Prior, blocks: np.ndarray, ratio: float) -> np.ndarray:
    """(matrices, measures)"""
    found = (recover(prior, m, blocks @ m.T).blocks for m in matrices(ratio, _MATRICES))
    return np.array([[measure(blocks, f) for measure in _MEASURES.values()] for f in found])


def _sparseness(dictionary: np.ndarray, blocks: np.ndarray, atoms: int) -> list[object]:
    """Eq. 24, and the relative error of the coefficients that it counts."""
    spans = omp(dictionary, blocks, atoms).reshape(len(blocks) // _SPARSENESS_SPAN, -1)
    spans[np.abs(spans) <= 0.02 * np.ptp(spans, axis=1, keepdims=True)] = 0
    kept = spans.reshape(len(blocks), -1) @ dictionary.T
    return [float(np.count_nonzero(spans) / blocks.size), relative_error(blocks, kept)]
