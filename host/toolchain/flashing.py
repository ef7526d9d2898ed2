"""Puts a bitstream on a board, with openFPGALoader or the board's own tool."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from vibzip.constraints import boards
from vibzip.host import progress
from vibzip.host.output import PathLike
from vibzip.model.errors import DeviceError, InputError, ToolError

_HEAD_BYTES = 512
_ICE40_SYNC, _ECP5_SYNC = bytes.fromhex("7eaa997e"), bytes.fromhex("ffffbdb3")
_PATIENCE_S = 600
# With an iCE40, openFPGALoader ends with 0 even if the flash reads back wrong or does not boot.
_SILENT_FAILURE = re.compile(r"Verification failed|CDONE\W*FAIL|open fail", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Flashed:
    command: tuple[str, ...]
    persistent: bool


def flash(bitstream: PathLike, *, board: str, persistent: bool = False) -> Flashed:
    """Load a bitstream, or the one in a `build`'s folder, into the FPGA until its power goes.

    If `persistent`, it replaces the one in the board's flash, and starts at every power-up. Only
    the ULX3S has the choice: the other boards must be told `persistent`.
    """
    target = boards.board(board)
    path, loader = _checked(Path(bitstream), target, board), target.loader
    if (options := loader.to_flash if persistent else loader.to_ram) is None:
        raise InputError(
            f"the {board} loads only through its flash; give --persistent to replace what is there"
        )
    if not (program := shutil.which(loader.program)):
        raise ToolError(f"{loader.program} is not on the path; {loader.if_missing}")

    command = (program, *options, str(path.absolute()))
    progress.say(f"Loading {path} into the {board}'s {'flash' if persistent else 'RAM'}")
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=_PATIENCE_S,
        )
    except OSError as error:
        raise ToolError(f"cannot run {program}: {error.strerror}; {loader.if_missing}") from None
    except subprocess.TimeoutExpired:
        raise DeviceError(f"{loader.program} did not finish.\n{loader.if_failed}") from None
    output = _COLOUR.sub("", result.stdout)
    if result.returncode or _SILENT_FAILURE.search(output):
        raise DeviceError(f"{loader.program} failed: {_cause(output)}\n{loader.if_failed}")
    return Flashed(command, persistent)


def _checked(path: Path, board: boards.Board, name: str) -> Path:
    """The bitstream's path, if it is for this board's FPGA. iCE40 ones do not name their part."""
    if path.is_dir():
        path /= board.bitstream
    if not path.is_file():
        raise InputError(f"there is no bitstream {path}; make one with vibzip build --board {name}")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if _ECP5_SYNC in head:
        part = re.search(rb"Part: ([\w-]+)", head)
        found = part[1].decode() if part else "ECP5"
        fits = not board.is_ice40 and found in (board.part, "ECP5")
    elif _ICE40_SYNC in head:
        found, fits = "iCE40", board.is_ice40
    else:
        raise InputError(f"{path} is not a bitstream; make one with vibzip build --board {name}")
    if not fits:
        raise InputError(
            f"{path} is for an {found}, and the {name} has an {board.part}; "
            f"build it again with --board {name}"
        )
    return path


def _cause(output: str) -> str:
    """The first complaint that says more than "Fail". Later lines only follow from it."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    complaints = (line for line in lines if re.search(r"(?i)error|fail|unable|not found", line))
    return next((line for line in complaints if " " in line), lines[-1] if lines else "no message")
