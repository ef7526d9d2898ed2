"""Each board's top, constraints and page in the docs, without placing and routing."""

import re
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import pytest

import vibzip
from vibzip.constraints.boards import BOARDS
from vibzip.hdl.flow.build import plan, top_for
from vibzip.model.codecs.loading import station_for
from vibzip.model.format1 import generic
from vibzip.model.sensors.sensors import SENSORS
from vibzip.sim.stimuli import usual_model

PAGE = (Path(__file__).parents[3] / "docs/boards.md").read_text()
SENSOR_SIGNALS = ["cs_n", "mosi", "miso", "sck", "ready"]
each_board = pytest.mark.parametrize("name", BOARDS)


def table(heading):
    """The columns, by their headings, of the first table whose heading has that text."""
    text = next(text for text in PAGE.split("\n\n") if heading in text.splitlines()[0])
    head, _, *rows = ([c.strip(" ") for c in line.split("|")[1:-1]] for line in text.splitlines())
    return {title: {row[0].strip("`"): row[n] for row in rows} for n, title in enumerate(head)}


def prepared(board, model, **options):
    """The file that holds the pulls, and the FPGA's pin for each port."""
    board, width = plan(board, model.geometry)
    top = top_for(board, model, width=width, baud=1_000_000, **options)
    files = board.platform().prepare(top, "top").files
    if board.is_ice40:
        return files["top.il"], dict(re.findall(r"set_io (\w+)__io (\w+)", files["top.pcf"]))
    pins = dict(re.findall(r'LOCATE COMP "(\w+)__io" SITE "(\w+)"', files["top.lpf"]))
    return files["top.lpf"], pins


@each_board
def test_a_sensor_nodes_pins_are_those_of_the_docs(name):
    board = BOARDS[name].clocked(tuned=True)
    model = station_for(SENSORS["iis3dwb"])
    text, pins = prepared(board, model, cts=True)
    assert len(set(pins.values())) == len(pins)
    column = next(c for title, c in table("| Signal | `icebreaker`").items() if name in title)
    headers = board.wiring.headers
    wired = {signal: f"{pin.label} ({pins[f'{signal}_0']})" for signal, pin in headers.items()}
    assert {signal: cell for signal, cell in column.items() if cell} == wired
    uart = 0 if "rx" in headers else 2
    assert len(pins) == len(("clock", "led", *headers, *board.wiring.ties)) + uart
    if board.is_ice40:
        assert len(re.findall(r"parameter \\PULLUP \S*1\n", text)) == uart + 3
    else:
        for signal, pull in {"miso": "UP", "ready": "DOWN", "cts": "DOWN"}.items():
            assert re.search(f'"{signal}_0__io" .*PULLMODE={pull};', text)


@pytest.mark.parametrize("name", ["icesugar", "orangecrab"])
def test_a_node_with_no_sensor_leaves_the_headers_alone(name):
    board = BOARDS[name]
    _, pins = prepared(board, usual_model())
    assert len(pins) == len(("clock", "rx", "tx", "led", *board.wiring.ties))


def test_cts_is_heeded_only_on_request():
    board = BOARDS["icebreaker"].clocked(tuned=True)
    _, pins = prepared(board, station_for(SENSORS["adxl355"], range_g=2))
    assert "cts_0" not in pins and "miso_0" in pins


@each_board
def test_the_docs_state_each_boards_part_clocks_and_loader(name):
    board, columns = BOARDS[name], table("| `--board`")
    _, part, clocks, _ = (column[name] for column in columns.values())
    assert part == board.part
    assert part.startswith(board.platform().device) and part[-2:] == board.platform().package[-2:]
    assert clocks == f"{board.clocked(tuned=True).clock_hz / 1e6:g}, {board.clock_hz / 1e6:g}"
    loader, columns = board.loader, table("| Board | RAM")
    row = next(title for title in columns["RAM"] if name.startswith(title.lower()))
    for column, options in (("RAM", loader.to_ram), ("Flash", loader.to_flash)):
        command = "No" if options is None else f"`{' '.join((loader.program, *options))}`"
        assert columns[column][row] == command


def test_the_docs_wire_every_sensor():
    columns = table("| Signal | `iis3dwb`")
    for name in SENSORS:
        assert [signal for signal, pin in columns[f"`{name}`"].items() if pin] == SENSOR_SIGNALS


CLOCKS = {
    (each.crystal_hz, each.clock_hz): each
    for board in BOARDS.values()
    for each in (board.clocked(tuned=t, core=c) for t in (False, True) for c in (False, True))
}


@pytest.mark.parametrize("board", CLOCKS.values(), ids=map(str, CLOCKS))
def test_each_pll_is_set_as_its_familys_tool_would(board):
    if board.is_ice40:
        tool, fields = ("ice40", "icepll"), r"(?:DIV[RFQ]|FILTER_RANGE): +(\d+)"
    else:
        tool, fields = ("ecp5", "ecppll"), r"divisor: (\d+)"
    program = "import sys, yowasp_nextpnr_{} as tool; tool.run_{}(sys.argv[1:])".format(*tool)
    options = ["-i", f"{board.crystal_hz / 1e6:g}", "-o", f"{board.clock_hz / 1e6:g}"]
    text = subprocess.check_output([sys.executable, "-c", program, *options], text=True)
    assert tuple(map(int, re.findall(fields, text))) == astuple(board.pll)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor": "mpu6050"}, "there is no sensor"),
        ({"sensor": "adxl355", "range": 16}, "no range of 16 g"),
        ({"sensor": "adxl355", "core": True}, "--core has no pins"),
        ({"sensor": "adxl355", "codec": "cs"}, "mdct or the tuned aedcst"),
        ({"sensor": "adxl355", "codec": "aedcst"}, "no room for a sensor"),
        ({"sensor": "adxl355", "packet": 20}, "--packet"),
        ({"sensor": "adxl355", "bitrate": 100}, "--bitrate"),
        ({"prd": 5}, "--prd is for a node that streams by itself"),
        ({"cts": True}, "--cts is for a node that streams by itself"),
    ],
)
def test_a_sensor_node_that_cannot_be_is_refused(options, message, tmp_path):
    with pytest.raises(vibzip.InputError, match=message):
        vibzip.build("icebreaker", tmp_path, **options)


def test_a_block_that_leaves_no_memory_for_the_sensor_is_refused(tmp_path):
    with pytest.raises(vibzip.InputError, match="--block 1024"):
        vibzip.build("ulx3s-25f", tmp_path, model=generic.mdct(2048), sensor="iis3dwb")
