"""Bitstreams for the boards."""

from pathlib import Path

from vibzip.constraints import boards
from vibzip.hdl import build as flow
from vibzip.host import progress
from vibzip.host.demo import gearbox_model
from vibzip.host.model_file import load_model
from vibzip.host.output import PathLike
from vibzip.model.aedcst import Model
from vibzip.model.commands import BAUD


def build(
    board: str,
    folder: PathLike,
    *,
    model: Model | PathLike | None = None,
    channels: int = 3,
    baud: int = BAUD,
    core: bool = False,
) -> flow.Build:
    """Make a bitstream in `folder` that meets timing, or fail.

    It starts with `model` in its memories, or the demo's; `encode` loads its own over the link.
    `core` builds the encoder alone, fed and drained on chip, to measure it.
    """
    return flow.build(
        boards.board(board),
        gearbox_model() if model is None else load_model(model),
        Path(folder).absolute(),
        channels=channels,
        baud=baud,
        core=core,
        say=progress.say,
    )
