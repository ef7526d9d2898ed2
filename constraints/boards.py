"""The boards, as data. Pins come from amaranth-boards and are not repeated here."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from vibzip.constraints import loaders, wiring
from vibzip.constraints.floors import ECP5_85F, Floor
from vibzip.constraints.loaders import Loader
from vibzip.constraints.wiring import Wiring
from vibzip.model.errors import InputError


@dataclass(frozen=True)
class Ice40Pll:
    """As `icepll` prints them."""

    divr: int
    divf: int
    divq: int
    filter_range: int

    @property
    def ratio(self) -> float:
        return (self.divf + 1) / (self.divr + 1) / 2**self.divq


@dataclass(frozen=True)
class Ecp5Pll:
    """As `ecppll` prints them."""

    input_divisor: int
    feedback_divisor: int
    output_divisor: int

    @property
    def ratio(self) -> float:
        return self.feedback_divisor / self.input_divisor


Pll = Ice40Pll | Ecp5Pll


@dataclass(frozen=True)
class Board:
    platform_class: str
    """Its place in amaranth-boards, which only `build` needs to have installed."""
    part: str
    """The FPGA, as an ECP5 bitstream names it."""
    wiring: Wiring
    loader: Loader
    crystal_hz: float
    pll: Pll | None
    """With none, the design runs straight from the crystal."""
    tuned_pll: Pll
    """The tuned codecs' datapath is built to be small, and runs at half the clock."""
    tuned_core_pll: Pll
    """For their core, which has no UART to suit and is there to show the device's limit."""
    channels: int
    """The most that it has the logic for."""
    multipliers: int
    block_rams: int
    ram_shapes: tuple[tuple[int, int], ...]
    """The depths and widths that a block RAM can take."""
    deepest_in_logic: int
    """The deepest memory that synthesis makes of cells."""
    deepest_lane: int
    """The most weights in one lane whose RAMs can still be read in a cycle."""
    has_spram: bool
    lanes: int
    engines: int
    """With `lanes`, the widest AE-DCST encoder that the multipliers allow."""
    encoders: int
    """The most side by side that route, and that keep to a level a cycle in all."""
    tuned_lanes: int
    tuned_engines: int
    tuned_encoders: int
    """The same for the tuned `aedcst`."""
    tuned_channels: int
    """The most beside those that leave room for the routes."""
    floor: Floor | None = None
    """Of a device so large that the placer needs help."""

    @property
    def clock_hz(self) -> float:
        return self.crystal_hz * (self.pll.ratio if self.pll else 1)

    @property
    def is_ice40(self) -> bool:
        return self.part.startswith("iCE40")

    @property
    def bitstream(self) -> str:
        """The name of the file that `build` makes."""
        return "vibzip.bin" if self.is_ice40 else "vibzip.bit"

    def clocked(self, *, tuned: bool, core: bool = False, slowest: bool = False) -> "Board":
        tuned_pll = self.tuned_core_pll if core else self.tuned_pll
        return replace(self, pll=None if slowest else tuned_pll if tuned else self.pll)

    def platform(self) -> Any:
        module, name = self.platform_class.split(".")
        return getattr(import_module(f"amaranth_boards.{module}"), name)()


# nextpnr does not time the inside of an iCE40 DSP block, which is rated for 50 MHz.
_ICEBREAKER = Board(
    "icebreaker.ICEBreakerPlatform",
    part="iCE40UP5K-SG48",
    wiring=wiring.ICEBREAKER,
    loader=loaders.ICEBREAKER,
    crystal_hz=12e6,
    pll=Ice40Pll(0, 63, 4, 1),
    tuned_pll=Ice40Pll(0, 63, 5, 1),
    tuned_core_pll=Ice40Pll(0, 63, 5, 1),
    channels=8,
    multipliers=8,
    block_rams=30,
    ram_shapes=((256, 16), (512, 8), (1024, 4), (2048, 2)),
    deepest_in_logic=0,
    deepest_lane=8192,
    has_spram=True,
    lanes=5,
    engines=1,
    encoders=1,
    tuned_lanes=2,
    tuned_engines=1,
    tuned_encoders=1,
    tuned_channels=3,
)
_ULX3S = Board(
    "ulx3s.ULX3S_25F_Platform",
    part="LFE5U-25F-6CABGA381",
    wiring=wiring.ULX3S,
    loader=loaders.ULX3S,
    crystal_hz=25e6,
    pll=Ecp5Pll(1, 4, 6),
    tuned_pll=Ecp5Pll(1, 2, 12),
    tuned_core_pll=Ecp5Pll(5, 14, 9),
    channels=16,
    multipliers=28,
    block_rams=56,
    ram_shapes=((512, 36), (1024, 18), (2048, 9), (4096, 4)),
    deepest_in_logic=64,
    deepest_lane=4096,
    has_spram=False,
    lanes=20,
    engines=3,
    encoders=4,
    tuned_lanes=8,
    tuned_engines=2,
    tuned_encoders=4,
    tuned_channels=16,
)
BOARDS = {
    "icebreaker": _ICEBREAKER,
    "icesugar": replace(
        _ICEBREAKER,
        platform_class="icesugar.ICESugarPlatform",
        wiring=wiring.ICESUGAR,
        loader=loaders.ICESUGAR,
    ),
    "ulx3s-25f": _ULX3S,
    # A node's encoder is the 25F's, with memory for more channels and larger matrices.
    "ulx3s-85f": replace(
        _ULX3S,
        platform_class="ulx3s.ULX3S_85F_Platform",
        part="LFE5U-85F-6CABGA381",
        multipliers=156,
        block_rams=208,
        encoders=6,
        tuned_encoders=12,
        floor=ECP5_85F,
    ),
    "orangecrab": replace(
        _ULX3S,
        platform_class="orangecrab_r0_2.OrangeCrabR0_2_25FPlatform",
        part="LFE5U-25F-8CSFBGA285",
        wiring=wiring.ORANGECRAB,
        loader=loaders.ORANGECRAB,
        crystal_hz=48e6,
        pll=Ecp5Pll(1, 2, 6),
        tuned_pll=Ecp5Pll(1, 1, 12),
        tuned_core_pll=Ecp5Pll(3, 4, 9),
    ),
}


def board(name: str) -> Board:
    if name not in BOARDS:
        raise InputError(f"there is no board {name!r}; choose from {', '.join(BOARDS)}")
    return BOARDS[name]
