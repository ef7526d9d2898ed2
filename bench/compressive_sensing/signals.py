"""The recordings, split as in the paper, and its measures (Eq. 19 to 22)."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.recordings import BY_NAME
from vibzip.host.codecs.sparse.design import Prior, gaussian_matrix, learn_dictionary

BLOCK = 32
TRAINING_BLOCKS = 200
TEST_BLOCKS = 500
RATIOS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)

BEARINGS = ("CWRU 105", "CWRU 144", "CWRU 3005")
_GEARBOXES = {"SpectraQuest": "SpectraQuest broken tooth", "SEU": "SEU gearbox"}


@dataclass(frozen=True)
class Training:
    """Training windows, and the dictionary learned from them."""

    windows: np.ndarray

    @cached_property
    def ksvd(self) -> Prior:
        return learn_dictionary(self.windows)


@cache
def load(name: str) -> tuple[Training, np.ndarray]:
    """Every window of the first 200 blocks, and the next 500 blocks, at a training RMS of 1."""
    cut = TRAINING_BLOCKS * BLOCK
    signal = BY_NAME[_GEARBOXES.get(name, name)].samples()[: cut + TEST_BLOCKS * BLOCK]
    signal = (signal - signal[:cut].mean()) / signal[:cut].std()
    return Training(sliding_window_view(signal[:cut], BLOCK)), signal[cut:].reshape(-1, BLOCK)


def measurements_at(ratio: float) -> int:
    return round(BLOCK * (1 - ratio))


def matrices(ratio: float, count: int) -> list[np.ndarray]:
    """The same Gaussian matrices for every method. None is picked for being good."""
    rows = measurements_at(ratio)
    return [gaussian_matrix(rows, BLOCK, np.random.default_rng([rows, i])) for i in range(count)]


def relative_error(original: np.ndarray, recovered: np.ndarray) -> float:
    """What the paper calls MSE."""
    return float(np.linalg.norm(original - recovered) / np.linalg.norm(original))


def psnr(original: np.ndarray, recovered: np.ndarray) -> float:
    return float(10 * np.log10(original.max() ** 2 / np.square(original - recovered).mean()))


def correlation(original: np.ndarray, recovered: np.ndarray) -> float:
    return float(np.corrcoef(original.ravel(), recovered.ravel())[0, 1])
