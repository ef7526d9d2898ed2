"""Fixed orthonormal bases, each (N, N) with an atom in every column."""

from collections.abc import Callable

import numpy as np

_WAVELET = "db4"
_LEVELS = 3


def dct(size: int) -> np.ndarray:
    """The DCT-II basis, in order of frequency."""
    basis = np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(size)))
    return basis / np.linalg.norm(basis, axis=0)


def fourier(size: int) -> np.ndarray:
    """The real Fourier basis: the constant, then a cosine and a sine for each frequency."""
    column = np.arange(size)
    phase = 2 * np.pi / size * np.outer(np.arange(size), (column + 1) // 2)
    basis = np.where((column % 2 == 0) & (column > 0), np.sin(phase), np.cos(phase))
    return basis / np.linalg.norm(basis, axis=0)


def wavelet_packet(size: int) -> np.ndarray:
    """Periodic db4 packets, band by band in order of frequency.

    There are three levels, or as many as `size` can be halved: an odd band is not orthogonal.
    """
    import pywt

    levels = min(_LEVELS, (size & -size).bit_length() - 1)
    if levels == 0:
        return np.eye(size)
    tree = pywt.WaveletPacket(np.eye(size), _WAVELET, "periodization", maxlevel=levels, axis=1)
    return np.hstack([node.data for node in tree.get_level(levels, order="freq")])


BASES: dict[str, Callable[[int], np.ndarray]] = {
    "dct": dct,
    "fourier": fourier,
    "wavelet-packet": wavelet_packet,
}
