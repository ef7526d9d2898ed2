"""The boards, as data. Pins come from amaranth-boards and are not repeated here."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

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


@dataclass(frozen=True)
class Board:
    platform_class: str
    """Its place in amaranth-boards, which only `build` needs to have installed."""
    crystal_hz: float
    pll: Ice40Pll | Ecp5Pll
    lanes: int
    engines: int
    """With `lanes`, the widest encoder that the device's multipliers allow."""

    @property
    def clock_hz(self) -> float:
        return self.crystal_hz * self.pll.ratio

    def platform(self) -> Any:
        module, name = self.platform_class.split(".")
        return getattr(import_module(f"amaranth_boards.{module}"), name)()


BOARDS = {
    # nextpnr does not time the inside of an iCE40 DSP block, which is rated for 50 MHz.
    "icebreaker": Board(
        "icebreaker.ICEBreakerPlatform", 12e6, Ice40Pll(0, 63, 4, 1), lanes=5, engines=1
    ),
    "ulx3s-25f": Board("ulx3s.ULX3S_25F_Platform", 25e6, Ecp5Pll(1, 4, 6), lanes=20, engines=3),
}


def board(name: str) -> Board:
    if name not in BOARDS:
        raise InputError(f"there is no board {name!r}; choose from {', '.join(BOARDS)}")
    return BOARDS[name]
