"""Checks that every DSP block of a synthesised design is clocked, and uses its own registers.

nextpnr does not time the inside of an iCE40 block, and Yosys can rewrite an instantiated one
without a word, so neither would say that a register had gone.
"""

from collections import Counter
from typing import Any, NamedTuple

from vibzip.model.errors import ToolError

_FLIP_FLOP_CLOCKS = {"SB_DFF": "C", "TRELLIS_FF": "CLK"}
"""By the start of the cell's type."""
_UNMAPPED = ("$mul", "$macc", "$macc_v2")
_MAC16_REGISTERS = (
    *("A_REG", "B_REG", "TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG", "PIPELINE_16x16_MULT_REG1"),
    *("TOPOUTPUT_SELECT", "BOTOUTPUT_SELECT"),
)
_MULT_REGISTERS = ("REG_INPUTA", "REG_INPUTB", "REG_OUTPUT")


class _Rules(NamedTuple):
    clock: str
    ties: dict[str, str]
    stated: dict[str, int | str]
    """Parameters whose default will not do."""
    defaults: dict[str, int | str]
    """Parameters that may be left out, but not changed."""


_RULES = {
    "SB_MAC16": _Rules(
        clock="CLK",
        ties={"CE": "1"} | dict.fromkeys(("IRSTTOP", "IRSTBOT", "ORSTTOP", "ORSTBOT"), "0"),
        stated=dict.fromkeys(_MAC16_REGISTERS, 1),
        defaults={"NEG_TRIGGER": 0},
    ),
    "MULT18X18D": _Rules(
        clock="CLK0",
        ties={"CE0": "1", "RST0": "0"},
        stated={**{f"{name}_CLK": "CLK0" for name in _MULT_REGISTERS}, "CLK0_DIV": "DISABLED"},
        defaults={f"{name}_{pin}": f"{pin}0" for name in _MULT_REGISTERS for pin in ("CE", "RST")},
    ),
}


def top_cells(netlist: dict[str, Any]) -> dict[str, Any]:
    """By name, from what Yosys's `write_json` gives for a flattened design."""
    (top,) = (module for module in netlist["modules"].values() if "top" in module["attributes"])
    return dict(top["cells"])


def require_registered_dsps(netlist: dict[str, Any]) -> int:
    """Gives their number. A product that became look-up tables shows only in that."""
    cells, blocks = top_cells(netlist), 0
    clock = _clock(cells)
    for name, cell in cells.items():
        if cell["type"] in _UNMAPPED:
            raise ToolError(f"the multiplier {name} is not in a DSP block")
        if rules := _RULES.get(cell["type"]):
            if faults := _faults(cell, rules, clock):
                raise ToolError(f"the DSP block {name} is unsafe: {'; '.join(faults)}")
            blocks += 1
    return blocks


def _clock(cells: dict[str, Any]) -> list[int] | None:
    """The net that clocks the most flip-flops. On a board it is a PLL's, and has no fixed name."""
    nets = Counter(
        cell["connections"][pin][0]
        for cell in cells.values()
        for kind, pin in _FLIP_FLOP_CLOCKS.items()
        if cell["type"].startswith(kind)
    )
    # Yosys numbers its nets, and writes constants as text.
    return next(([net] for net, _ in nets.most_common(1) if isinstance(net, int)), None)


def _faults(cell: dict[str, Any], rules: _Rules, clock: list[int] | None) -> list[str]:
    pins, faults = cell["connections"], []
    if clock is None or pins.get(rules.clock) != clock:
        faults.append(f"{rules.clock} is not the design's clock")
    faults += [f"{pin} is not tied to {x}" for pin, x in rules.ties.items() if pins.get(pin) != [x]]
    values = rules.defaults | {name: _value(text) for name, text in cell["parameters"].items()}
    wanted = rules.stated | rules.defaults
    return faults + [f"{name} is not {x}" for name, x in wanted.items() if values.get(name) != x]


def _value(text: str) -> int | str:
    return int(text, 2) if text and set(text) <= {"0", "1"} else text
