"""The solvers' errors against the compression ratio and against noise (Sections 5.1 and 5.2)."""

from pathlib import Path

import numpy as np

from bench import output
from bench.compressive_sensing.methods import PAPER, PROPOSED, Method
from bench.compressive_sensing.signals import BEARINGS, RATIOS, load, matrices, relative_error

_MATRICES = 12
_SCORED = slice(None, None, 10)
"""Every method is scored on these test blocks, since the baselines take milliseconds for each."""

_METHODS = (*PAPER, Method("BP", "ksvd"), Method("OMP", "ksvd"))
_USUAL_RATIOS = (0.5, 0.6, 0.7, 0.8)
_SNRS = (0, 10, 20, 30, 40)


def against_ratio(folder: Path) -> None:
    figure, [panels] = output.panels(1, len(BEARINGS))
    usual = [RATIOS.index(ratio) for ratio in _USUAL_RATIOS]
    for name, axes in zip(BEARINGS, panels, strict=True):
        errors = {m.name: np.array([_errors(m, name, ratio) for ratio in RATIOS]) for m in _METHODS}
        output.curves(axes, RATIOS, errors, title=name, xlabel="CR", ylim=(0, 1.3))
        output.table(
            [name, *(f"CR {ratio}" for ratio in _USUAL_RATIOS)],
            [
                [method, *(f"{row.mean():.2f} ± {row.std():.2f}" for row in values[usual])]
                for method, values in errors.items()
            ],
        )
        spreads = {method: values[usual].std(axis=1).mean() for method, values in errors.items()}
        print(f"The smallest spread is that of {min(spreads, key=spreads.__getitem__)}.")
        proposed = errors.pop(PROPOSED.name)[usual]
        wins = proposed < np.min(list(errors.values()), axis=0)[usual]
        print(f"{PROPOSED.name} is the best with {wins.sum()} of these {wins.size} matrices.\n")
    panels[0].set_ylabel("Relative error")
    output.save(output.legend_below(figure), folder / "cs-errors.png")


def against_noise(folder: Path) -> None:
    names = ("CWRU 105", "SpectraQuest", "SEU")
    figure, [panels] = output.panels(1, len(names))
    columns = []
    for name, axes in zip(names, panels, strict=True):
        errors = {m.name: np.array([_errors(m, name, 0.5, snr) for snr in _SNRS]) for m in PAPER}
        output.curves(axes, _SNRS, errors, title=name, xlabel="SNR, dB", ylim=(0.3, 1.7))
        columns.append([f"{e[0].mean():.2f} / {e[-1].mean():.2f}" for e in errors.values()])
    output.table(
        [f"SNR {_SNRS[0]} / {_SNRS[-1]} dB", *names],
        zip((method.name for method in PAPER), *columns, strict=True),
    )
    panels[0].set_ylabel("Relative error at CR 0.5")
    output.save(output.legend_below(figure), folder / "cs-noise.png")


def _errors(method: Method, name: str, ratio: float, snr: float = np.inf) -> list[float]:
    """The relative error with each matrix."""
    training, blocks = load(name)
    rng = np.random.default_rng(0)
    errors = []
    for matrix in matrices(ratio, _MATRICES):
        clean = blocks @ matrix.T
        noise = np.square(clean).mean() * 10 ** (-snr / 10)
        noisy = clean + rng.normal(0, np.sqrt(noise), clean.shape)
        recover = method.prepare(training, matrix, noise)
        recovered = recover(noisy)[_SCORED] if method.joint else recover(noisy[_SCORED])
        errors.append(relative_error(blocks[_SCORED], recovered))
    return errors
