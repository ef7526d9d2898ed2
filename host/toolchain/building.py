"""Bitstreams for the boards."""

from pathlib import Path

from vibzip.constraints import boards
from vibzip.hdl.flow import build as flow
from vibzip.host import model_file, progress
from vibzip.host.gearbox import gearbox_model
from vibzip.host.output import PathLike
from vibzip.model.codecs.base import MatrixModel, Model
from vibzip.model.codecs.loading import station_for
from vibzip.model.errors import InputError
from vibzip.model.format1.models import Tuned
from vibzip.model.sensors import sensors
from vibzip.model.stream import packets
from vibzip.model.stream.commands import BAUD
from vibzip.model.tuned.setup import Setup

_USUAL_RATE = 26_667
"""For the settings that are built in. `encode` loads those of its recording."""
_TUNED_ONLY = "a node with a --sensor is built for mdct or the tuned aedcst, and also holds raw"


def build(
    board: str,
    folder: PathLike,
    *,
    model: Model | PathLike | None = None,
    codec: str | None = None,
    channels: int | None = None,
    baud: int = BAUD,
    core: bool = False,
    smallest: bool = False,
    sensor: str | None = None,
    range: int | None = None,
    prd: float | None = None,
    bitrate: float | None = None,
    packet: int | None = None,
    cts: bool = False,
) -> flow.Build:
    """Make a bitstream in `folder` that meets timing, or fail.

    It starts with `model` in its memories, or else the usual one of `codec` ("mdct" by default).
    `encode` can load any other of the same codec and size over the link, and any shorter "mdct".
    `core` builds the encoder alone, fed and drained on chip, to measure it; by default that is the
    first paper's. As many as fit stand side by side, by default with a channel each. A lone
    encoder has three `channels`. `smallest` is for batteries: one lane, on the bare crystal.

    With a `sensor` it streams from power-up, at ±`range` g (the widest by default) and with the
    `prd`, `bitrate` and `packet` of `encode`. If `cts`, a high level on that pin holds it back.
    """
    if sensor is None:
        own = {"range": range, "prd": prd, "bitrate": bitrate, "packet": packet, "cts": cts or None}
        if given := [name for name, value in own.items() if value is not None]:
            raise InputError(f"--{given[0]} is for a node that streams by itself; give a --sensor")
    elif core:
        raise InputError("--core has no pins for a --sensor; give one or the other")
    elif codec == "cs":
        raise InputError(_TUNED_ONLY)
    packet = packets.DEFAULT_SIZE if packet is None else packet
    if codec not in (None, "mdct", "aedcst", "cs"):
        raise InputError("--codec is mdct, aedcst or cs")
    if model is None and (codec == "cs" or (core and not codec)):
        model = gearbox_model(codec or "aedcst")
    else:
        model = model_file.gateware_model(model, codec)
    if sensor is not None:
        part, size = sensors.sensor(sensor), packets.payload_size(packet)
        if not isinstance(model, Tuned):
            raise InputError(_TUNED_ONLY)
        model = station_for(part, model, range_g=range, payload_size=size, prd=prd, bitrate=bitrate)
    elif isinstance(model, Tuned):
        model = Setup(model=model, rate=_USUAL_RATE, prd=model.prd)
    elif not isinstance(model, MatrixModel):
        raise InputError("every bitstream holds raw beside its own codec; build any other")
    return flow.build(
        boards.board(board),
        model,
        Path(folder).absolute(),
        channels=channels,
        baud=baud,
        core=core,
        smallest=smallest,
        packet=packet,
        cts=cts,
        say=progress.say,
    )
