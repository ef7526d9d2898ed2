"""The DCT-IV's gateware under cocotb and Verilator."""

from types import SimpleNamespace

import pytest

from vibzip.hdl.dsp.dct4 import Dct4, block_cycles
from vibzip.hdl.flow import synthesis
from vibzip.hdl.flow.tools import convert, yosys_share
from vibzip.model.dsp.dct4 import FEWEST_BITS
from vibzip.sim.verilator import run_bench, run_sources


def expected(largest):
    sizes = range(FEWEST_BITS, largest.bit_length())
    return {"largest": largest, "cycles": [block_cycles(bits) for bits in sizes]}


@pytest.mark.parametrize("largest", [64, 2048])
def test_dct4(largest):
    run_bench(Dct4(largest), "dsp.dct4", **expected(largest))


def test_the_ice40_netlist_costs_what_it_says_and_gives_the_same_words(tmp_path):
    script = f"{synthesis.ice40('top')}; opt_clean -purge; splitnets; write_verilog -noattr top.v"
    convert(Dct4(1024), script, tmp_path, platform=SimpleNamespace(device="iCE40UP5K"))
    netlist = (tmp_path / "top.v").read_text()
    assert (netlist.count("SB_MAC16"), netlist.count("SB_RAM40_4K")) == (2, 7)
    run_sources(
        [tmp_path / "top.v", yosys_share() / "ice40/cells_sim.v"],
        "dsp.dct4",
        tmp_path,
        options=["-DNO_ICE40_DEFAULT_ASSIGNMENTS", "-Wno-fatal", "-Wno-lint"],
        visible=["clk", "rst", "bits", "i__*", "o__*"],
        tests=["every_size_on_time"],
        **expected(1024),
    )


@pytest.mark.parametrize("largest", [32, 96, 4096])
def test_other_sizes_are_refused(largest):
    with pytest.raises(ValueError, match=f"{largest} points"):
        Dct4(largest)
