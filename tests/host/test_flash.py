import json
import sys

import pytest

import vibzip
from vibzip.constraints.boards import BOARDS
from vibzip.host.toolchain.flashing import flash

ICE40 = bytes.fromhex("ff0000ff7eaa997e5100")


def ecp5(part):
    return b"\xff\0Part: " + part.encode() + bytes.fromhex("00ffffffbdb3ffff")


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Puts mocks on an otherwise empty path. Each writes its arguments to `called`."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(output="Done", code=0):
        for name in ("openFPGALoader", "icesprog"):
            (tmp_path / name).write_text(
                f"#!{sys.executable}\nimport json, sys\n"
                f"json.dump([{name!r}, *sys.argv[1:]], open({str(tmp_path / 'called')!r}, 'w'))\n"
                f"print({output!r}, file=sys.stderr)\nsys.exit({code})\n"
            )
            (tmp_path / name).chmod(0o755)

    return install


def built(folder, board):
    path, part = folder / BOARDS[board].bitstream, BOARDS[board].part
    path.write_bytes(ICE40 if part.startswith("iCE40") else ecp5(part))
    return path


@pytest.mark.parametrize(
    ("board", "persistent", "command"),
    [
        ("icebreaker", True, "openFPGALoader --board ice40_generic --write-flash --verify"),
        ("icesugar", True, "icesprog"),
        ("ulx3s-25f", False, "openFPGALoader --board ulx3s"),
        ("ulx3s-85f", True, "openFPGALoader --board ulx3s --write-flash --verify"),
        ("orangecrab", True, "openFPGALoader --board orangeCrab"),
    ],
)
def test_each_board_gets_its_command(board, persistent, command, tools, tmp_path):
    tools()
    path = built(tmp_path, board)
    for given in (path, tmp_path):
        assert flash(given, board=board, persistent=persistent).persistent == persistent
        assert json.loads((tmp_path / "called").read_text()) == [*command.split(), str(path)]


@pytest.mark.parametrize("board", ["icebreaker", "icesugar", "orangecrab"])
def test_flash_is_never_written_unasked(board, tools, tmp_path):
    tools()
    with pytest.raises(vibzip.InputError, match="only through its flash; give --persistent"):
        flash(built(tmp_path, board), board=board)
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize(
    ("board", "content", "message"),
    [
        ("ulx3s-25f", ICE40, "is for an iCE40, and the ulx3s-25f has an LFE5U-25F"),
        ("icebreaker", ecp5("LFE5U-25F-6CABGA381"), "is for an LFE5U-25F"),
        ("ulx3s-85f", ecp5("LFE5U-25F-6CABGA381"), "build it again with --board ulx3s-85f"),
        ("orangecrab", ecp5("LFE5U-25F-6CABGA381"), "build it again with --board orangecrab"),
        ("icebreaker", b"", "is not a bitstream"),
        ("icebreaker", None, "there is no bitstream"),
        ("arty", ICE40, "there is no board"),
    ],
)
def test_the_wrong_file_is_refused(board, content, message, tools, tmp_path):
    tools()
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(vibzip.InputError, match=message):
        flash(tmp_path / "file", board=board, persistent=True)
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize(
    ("board", "cure"), [("icebreaker", "apt install openfpgaloader"), ("icesugar", "drive named")]
)
def test_a_missing_tool_comes_with_its_cure(board, cure, tools, tmp_path):
    with pytest.raises(vibzip.ToolError, match=f"is not on the path; .*{cure}"):
        flash(built(tmp_path, board), board=board, persistent=True)


@pytest.mark.parametrize(
    ("output", "code", "cause"),
    [
        ("empty\nunable to open ftdi device: -3\nError: Failed to claim", 1, "unable to open ftdi"),
        ("Fail\n\x1b[31mVerification failed at 64\x1b[0m", 0, "Verification failed at 64"),
        ("Writing: 100%\rDone\nWait for CDONE FAIL", 0, "Wait for CDONE FAIL"),
        ("", 1, "no message"),
    ],
)
def test_a_failure_is_passed_on_in_two_lines(output, code, cause, tools, tmp_path):
    tools(output, code)
    with pytest.raises(vibzip.DeviceError, match=f"^openFPGALoader failed: {cause}.*\nCheck.*$"):
        flash(built(tmp_path, "icebreaker"), board="icebreaker", persistent=True)
