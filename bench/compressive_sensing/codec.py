"""What the codec itself trains and recovers: its errors, its estimates of them, and its choices."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bench import output
from bench.compressive_sensing.signals import BEARINGS, BLOCK, load, matrices, relative_error
from vibzip.host.codecs.sparse.bases import dct
from vibzip.host.codecs.sparse.design import Design, fit, recover
from vibzip.host.codecs.sparse.ksvd import ksvd
from vibzip.host.codecs.sparse.lap_cbcs import lap_cbcs, learn_prior
from vibzip.host.codecs.sparse.recovery import Recovery, energy

_SEEDS = 10
_STEP = 1 / 32
"""The quantiser's, as a share of the training RMS."""


def targets(_: Path) -> None:
    blocks = load("CWRU 3005")[1]
    rows = []
    for kind in ("gaussian", "±1", "learned"):
        cells = []
        for count in (16, 10):
            designs = [_train("CWRU 3005", kind, count, seed) for seed in range(_SEEDS)]
            errors = [relative_error(blocks, _through(d, blocks).blocks) for d in designs]
            cells.append(f"{np.mean(errors):.3f} ({max(errors):.3f})")
        rows.append([kind, *cells])
    output.table(["Matrix: mean (worst seed)", "M = 16", "M = 10"], rows)


def estimates(_: Path) -> None:
    cases = [(name, name, False) for name in (*BEARINGS, "SpectraQuest", "SEU")]
    cases += [("CWRU 3005", "CWRU 105", False), ("CWRU 3005", "SpectraQuest", False)]
    cases += [("CWRU 3005", "CWRU 3005", True)]
    rows = []
    for trained, tested, with_tone in cases:
        cells = []
        for kind in ("gaussian", "learned"):
            design, blocks = _train(trained, kind, 12), load(tested)[1]
            if with_tone:
                tone = np.sin(0.9 * np.pi * np.arange(blocks.size)).reshape(blocks.shape)
                blocks = blocks + tone - tone @ np.linalg.pinv(design.matrix) @ design.matrix
            found, total = _through(design, blocks), energy(blocks)
            claims = [found.error_energy, found.checked_error_energy(total)]
            errors = np.sqrt(np.array([energy(blocks - found.blocks), *claims]) / total)
            cells.append(" / ".join(f"{error:.3f}" for error in errors))
        rows.append([trained, tested + " with an unseen tone" * with_tone, *cells])
    output.table(
        ["Trained on", "Tested on", "Gaussian: true / posterior / checked", "Learned"], rows
    )


def choices(_: Path) -> None:
    """One departure from the paper undone at a time."""
    columns: list[dict[str, float]] = []
    for name in BEARINGS:
        training, blocks = load(name)
        built = training.ksvd
        disjoint = ksvd(training.windows[::BLOCK], 50, 8)
        sparser = ksvd(training.windows, 50, 2)
        variants: dict[str, tuple[np.ndarray, np.ndarray | None, dict]] = {
            "As built": (built.dictionary, built.variances, {}),
            "The prior counted for each block": (
                built.dictionary,
                built.variances,
                {"prior_per_block": True},
            ),
            "A flat start": (built.dictionary, None, {}),
            "100 iterations": (built.dictionary, built.variances, {"iterations": 100}),
            "K-SVD on 200 disjoint blocks": (disjoint, learn_prior(disjoint, training.windows), {}),
            "K-SVD with T = 2": (sparser, learn_prior(sparser, training.windows), {}),
            "DCT, flat start": (dct(BLOCK), None, {}),
        }
        column = {}
        for label, (atoms, prior, options) in variants.items():
            found = [
                lap_cbcs(atoms, m, blocks @ m.T, prior=prior, **options) for m in matrices(0.5, 20)
            ]
            column[label] = float(np.mean([relative_error(blocks, f.blocks) for f in found]))
        covariance = training.windows.T @ training.windows
        linear = [
            m.T @ np.linalg.solve(m @ covariance @ m.T, m @ covariance) for m in matrices(0.5, 20)
        ]
        column["No dictionary: the training covariance"] = float(
            np.mean([relative_error(blocks, blocks @ gain) for gain in linear])
        )
        columns.append(column)
    output.table(["CR 0.5", *BEARINGS], ([row, *(c[row] for c in columns)] for row in columns[0]))


def _train(name: str, kind: str, count: int, seed: int = 0) -> Design:
    signs = list(np.random.default_rng(seed).choice([-1, 1], (16, count, BLOCK)) / np.sqrt(BLOCK))
    design = fit(load(name)[0].windows, signs if kind == "±1" else kind, count, seed)
    unit = np.abs(design.matrix).max() / 2047
    return replace(design, matrix=np.round(design.matrix / unit) * unit)


def _through(design: Design, blocks: np.ndarray) -> Recovery:
    measurements = np.round(blocks @ design.matrix.T / _STEP) * _STEP
    return recover(design.prior, design.matrix, measurements, _STEP**2 / 12)
