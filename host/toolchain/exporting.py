"""The encoder alone, as Verilog for someone else's design, with vectors from the golden model."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from vibzip.constraints.boards import BOARDS
from vibzip.hdl.flow.tools import convert
from vibzip.hdl.sizing import USUAL_CHANNELS, Size, tuned_cycles, widest
from vibzip.hdl.top.axi import AxiEncoder
from vibzip.host import model_file, progress
from vibzip.host.output import PathLike
from vibzip.host.toolchain import export_texts
from vibzip.host.toolchain.export_texts import MODULE
from vibzip.model import synthetic
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.loading import set_up
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.errors import InputError
from vibzip.model.format1.description import Description
from vibzip.model.format1.models import Tuned
from vibzip.model.sensors.reports import Fault, Report
from vibzip.model.stream import node, packets, segments
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.stream.description import DESCRIPTION_INTERVAL
from vibzip.model.tuned.setup import Setup

FAMILIES = {"ice40": ("icebreaker", "iCE40UP5K"), "ecp5": ("ulx3s-25f", "LFE5U-25F")}
"""A board whose limits apply, and the device whose blocks are instantiated."""
_PORTABLE_LANES = 4
_TUNED_ONLY = (
    "export writes mdct or the tuned aedcst: the papers' codecs need a host to scale each segment, "
    "and raw has nothing to encode"
)
_NOTE = BinaryScaling().to_bytes()
_NO_SENSOR = Report(0, 0, 0, g_per_count=1.0, clock_hz=1, ticks=0, dropped=0, fault=Fault.NONE)
"""Every stream with no end has a report. This one leaves counts as counts, at the nominal rate."""
# One module of continuous assignments and registers is what the most tools agree on.
_SCRIPT = (
    "proc -norom; flatten; memory_collect; opt -keepdc -nodffe -nosdff; opt_clean -purge; "
    f"setundef -zero; rename top {MODULE}; write_verilog top.v"
)


@dataclass(frozen=True)
class Exported:
    verilog: Path
    files: tuple[Path, ...]
    cycles_per_sample: float
    """On vibration at the default quality, in frames of at least 1,024."""


@dataclass(frozen=True)
class Stream:
    """The golden model of an `AxiEncoder`."""

    setup: Setup
    record: bytes
    payload_size: int

    @property
    def segment_length(self) -> int:
        return segments.segment_length(self.setup.rate, self.setup.frame)

    def packets(self, counts: np.ndarray, lasts: np.ndarray) -> list[bytes]:
        """From `tdata` and `tlast`, each of the shape (rows, channels). The last row has a last."""
        bodies = node.run(self.setup, self._feed(counts, lasts), self.payload_size)
        return [packets.seal(body) for body in bodies]

    def _feed(self, counts: np.ndarray, lasts: np.ndarray) -> Iterator[node.Samples | bytes]:
        runs, length = np.split(counts, np.flatnonzero(lasts.any(axis=1)) + 1), self.segment_length
        cut = (run[start : start + length] for run in runs for start in range(0, len(run), length))
        for number, segment in enumerate(cut):
            if number % DESCRIPTION_INTERVAL == 0:
                yield self.record
            yield node.Samples(segment, [_NOTE] * counts.shape[1])


def stream(
    model: Model, rate: float, prd: float | None, bitrate: float | None, channels: int, packet: int
) -> Stream:
    if not isinstance(model, Tuned):
        raise InputError(_TUNED_ONLY)
    if not isinstance(rate, Real):
        raise InputError("give the sample rate in Hz with --rate")
    names = tuple(str(number + 1) for number in range(channels))
    fingerprint = serialised.fingerprint_of(model)
    description = Description(model.geometry, fingerprint, 0, rate, 0, names, ("",) * channels)
    report, payload_size = _NO_SENSOR.to_bytes(), packets.payload_size(packet)
    setup = set_up(model, description, payload_size, prd, bitrate, report_bytes=len(report))
    assert isinstance(setup, Setup)
    return Stream(setup, description.to_bytes() + report, payload_size)


def export(
    folder: PathLike,
    *,
    model: Model | PathLike | None = None,
    codec: str | None = None,
    rate: float,
    prd: float | None = None,
    bitrate: float | None = None,
    channels: int = USUAL_CHANNELS,
    packet: int = packets.DEFAULT_SIZE,
    family: str | None = None,
) -> Exported:
    """Write an encoder with AXI4-Stream ports to `folder`, with a test bench and a README.

    It is for one `model`, or the usual one of `codec` ("mdct" by default, or "aedcst"), at one
    `rate` and quality, and `decode` reads its output as a capture. It is plain Verilog unless a
    `family`, "ice40" (the UP5K) or "ecp5", asks for that one's DSP blocks and SPRAM.
    """
    if family is not None and family not in FAMILIES:
        raise InputError(f"--family is {' or '.join(FAMILIES)}; without it, any FPGA will do")
    if codec not in (None, "mdct", "aedcst"):
        raise InputError(_TUNED_ONLY)
    folder, chosen, size = Path(folder), model_file.gateware_model(model, codec), Size(channels)
    golden = stream(chosen, rate, prd, bitrate, channels, packet)
    _require_ours(folder)
    geometry, platform = chosen.geometry, None
    if family:
        board, device = FAMILIES[family]
        size, platform = widest(geometry, BOARDS[board], channels), SimpleNamespace(device=device)
    elif geometry.codec == "aedcst":
        size = Size(channels, _PORTABLE_LANES, engines=1)

    progress.say("Writing Verilog (the first run takes up to a minute longer)")
    design = AxiEncoder(
        golden.setup,
        size,
        record=golden.record,
        note=_NOTE,
        segment_length=golden.segment_length,
        payload_size=golden.payload_size,
    )
    with tempfile.TemporaryDirectory(prefix="vibzip-export-") as work:
        convert(design, _SCRIPT, Path(work), platform)
        verilog = (Path(work) / "top.v").read_text()

    counts, lasts = _stimulus(golden.setup.frame, channels)
    words = counts.view(np.uint16).ravel() | lasts.ravel().astype(np.uint32) << WORD_BITS
    wire, cycles = b"".join(golden.packets(counts, lasts)), tuned_cycles(geometry, size)
    texts = {
        f"{MODULE}.v": export_texts.source(verilog),
        f"{MODULE}_tb.v": export_texts.bench(len(words), len(wire), golden.setup.frame * channels),
        "input.hex": "".join(f"{word:05x}\n" for word in words),
        "expected.hex": "".join(f"{(byte == 0) << 8 | byte:03x}\n" for byte in wire),
        "README.md": export_texts.readme(
            golden.setup, channels, packet, golden.segment_length, cycles, family, model is not None
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    files = [folder / name for name in texts]
    if model is not None:
        files.append(folder / export_texts.MODEL_FILE)
        model_file.save_model(chosen, files[-1])
    return Exported(files[0], tuple(files), cycles)


def _require_ours(folder: Path) -> None:
    """`-o .` in someone's project must not cost them their README."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot write to {folder}: it is not a folder")
    if (folder / "README.md").exists() and not (folder / f"{MODULE}.v").exists():
        raise InputError(f"{folder} has a README.md that would be lost; choose another folder")


def _stimulus(frame: int, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """A whole frame of vibration, and a short segment that clips. Slow simulators want no more."""
    rows = frame + frame // 3
    signal = np.column_stack([synthetic.gearbox(rows, seed) for seed in range(channels)])
    signal *= np.where(np.arange(rows) < frame, 4000, 40_000)[:, None]
    lasts = np.zeros(signal.shape, bool)
    lasts[[frame - 1, -1], -1] = True
    limits = np.iinfo(np.int16)
    return signal.clip(limits.min, limits.max).astype(np.int16), lasts
