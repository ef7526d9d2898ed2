"""Synthesises a component as `build` does, and runs a cocotb bench on the cells that come out."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from vibzip.constraints.boards import Board
from vibzip.hdl.flow import synthesis
from vibzip.hdl.flow.dsp_check import require_registered_dsps, top_cells
from vibzip.hdl.flow.tools import convert, yosys_share
from vibzip.model.errors import ToolError
from vibzip.sim.verilator import run_sources

_OUR_MODELS = Path(__file__).with_name("cells")
_ICE40_READ = "RDATA_I <= memory[RADDR[7:0]] & ~RMASK_I;"
_ICE40_COLLISION = """
    if (WE && WCLKE && WADDR[7:0] == RADDR[7:0])
        RDATA_I <= (memory[RADDR[7:0]] ^ 16'($urandom) & ~WMASK_I) & ~RMASK_I;
"""


def _ice40_models() -> str:
    """Yosys's. Its block RAM gives the old bits while they are written, which nothing promises."""
    models = (yosys_share() / "ice40/cells_sim.v").read_text()
    assert models.count(_ICE40_READ) == 1
    models = models.replace(_ICE40_READ, _ICE40_READ + _ICE40_COLLISION)
    return f"`define NO_ICE40_DEFAULT_ASSIGNMENTS\n{models}"


def _ecp5_models() -> str:
    """Yosys's for the logic. It has no multiplier, and a block RAM that is an empty box."""
    files = [yosys_share() / "ecp5" / name for name in ("common_sim.vh", "ccu2c_sim.vh")]
    files += sorted(_OUR_MODELS.glob("*.v"))
    return "\n".join(["`define NO_INCLUDES", *(file.read_text() for file in files)])


class _Family(NamedTuple):
    device: str
    script: Callable[[str], str]
    models: Callable[[], str]
    modelled: set[str]
    """The cells whose models are known not to be empty boxes, as Yosys's files hold many."""


_ICE40 = _Family(
    "iCE40UP5K",
    synthesis.ice40,
    _ice40_models,
    {"SB_LUT4", "SB_CARRY", "SB_MAC16", "SB_RAM40_4K", "SB_SPRAM256KA"}
    | {f"SB_DFF{enable}{reset}" for enable in ("", "E") for reset in ("", "SR", "SS")},
)
_ECP5 = _Family(
    "LFE5U-25F",
    synthesis.ecp5,
    _ecp5_models,
    {"LUT4", "PFUMX", "L6MUX21", "CCU2C", "TRELLIS_FF", "TRELLIS_DPR16X4", "DP16KD", "MULT18X18D"},
)


@dataclass(frozen=True)
class Netlist:
    verilog: Path
    models: Path
    cells: Counter[str]
    """How many there are of each type."""
    dsps: int
    """All are clocked and registered."""
    ports: list[str]

    def run(self, bench: str, *, tests: Sequence[str] | None = None, **settings: Any) -> None:
        """As `run_bench`. The bench sees only the ports."""
        # A netlist is full of unused pins and of false loops through its vectors.
        options = [f"-Wno-{x}" for x in ("fatal", "lint", "UNOPTFLAT", "MULTIDRIVEN", "SPECIFYIGN")]
        options += ["--inline-mult", "0"]  # every cell, so that its parameters fold
        sources, work = [self.verilog, self.models], self.verilog.parent
        run_sources(
            sources, bench, work, options=options, visible=self.ports, tests=tests, **settings
        )


def synthesise(component: Any, board: Board, work: Path) -> Netlist:
    family = _ICE40 if board.is_ice40 else _ECP5
    writing = "write_json top.json; opt_clean -purge; splitnets; write_verilog -noattr top.v"
    platform = SimpleNamespace(device=family.device)
    convert(component, f"{family.script('top')}; {writing}", work, platform)
    design = json.loads((work / "top.json").read_bytes())
    cells = Counter(cell["type"] for cell in top_cells(design).values())
    del cells["$scopeinfo"]  # a note of where a module was
    if unknown := cells.keys() - family.modelled:
        raise ToolError(f"the netlist has cells with no model: {', '.join(sorted(unknown))}")
    (work / "models.v").write_text(family.models())
    ports = list(design["modules"]["top"]["ports"])
    return Netlist(work / "top.v", work / "models.v", cells, require_registered_dsps(design), ports)
