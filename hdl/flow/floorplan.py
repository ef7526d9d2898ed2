"""Gives each of a core's encoders its own part of a large device.

Left to itself, nextpnr strews one encoder's multipliers and RAMs over the whole die, and misses the
clock by 40%. Once those are fixed, it gathers each encoder's logic around them.
"""

import re
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from vibzip.constraints.floors import Floor
from vibzip.hdl.flow.dsp_check import top_cells
from vibzip.hdl.sizing import SHARERS

_PART = re.compile(r"\.(encoder|queue|lender)_(\d+)\.")
_LANE = re.compile(r"\.(?:lane|weights)_(\d+)\.")
_ROWS_BELOW_DSPS = 6
"""Halfway to the RAMs."""


def _rank(name: str) -> float | None:
    """Of the cell's part. A shared transform stands in the middle of those that use it."""
    if not (part := _PART.search(name)):
        return None
    number = int(part[2])
    return number * SHARERS + (SHARERS - 1) / 2 if part[1] == "lender" else number


def anchor(netlist: dict[str, Any], floor: Floor) -> None:
    """Fix the DSP blocks and RAMs of Yosys's `netlist`, each as near as can be to its part's place.

    The parts stand side by side, in a band along each row of DSPs, and a chain of lanes runs across
    its part.
    """
    cells = top_cells(netlist)
    kinds = {"MULT18X18D": floor.dsps, "DP16KD": floor.rams}
    ranks = {
        name: rank
        for name, cell in cells.items()
        if cell["type"] in kinds and (rank := _rank(name)) is not None
    }
    lanes = {name: int(lane[1]) for name in ranks if (lane := _LANE.search(name))}
    left, right = floor.rams[0][0], floor.rams[-1][0]
    wishes = {}
    bands = np.array_split(sorted(set(ranks.values())), len(floor.dsp_rows))
    for row, band in zip(floor.dsp_rows, bands, strict=True):
        for name, rank in ranks.items():
            if rank in band:
                across = (lanes[name] + 0.5) / (max(lanes.values()) + 1) if name in lanes else 0.5
                share = (band.tolist().index(rank) + across) / len(band)
                wishes[name] = left + share * (right - left), row + _ROWS_BELOW_DSPS

    for kind, sites in kinds.items():
        names = [name for name in wishes if cells[name]["type"] == kind]
        offsets = np.array([wishes[name] for name in names])[:, None] - [site[:2] for site in sites]
        for chosen, site in zip(*linear_sum_assignment((offsets**2).sum(axis=2)), strict=True):
            cells[names[chosen]]["attributes"]["BEL"] = "X{}/Y{}/{}".format(*sites[site])
