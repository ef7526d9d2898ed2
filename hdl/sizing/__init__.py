"""How much hardware a design gets, and whether a board has that much. Needs no Amaranth."""

from vibzip.hdl.sizing.choice import narrowest, simulated, widest, widest_core
from vibzip.hdl.sizing.cycles import tuned_cycles
from vibzip.hdl.sizing.size import SHARERS, USUAL_CHANNELS, Size, Width, sharing_groups

__all__ = [
    "SHARERS",
    "USUAL_CHANNELS",
    "Size",
    "Width",
    "narrowest",
    "sharing_groups",
    "simulated",
    "tuned_cycles",
    "widest",
    "widest_core",
]
