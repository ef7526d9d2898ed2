"""Run times (Section 5.2), as the process's CPU time with one BLAS thread."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import DictionaryLearning
from sklearn.exceptions import ConvergenceWarning

from bench import output
from bench.compressive_sensing.methods import PAPER, PROPOSED, Method, matching_pursuit
from bench.compressive_sensing.signals import BLOCK, RATIOS, load, matrices, relative_error
from vibzip.host.codecs.sparse.design import default_sparsity, fit
from vibzip.host.codecs.sparse.ksvd import ITERATIONS, ksvd
from vibzip.host.codecs.sparse.omp import omp

_RECORDING = "CWRU 3005"
_ATOMS = 50
_SPARSITY = default_sparsity(BLOCK)
_ALPHAS = (0.1, 0.3, 1.0)
"""Weights for scikit-learn's ℓ₁ penalty. It is timed with whichever gets there first."""

Progress = list[tuple[float, float]]
"""Seconds so far and the error on test blocks, after each iteration."""


def against_ratio(folder: Path) -> None:
    times = {m.name: np.array([[_microseconds(m, ratio)] for ratio in RATIOS]) for m in PAPER}
    figure, [[axes]] = output.panels(1, 1)
    figure.set_figwidth(7.2)
    output.curves(axes, RATIOS, times, xlabel="CR", ylabel="µs for each block", yscale="log")
    output.save(output.legend_below(figure), folder / "cs-time.png")
    output.table(
        ["µs for each block", *(f"CR {ratio}" for ratio in RATIOS[::4])],
        ([name, *values[::4, 0]] for name, values in times.items()),
        digits=1,
    )


def against_scikit_learn(_: Path) -> None:
    training, blocks = load(_RECORDING)
    rows: list[list[object]] = []
    for ratio in (0.5, 0.7):
        [matrix] = matrices(ratio, 1)
        measurements, theta = blocks @ matrix.T, matrix @ training.ksvd.dictionary
        theta /= np.linalg.norm(theta, axis=0)
        ours = _seconds(partial(PROPOSED.prepare(training, matrix), measurements), 50)
        for sparsity in (len(matrix) // 4, len(matrix) // 2):
            theirs = _seconds(partial(matching_pursuit, theta, measurements, sparsity), 5)
            rows.append(_row(f"Lap-CBCS, M = {len(matrix)}; OMP, {sparsity} atoms", ours, theirs))

    for windows in (training.windows[::BLOCK], training.windows):
        our_run = _ksvd_progress(windows, blocks)
        their_runs = [_scikit_progress(windows, blocks, alpha) for alpha in _ALPHAS]
        their_best = min(error for run in their_runs for _, error in run)
        goal = max(their_best, min(error for _, error in our_run))
        theirs = min(_time_to(goal, run) for run in their_runs)
        label = f"K-SVD, {len(windows)} windows, to an error of {goal:.3f}"
        rows.append(_row(label, _time_to(goal, our_run), theirs))
    output.table(["Task", "vibzip, ms", "scikit-learn, ms", "Ratio"], rows, digits=1)

    long = np.lib.stride_tricks.sliding_window_view(blocks.ravel(), 256)
    for kind in ("gaussian", "learned"):
        seconds = _seconds(partial(fit, long, kind, 96), 1)
        print(f"Training at N = 256, M = 96, {len(long)} windows, {kind}: {seconds:.1f} s\n")


def _row(label: str, ours: float, theirs: float) -> list[object]:
    return [label, 1e3 * ours, 1e3 * theirs, f"{theirs / ours:.0f}×"]


def _seconds(work: Callable[[], object], repeats: int) -> float:
    """The shortest of several runs, which is the one least disturbed."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def _microseconds(method: Method, ratio: float) -> float:
    training, blocks = load(_RECORDING)
    [matrix] = matrices(ratio, 1)
    measurements = (blocks if method.joint else blocks[::10]) @ matrix.T
    seconds = _seconds(partial(method.prepare(training, matrix), measurements), 3)
    return 1e6 * seconds / len(measurements)


def _coding_error(dictionary: np.ndarray, blocks: np.ndarray) -> float:
    return relative_error(blocks, omp(dictionary, blocks, _SPARSITY) @ dictionary.T)


def _ksvd_progress(windows: np.ndarray, blocks: np.ndarray) -> Progress:
    runs = [partial(ksvd, windows, _ATOMS, _SPARSITY, iterations=i + 1) for i in range(ITERATIONS)]
    return [(_seconds(run, 2), _coding_error(run(), blocks)) for run in runs]


def _scikit_progress(windows: np.ndarray, blocks: np.ndarray, alpha: float) -> Progress:
    """From K-SVD's own start, with the faster of its two solvers."""
    atoms, codes = (
        ksvd(windows, _ATOMS, _SPARSITY, iterations=0).T,
        np.zeros((len(windows), _ATOMS)),
    )
    progress, seconds = [], 0.0
    for _ in range(ITERATIONS):
        learner = DictionaryLearning(
            _ATOMS,
            alpha=alpha,
            max_iter=1,
            fit_algorithm="cd",
            code_init=codes,
            dict_init=atoms,
            random_state=0,
        )
        start = time.process_time()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            codes = learner.fit_transform(windows)
        seconds += time.process_time() - start
        atoms = learner.components_
        progress.append((seconds, _coding_error(atoms.T, blocks)))
    return progress


def _time_to(goal: float, progress: Progress) -> float:
    return min((seconds for seconds, error in progress if error <= goal), default=np.inf)
