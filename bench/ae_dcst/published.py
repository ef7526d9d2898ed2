"""The figures in the paper's tables (arXiv 2310.02862), by our names for their rows."""

from typing import NamedTuple


class Row(NamedTuple):
    cr: float
    prdn: float
    qs: float
    accuracy: float | None = None


_NAMES = (
    *("Multi-layer AE", "Sparse AE", "Variational AE", "Standard DCST", "JSNet", "HQHTP"),
    *("AE-DCT, ξ = 0.4", "AE-DCT, ξ = 0.5", "AE-DCST, ξ = 0.4", "AE-DCST, ξ = 0.5"),
)
_UNSTATED = tuple(name for name in _NAMES if not name.endswith("0.5"))
"""Tables 6 and 7 give no ξ. Their rates are those of 0.4."""
_ABLATIONS = "No activation", "No scaling", "No penalty", "AE-DCST, ξ = 0.5"


def _table(names: tuple[str, ...], *columns: list[float]) -> dict[str, Row]:
    return {name: Row(*cells) for name, *cells in zip(names, *columns, strict=True)}


SEU = _table(
    _NAMES,
    [8.93, 9.76, 9.30, 9.16, 8.49, 9.27, 9.68, 10.06, 9.68, 10.11],
    [23.05, 23.05, 23.00, 26.55, 28.17, 22.34, 19.40, 23.02, 19.03, 22.44],
    [0.39, 0.43, 0.41, 0.35, 0.31, 0.42, 0.50, 0.44, 0.51, 0.45],
)
OTHER_SPEED = _table(
    _NAMES,
    [8.86, 9.56, 9.15, 9.38, 8.42, 9.39, 9.58, 10.15, 9.56, 10.15],
    [21.77, 21.73, 21.69, 21.83, 22.76, 20.89, 17.46, 20.94, 17.01, 20.36],
    [0.41, 0.44, 0.42, 0.43, 0.37, 0.46, 0.55, 0.49, 0.57, 0.50],
)
UOC = _table(
    _NAMES,
    [8.88, 9.33, 8.97, 9.37, 8.20, 8.93, 9.62, 10.01, 9.63, 10.03],
    [13.87, 13.78, 13.58, 13.60, 14.50, 12.62, 11.31, 13.70, 10.95, 13.49],
    [0.68, 0.72, 0.71, 0.70, 0.57, 0.72, 0.88, 0.75, 0.90, 0.76],
)
COSTS = {
    "Multi-layer AE": (16_640, 8_192),
    "Sparse AE": (16_640, 8_192),
    "Variational AE": (11_696, 7_728),
    "Standard DCST": (0, 479),
    "JSNet": (8_576, 16_640),
    "AE-DCT, ξ = 0.4": (10_512, 5_476),
    "AE-DCST, ξ = 0.4": (10_512, 5_663),
}
"""Parameters, and the encoder's MACs."""
SEU_ABLATIONS = _table(
    _ABLATIONS, [9.96, 10.10, 9.86, 10.11], [23.46, 23.00, 27.33, 22.44], [0.43, 0.44, 0.36, 0.45]
)
UOC_ABLATIONS = _table(
    _ABLATIONS, [9.82, 9.94, 9.99, 10.03], [13.84, 15.16, 16.76, 13.49], [0.75, 0.66, 0.62, 0.76]
)
RETRAINED = {
    "SEU": dict(zip(_UNSTATED, [100, 99.92, 99.92, 99.02, 100, 100, 100, 100], strict=True)),
    "UoC": dict(zip(_UNSTATED, [99.24, 99.05, 99.81, 99.62, 99.81, 99.62, 100, 100], strict=True)),
}
HEALTHY_TO_FAULTS = _table(
    _UNSTATED,
    [8.90, 9.47, 9.30, 9.16, 8.50, 9.27, 9.42, 9.59],
    [25.00, 24.95, 24.90, 26.55, 28.13, 22.34, 22.10, 21.91],
    [0.36, 0.39, 0.38, 0.35, 0.31, 0.42, 0.43, 0.44],
    [22.20, 16.50, 19.05, 87.69, 98.02, 74.36, 82.39, 99.51],
)
