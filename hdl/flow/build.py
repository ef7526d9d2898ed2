"""From a model to a bitstream that meets timing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vibzip.constraints.boards import Board
from vibzip.hdl.flow.flow import Flow
from vibzip.hdl.link import uart
from vibzip.hdl.sensor.node import SerialSensorNode
from vibzip.hdl.sizing import Width, narrowest, tuned_cycles, widest, widest_core
from vibzip.hdl.sizing.memories import SPRAM_WORDS, Memory, block_rams, node_memories
from vibzip.hdl.top.core import ExercisedCore
from vibzip.hdl.top.node import SerialNode
from vibzip.hdl.top.top import Design, Top
from vibzip.model.codecs.base import Model
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.errors import InputError, ToolError
from vibzip.model.sensors.station import Station
from vibzip.model.stream import packets
from vibzip.model.stream.geometry import Geometry, Transform

SEEDS = range(1, 7)
"""Placement is a random search, so a narrow miss is tried again before the build fails."""
_HOPELESS = 0.85


@dataclass(frozen=True)
class Build:
    bitstream: Path
    clock_mhz: float
    """The clock that the design runs at, with timing met."""
    fmax_mhz: float
    samples_per_second: float
    """From the cycles that the benches find on vibration. The UART carries far less, and a core's
    stream at most a byte a cycle, which only the finest `cs` models would exceed."""
    channels: int
    utilisation: dict[str, dict[str, int]]
    seeds_mhz: tuple[float, ...]
    """The highest clock of each placement that was tried."""


def plan(
    board: Board,
    geometry: Geometry,
    channels: int | None = None,
    *,
    core: bool = False,
    smallest: bool = False,
) -> tuple[Board, Width]:
    """The board with the clock for this design, and how much hardware that gets."""
    if core and not smallest:
        width = widest_core(geometry, board, channels)
    else:
        width = Width((narrowest if smallest else widest)(geometry, board, channels))
    return board.clocked(tuned=geometry.is_tuned, core=core, slowest=smallest), width


def top_for(
    board: Board,
    model: Model,
    *,
    width: Width,
    baud: int,
    core: bool = False,
    packet: int = packets.DEFAULT_SIZE,
    cts: bool = False,
) -> Top:
    """A sensor node if `model` is a `Station`. `board` and `width` are its `plan`."""
    size, cycles = width.size, uart.divisor(board.clock_hz, baud)
    is_full = board.is_ice40 and model.geometry.transform == Transform.FOLDED
    design: Design
    if isinstance(model, Station):
        if is_full:
            raise InputError(
                "the tuned aedcst leaves no room for a sensor on this board; "
                "use mdct, or a board with an ECP5"
            )
        if not board.has_spram and model.geometry.is_tuned:
            backlog = Memory(SPRAM_WORDS, WORD_BITS)
            memories = [*node_memories(model.geometry, size, board), backlog]
            if block_rams(memories, board) > board.block_rams:
                raise InputError(
                    f"{model.geometry} leaves no memory for a sensor on this board; "
                    "train with --block 1024 or less"
                )
        design = SerialSensorNode(model, size, board.clock_hz, cycles, packets.payload_size(packet))
    else:
        design = ExercisedCore(model, *width) if core else SerialNode(model, size, cycles)
    return Top(board, design, cts=cts, heartbeat=not is_full)


def build(
    board: Board,
    model: Model,
    folder: Path,
    *,
    channels: int | None,
    baud: int,
    core: bool,
    smallest: bool = False,
    packet: int = packets.DEFAULT_SIZE,
    cts: bool = False,
    say: Callable[[str], None],
) -> Build:
    """Build in `folder`/work, and put the bitstream in `folder` only if it meets timing."""
    geometry, work = model.geometry, folder / "work"
    board, width = plan(board, geometry, channels, core=core, smallest=smallest)
    flow, clock_mhz = Flow(board, geometry, width, work), board.clock_hz / 1e6
    top = top_for(board, model, width=width, baud=baud, core=core, packet=packet, cts=cts)
    say("Synthesising (the first run of each tool takes up to a minute longer)")
    flow.synthesise(top)

    limits: list[float] = []
    for seed in SEEDS:
        say(f"Placing and routing for {clock_mhz:g} MHz, seed {seed}")
        fmax_mhz, utilisation = flow.place(seed)
        limits.append(fmax_mhz)
        if not _HOPELESS * clock_mhz < max(limits) < clock_mhz:
            break
    if fmax_mhz < clock_mhz:
        raise ToolError(
            f"timing is missed: {max(limits):.1f} MHz of {clock_mhz:g}, so there is no bitstream. "
            f"Try fewer --channels; the critical path is in {work / 'nextpnr.log'}"
        )

    if geometry.is_tuned:
        cycles_per_sample = tuned_cycles(geometry, width.size)
    else:
        cycles_per_sample = top.design.encoder.cycles_per_block / geometry.block
    return Build(
        bitstream=flow.pack().replace(folder / board.bitstream),
        clock_mhz=clock_mhz,
        fmax_mhz=round(fmax_mhz, 2),
        samples_per_second=float(round(width.encoders * board.clock_hz / cycles_per_sample)),
        channels=width.channels,
        utilisation=utilisation,
        seeds_mhz=tuple(round(limit, 2) for limit in limits),
    )
