import json
from copy import deepcopy
from functools import cache
from types import SimpleNamespace

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from vibzip import ToolError
from vibzip.hdl.flow import synthesis
from vibzip.hdl.flow.dsp_check import require_registered_dsps, top_cells
from vibzip.hdl.flow.tools import convert
from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.multiplier import SUM, multiply_add
from vibzip.hdl.lib.streams import WORD

FAMILIES = {"SB_MAC16": (synthesis.ice40, "iCE40UP5K"), "MULT18X18D": (synthesis.ecp5, "LFE5U-25F")}


class Product(wiring.Component):
    def __init__(self, inferred):
        self._inferred = inferred
        super().__init__({"a": In(WORD), "b": In(WORD), "total": Out(SUM)})

    def elaborate(self, platform):
        m = Module()
        a, b = register(m, self.a), self.b
        m.d.sync += self.total.eq(a * b if self._inferred else multiply_add(m, "dsp", a, b, 0))
        return m


@pytest.fixture(scope="module")
def synthesised(tmp_path_factory):
    @cache
    def run(kind, inferred=False, script=None):
        (usual, device), work = FAMILIES[kind], tmp_path_factory.mktemp("dsp")
        script = f"{script or usual('top')}; write_json top.json"
        convert(Product(inferred), script, work, SimpleNamespace(device=device))
        return json.loads((work / "top.json").read_bytes())

    return run


@pytest.mark.parametrize(
    ("kind", "faults"),
    [
        (
            "SB_MAC16",
            [
                *(("CLK", x) for x in (["0"], [9999], None)),
                *(("CE", x) for x in (["0"], [9999])),
                ("ORSTTOP", ["1"]),
                ("A_REG", "0"),
                ("B_REG", None),
                ("PIPELINE_16x16_MULT_REG1", "0"),
                ("TOP_8x8_MULT_REG", "0"),
                ("BOTOUTPUT_SELECT", "11"),
                ("NEG_TRIGGER", "1"),
            ],
        ),
        (
            "MULT18X18D",
            [
                *(("CLK0", x) for x in (["0"], [9999], None)),
                ("CE0", None),
                ("RST0", [9999]),
                ("REG_INPUTA_CLK", "NONE"),
                ("REG_INPUTB_CLK", "CLK1"),
                ("REG_OUTPUT_CLK", None),
                ("REG_OUTPUT_CE", "CE1"),
                ("CLK0_DIV", None),
            ],
        ),
    ],
    ids=list(FAMILIES),
)
def test_each_planted_fault_is_named(synthesised, kind, faults):
    assert require_registered_dsps(synthesised(kind)) == 1
    for item, value in faults:
        netlist = deepcopy(synthesised(kind))
        ((name, cell),) = (each for each in top_cells(netlist).items() if each[1]["type"] == kind)
        fields = cell["connections" if item in cell["connections"] else "parameters"]
        fields[item] = value
        if value is None:
            del fields[item]
        with pytest.raises(ToolError, match=f"block {name} is unsafe: {item} is not [^;]*$"):
            require_registered_dsps(netlist)


def test_an_inferred_ecp5_multiplier_has_no_registers(synthesised):
    with pytest.raises(ToolError, match="REG_OUTPUT_CLK is not CLK0"):
        require_registered_dsps(synthesised("MULT18X18D", inferred=True))


def test_yosys_spoils_an_instantiated_block_when_it_infers_others(synthesised):
    with pytest.raises(ToolError, match="is unsafe"):
        require_registered_dsps(synthesised("SB_MAC16", script="synth_ice40 -top top -dsp"))


def test_a_multiplier_that_was_never_mapped(synthesised):
    with pytest.raises(ToolError, match="is not in a DSP block"):
        require_registered_dsps(synthesised("SB_MAC16", True, "hierarchy -top top; proc"))
