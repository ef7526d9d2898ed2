"""Every codec's node, synthesised for each family as `build` does it, against the golden model."""

import re

import pytest

from vibzip.constraints.boards import BOARDS
from vibzip.hdl.sizing import USUAL_CHANNELS, widest
from vibzip.hdl.top.node import Node, SerialNode
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.sim.netlist import synthesise
from vibzip.sim.stimuli import AEDCST, usual_model
from vibzip.sim.tuned_stimuli import FOLDED, mdct, usual_setup

pytestmark = pytest.mark.slow
SIGNS, MATRIX = Geometry(Transform.SIGNS, 100, 30), Geometry(Transform.MATRIX, 128, 32)
on_each_family = pytest.mark.parametrize("board", ["icebreaker", "ulx3s-25f"])


def netlist_of(geometry, board, work, **uart):
    model = usual_setup(geometry) if geometry.is_tuned else usual_model(geometry)
    size = widest(geometry, BOARDS[board], USUAL_CHANNELS)
    node = SerialNode(model, size, **uart) if uart else Node(model, size)
    netlist = synthesise(node, BOARDS[board], work)
    assert netlist.dsps == size.multipliers(geometry)
    return netlist


@on_each_family
@pytest.mark.parametrize("geometry", [AEDCST, MATRIX], ids=["aedcst", "matrix"])
def test_a_papers_codec_and_raw(geometry, board, tmp_path):
    tests = ["built_in_weights", "raw_and_back", "loaded_extremes"]
    netlist_of(geometry, board, tmp_path).run(
        "node", tests=tests, geometry=geometry.to_bytes().hex()
    )


@on_each_family
def test_signs_at_the_uarts_pins(board, tmp_path):
    """The UART is the same in every node, and this one has the least to load through it."""
    settings = {"geometry": SIGNS.to_bytes().hex(), "cycles": 8}
    tests = ["built_in_weights", "loaded_extremes"]
    netlist_of(SIGNS, board, tmp_path, cycles=8).run("node", tests=tests, **settings)


@on_each_family
@pytest.mark.parametrize("geometry", [mdct(1024), FOLDED], ids=["mdct", "aedcst"])
def test_a_tuned_codec_and_raw(geometry, board, tmp_path):
    settings = {"geometry": geometry.to_bytes().hex(), "quiet_bytes": 9000}
    netlist_of(geometry, board, tmp_path).run("tuned_node", **settings)


@pytest.mark.parametrize(
    ("board", "sound", "faulty"),
    [
        ("icebreaker", r"\.B_SIGNED\(1'h1\)", ".B_SIGNED(1'h0)"),
        ("ulx3s-25f", r"\.B17\([^)]*\)", ".B17(1'h0)"),
    ],
    ids=["iCE40", "ECP5"],
)
def test_a_multiplier_that_loses_a_sign_is_caught(board, sound, faulty, tmp_path, capfd):
    geometry = Geometry(Transform.MATRIX, 32, 4)
    netlist = netlist_of(geometry, board, tmp_path)
    text, planted = re.subn(sound, faulty, netlist.verilog.read_text(), count=1)
    assert planted
    netlist.verilog.write_text(text)
    with pytest.raises(AssertionError, match="1 of 1 tests"):
        netlist.run("node", tests=["loaded_extremes"], geometry=geometry.to_bytes().hex())
    assert "== expected" in capfd.readouterr().out
