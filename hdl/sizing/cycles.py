"""How long the work takes, at a given size."""

from vibzip.hdl.sizing.size import Size
from vibzip.model.stream.geometry import Geometry, Transform

_FEEDBACK_CYCLES = 3
"""Beside one for each lane, from reading a row's partial sum to being able to read its update."""
_UNIT_CYCLES = {True: 28, False: 32}
_FRAME_CYCLES = {True: 12_000, False: 24_000}
"""A tuned encoder's, by whether it is `roomy`: for a sample beside the transform, and for a frame.

Tests measure them, and say when the firmware has moved them.
"""


def pass_cycles(rows: int, lanes: int) -> int:
    return max(rows, lanes + _FEEDBACK_CYCLES)


def block_cycles(rows: int, columns: int, lanes: int) -> int:
    return -(-columns // lanes) * pass_cycles(rows, lanes)


def tuned_cycles(geometry: Geometry, size: Size) -> float:
    """A sample's, on vibration at the default quality in frames of at least 1,024."""
    rest = _UNIT_CYCLES[size.roomy] + _FRAME_CYCLES[size.roomy] / max(geometry.block, 1024)
    if geometry.transform == Transform.MDCT:
        return rest + geometry.block.bit_length() + 4
    return rest + max(64 / size.lanes, 14 / size.engines) + 2
