"""WAV files of 32-bit floats, in the recording's own units."""

import struct
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from vibzip.host.formats.outline import Outline
from vibzip.model.errors import InputError

# Packed here because scipy cannot stream and the standard library writes no floats.
_HEADER = struct.Struct("<4sI4s 4sIHHIIHHH 4sII 4sI")
_IEEE_FLOAT = 3
_CURE = "write .npy or .csv instead"


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    length, rate, names = outline.length, outline.rate, outline.names
    frame_bytes = 4 * len(names)
    data_bytes = length * frame_bytes
    if _HEADER.size + data_bytes >= 1 << 32:
        raise InputError(f"WAV holds under 4 GiB, not {data_bytes / 2**30:.1f} GiB; {_CURE}")
    hertz = int(rate)
    if hertz != rate:
        raise InputError(f"a WAV file's rate is a whole number, and this is {rate} Hz; {_CURE}")
    if hertz * frame_bytes >= 1 << 32:
        raise InputError(f"a rate of {hertz} Hz is too high for WAV; {_CURE}")
    file.write(
        _HEADER.pack(
            *(b"RIFF", _HEADER.size - 8 + data_bytes, b"WAVE"),
            *(b"fmt ", 18, _IEEE_FLOAT, len(names), hertz, hertz * frame_bytes, frame_bytes, 32, 0),
            *(b"fact", 4, length),
            *(b"data", data_bytes),
        )
    )
    for chunk in chunks:
        if (np.abs(chunk) > np.finfo(np.float32).max).any():
            raise InputError(f"the samples are too large for WAV's 32-bit floats; {_CURE}")
        file.write(chunk.astype("<f4").tobytes())
