"""The wrapping that .vibz and model files share: a signature, then checksummed entries."""

import enum
import mmap
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vibzip.host.output import PathLike
from vibzip.model.errors import InputError

VERSION = 1
RECORDING_MAGIC = b"\x89VIBZ\r\n"
MODEL_MAGIC = b"\x89VIBM\r\n"
SIGNATURE_BYTES = len(RECORDING_MAGIC) + 1
LARGEST_ENTRY = 1 << 20

_MARKER = b"\xb5\x7a"
_HEAD = struct.Struct("<2sBI")
_CRC = struct.Struct("<I")
ENTRY_OVERHEAD = _HEAD.size + _CRC.size

Buffer = bytes | mmap.mmap


class Entry(enum.IntEnum):
    MODEL = 1
    DESCRIPTION = 2
    SEGMENT = 3
    END = 4
    REPORT = 5
    DIGEST = 6


class Found(NamedTuple):
    """A sound entry, and where its content lies."""

    kind: int
    start: int
    stop: int

    @property
    def extent(self) -> range:
        """Of the whole entry."""
        return range(self.start - _HEAD.size, self.stop + _CRC.size)


def signature(magic: bytes) -> bytes:
    return magic + bytes([VERSION])


def entry(kind: Entry, content: bytes) -> bytes:
    data = _HEAD.pack(_MARKER, kind, len(content)) + content
    return data + _CRC.pack(zlib.crc32(data))


def map_file(path: PathLike) -> mmap.mmap:
    """A file's bytes, without reading them all."""
    if not Path(path).is_file():
        raise InputError(f"{path} is not a file" if Path(path).exists() else f"there is no {path}")
    if not Path(path).stat().st_size:
        raise InputError(f"{path} is empty")
    with Path(path).open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def has_signature(data: Buffer, magic: bytes, path: PathLike) -> bool:
    if data[: len(magic)] != magic:
        return False
    if data[len(magic) : SIGNATURE_BYTES] not in (b"", bytes([VERSION])):
        raise InputError(
            f"{path} says that it has format {data[len(magic)]}, and this vibzip reads {VERSION}; "
            "upgrade vibzip, unless the file is damaged"
        )
    return True


def _entry_at(data: Buffer, place: int, limit: int) -> Found | None:
    if place + ENTRY_OVERHEAD > limit:
        return None
    _, kind, size = _HEAD.unpack_from(data, place)
    stop = place + _HEAD.size + size
    fits = size <= LARGEST_ENTRY and stop + _CRC.size <= limit
    if fits and zlib.crc32(data[place:stop]) == _CRC.unpack_from(data, stop)[0]:
        return Found(kind, place + _HEAD.size, stop)
    return None


def entries(data: Buffer, within: range | None = None) -> Iterator[Found]:
    """Every sound entry. After damage, the search goes on from the next marker."""
    within = range(SIGNATURE_BYTES, len(data)) if within is None else within
    place = within.start
    while (place := data.find(_MARKER, place, within.stop)) >= 0:
        if found := _entry_at(data, place, within.stop):
            yield found
        place = found.stop + _CRC.size if found else place + 1


def last_entry(data: Buffer, kind: Entry, limit: int) -> Found | None:
    """The last sound one of its kind that ends by `limit`."""
    place = limit
    while (place := data.rfind(_MARKER + bytes([kind]), 0, place)) >= 0:
        if found := _entry_at(data, place, limit):
            return found
    return None
