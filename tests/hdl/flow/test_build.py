import json
from dataclasses import replace

import pytest

import vibzip
from vibzip.constraints.boards import BOARDS, Ice40Pll
from vibzip.hdl.flow import flow
from vibzip.hdl.link import uart
from vibzip.hdl.sizing import widest
from vibzip.hdl.sizing.memories import block_rams, node_memories
from vibzip.host.cli import main
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.sim.stimuli import usual_model


def test_a_full_sensor_node_fits_the_icebreaker(tmp_path, capsys):
    assert main(["build", "--board=icebreaker", "--sensor=iis3dwb", f"-o{tmp_path}", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["bitstream"] == str(tmp_path / "vibzip.bin")
    assert b"\x7e\xaa\x99\x7e" in (tmp_path / "vibzip.bin").read_bytes()[:200]  # iCE40's sync word
    assert result["fmax_mhz"] >= result["clock_mhz"] == 24
    assert result["samples_per_second"] > 3 * 3 * 26_667


@pytest.mark.slow
def test_the_smallest_sensor_node_runs_from_the_crystal(tmp_path):
    result = vibzip.build("icebreaker", tmp_path, sensor="iis3dwb", smallest=True)
    assert result.fmax_mhz >= result.clock_mhz == 12
    assert result.samples_per_second > 2 * 3 * 26_667
    assert "PLL" not in (tmp_path / "work/vibzip.il").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "codec", "least"),
    [("ulx3s-25f", None, 25e6), ("ulx3s-85f", None, 100e6), ("ulx3s-25f", "aedcst", 5e6)],
)
def test_a_core_meets_timing_at_its_widest(board, codec, least, tmp_path):
    result = vibzip.build(board, tmp_path, codec=codec, core=True)
    assert result.fmax_mhz >= result.clock_mhz
    assert result.samples_per_second >= least


@pytest.mark.slow
def test_the_first_papers_node_meets_timing_with_every_multiplier_in_a_dsp(tmp_path):
    result = vibzip.build("icebreaker", tmp_path, model=usual_model())
    assert result.fmax_mhz >= result.clock_mhz == 48
    assert result.samples_per_second == 3_750_000
    assert result.utilisation["dsp"] == {"used": 8, "available": 8}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "geometry", "dsps"),
    [
        ("icebreaker", Geometry(Transform.MATRIX, 256, 28), 2),
        ("ulx3s-25f", Geometry(Transform.SIGNS, 256, 256), 1),
    ],
    ids=["the largest matrix", "signs"],
)
def test_cs_builds_in_the_memory_foreseen(board, geometry, dsps, tmp_path):
    used = vibzip.build(board, tmp_path, model=usual_model(geometry)).utilisation
    memories = node_memories(geometry, widest(geometry, BOARDS[board], channels=3), BOARDS[board])
    assert used["block_ram"]["used"] == block_rams(memories, BOARDS[board])
    assert used["dsp"]["used"] == dsps


@pytest.mark.slow
def test_a_missed_clock_fails_and_keeps_the_old_bitstream(tmp_path, monkeypatch):
    overclocked = replace(BOARDS["icebreaker"], pll=Ice40Pll(0, 63, 3, 1), lanes=1)
    monkeypatch.setitem(BOARDS, "icebreaker", overclocked)
    (tmp_path / "vibzip.bin").write_bytes(b"good")
    with pytest.raises(vibzip.ToolError, match=r"timing is missed: .* MHz of 96"):
        vibzip.build("icebreaker", tmp_path, channels=1, core=True)
    assert (tmp_path / "vibzip.bin").read_bytes() == b"good"


@pytest.mark.parametrize("clocks", [{}, {"clk": {"constraint": 12.0, "achieved": 60.0}}])
def test_a_dropped_constraint_is_not_a_pass(clocks):
    with pytest.raises(vibzip.ToolError, match="lost the 48 MHz constraint"):
        flow.achieved_mhz({"fmax": clocks}, 48)


def test_a_slow_route_between_dsp_blocks_counts_against_the_clock():
    report = {
        "fmax": {"clk": {"constraint": 48.0, "achieved": 60.0}},
        "detailed_net_timings": [{"endpoints": [{"port": "D_3", "delay": [15.0, 15.5]}]}],
    }
    assert flow.achieved_mhz(report, 48) == 40


def test_so_does_a_dsp_blocks_own_delay_where_logic_follows_it():
    report = {"fmax": {"clk": {"constraint": 24.0, "achieved": 25.0}}}
    assert flow.achieved_mhz(report, 24, untimed_ns=10) == 20


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_boards_are_as_amaranth_boards_has_them(board):
    assert board.platform().default_clk_frequency == board.crystal_hz
    for clock_hz in (board.clock_hz, board.clocked(tuned=True).clock_hz):
        assert clock_hz / uart.divisor(clock_hz, 1_000_000) == 1_000_000


@pytest.mark.parametrize("baud", [0, -9600, 4_600_000, 12_000_000])
def test_a_baud_rate_that_the_clock_cannot_make_is_refused(baud, tmp_path):
    with pytest.raises(vibzip.InputError, match=f"cannot make {baud} baud"):
        vibzip.build("icebreaker", tmp_path, baud=baud)
