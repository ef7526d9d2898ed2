"""WAV files: integer samples are read as counts, and floats are written in their own units."""

import json
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from vibzip.host.formats.checks import numbered
from vibzip.host.formats.contents import Contents, Loaded, Signal
from vibzip.host.formats.outline import Outline
from vibzip.host.formats.spool import VALUES_PER_BLOCK, columns_of, end_to_end, mapped
from vibzip.model.errors import InputError

# Packed here because libsndfile stamps the time into a file of floats, and scipy cannot stream.
_HEADER = struct.Struct("<4sI4s 4sIHHIIHHH 4sII 4sI4s4sI")
_IEEE_FLOAT = 3
_LONGEST_COMMENT = 2040  # libsndfile passes over a longer one
_UNKNOWN_SIZE = 0xFFFFFFFF  # what a program that writes to a pipe puts
# libsndfile fills an integer from the top, so counts are shifted down by the spare bits.
_TYPES_AND_SHIFTS = {
    "PCM_U8": ("int16", 8),
    "PCM_16": ("int16", 0),
    "PCM_24": ("int32", 8),
    "PCM_32": ("int32", 0),
    "DOUBLE": ("float64", 0),
}
_STORED_AS_READ = ("PCM_16", "PCM_32", "FLOAT", "DOUBLE")
_RATE_TOLERANCE = 2e-4
"""A measured rate is never whole. Rounding one of 2,500 Hz or more moves no line visibly."""
_CURE = "write .npy or .csv instead"


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    import soundfile

    _require_whole(path)
    with path.open("rb") as raw, soundfile.SoundFile(raw) as file:
        dtype, shift = _TYPES_AND_SHIFTS.get(file.subtype, ("float32", 0))

        def load(chosen: list[int]) -> Loaded:
            if file.subtype in _STORED_AS_READ and file.endian != "BIG":
                file.seek(0)  # which leaves `raw` at the first sample
                table = mapped(path, raw.tell(), dtype, (file.frames, file.channels))
                if table is not None:
                    return Loaded(columns_of(table, chosen), lambda: rates)
            frames = VALUES_PER_BLOCK // file.channels
            blocks = (file.read(frames, dtype, True) for _ in range(0, file.frames, frames))
            if chosen != list(range(file.channels)):
                blocks = (block[:, chosen] for block in blocks)
            counts = (block >> shift if shift else block for block in blocks)
            return Loaded(end_to_end(counts, len(chosen), dtype), lambda: rates)

        rates = {"the header": _rate(file.comment, file.samplerate)}
        yield Contents(_signals(file.comment, file.channels, dtype.startswith("int")), {}, load)


def _require_whole(path: Path) -> None:
    """libsndfile reads what there is of a cut file, and says nothing."""
    with path.open("rb") as file:
        head = file.read(28)
    start, order = {b"RIFF": (4, "<I"), b"RIFX": (4, ">I"), b"RF64": (20, "<Q")}[head[:4]]
    (stated,), size = struct.unpack_from(order, head, start), path.stat().st_size
    # Some programs count the first 8 bytes too, or leave out the last chunk's padding byte.
    if size < stated + 7 and stated not in (size, _UNKNOWN_SIZE):
        raise InputError(f"it is cut short, at {size} of {stated + 8} bytes; copy it again")


def _rate(comment: str, hertz: int) -> float:
    """The exact one that we noted, unless the file has been resampled since."""
    with suppress(ValueError, KeyError, TypeError, OverflowError):
        if round(exact := json.loads(comment)["rate"]) == hertz:
            return float(exact)
    return float(hertz)


def _signals(comment: str, count: int, counts: bool) -> list[Signal]:
    try:
        labels = json.loads(comment)
        pairs = zip(range(count), labels["names"], labels["units"], strict=True)
        # Integers are no longer in the units of the floats that an editor made them from.
        return [Signal(str(name), "counts" if counts else str(unit)) for _, name, unit in pairs]
    except (ValueError, KeyError, TypeError):  # any other program's comment
        return [Signal(name, "counts" if counts else "") for name in numbered(count)]


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    length, rate, names = outline.length, outline.rate, outline.names
    frame_bytes = 4 * len(names)
    data_bytes = length * frame_bytes
    hertz, facts = round(rate), {"names": list(names), "units": list(outline.units)}
    comment = json.dumps(facts if hertz == rate else {**facts, "rate": rate}).encode()
    comment += bytes(4 - (_HEADER.size + len(comment)) % 4)  # ends it, and aligns the samples
    if len(comment) > _LONGEST_COMMENT:
        raise InputError(f"the names and units are too long for a WAV file's comment; {_CURE}")
    riff_bytes = _HEADER.size + len(comment) + data_bytes
    if 8 + riff_bytes >= 1 << 32:
        raise InputError(f"WAV holds under 4 GiB, not {data_bytes / 2**30:.1f} GiB; {_CURE}")
    if abs(hertz / rate - 1) > _RATE_TOLERANCE:
        raise InputError(f"a WAV file's rate is a whole number, and this is {rate:g} Hz; {_CURE}")
    if hertz * frame_bytes >= 1 << 32:
        raise InputError(f"a rate of {hertz} Hz is too high for WAV; {_CURE}")
    file.write(
        _HEADER.pack(
            *(b"RIFF", riff_bytes, b"WAVE"),
            *(b"fmt ", 18, _IEEE_FLOAT, len(names), hertz, hertz * frame_bytes, frame_bytes, 32, 0),
            *(b"fact", 4, length),
            *(b"LIST", 12 + len(comment), b"INFO", b"ICMT", len(comment)),
        )
    )
    file.write(comment + struct.pack("<4sI", b"data", data_bytes))
    for chunk in chunks:
        if (np.abs(chunk) > np.finfo(np.float32).max).any():
            raise InputError(f"the samples are too large for WAV's 32-bit floats; {_CURE}")
        file.write(chunk.astype("<f4").tobytes())
