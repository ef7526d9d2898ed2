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

RECORDING_MAGIC = b"\x89VIBZ\r\n"
MODEL_MAGIC = b"\x89VIBM\r\n"
VERSIONS = {RECORDING_MAGIC: 2, MODEL_MAGIC: 1}
"""What is written. Every earlier one is read too."""
SIGNATURE_BYTES = len(RECORDING_MAGIC) + 1
LARGEST_ENTRY = 1 << 20

PART_BYTES = 1 << 13
"""A longer segment is stored in parts, so that a cut or damage costs only what follows it."""
_SEARCH_EFFORT = 64
"""Bytes that may be checked in vain for each one passed, which is far more than damage causes.
Without a limit, false markers could cost a whole entry's CRC every few bytes."""
_CONTINUES = 0x80
_MARKER = b"\xb5\x7a"
_HEAD = struct.Struct("<2sBI")
_CRC = struct.Struct("<I")
ENTRY_OVERHEAD = _HEAD.size + _CRC.size

Buffer = bytes | mmap.mmap


class Entry(enum.IntEnum):
    MODEL = 1
    DESCRIPTION = 2
    OLD_SEGMENT = 3
    END = 4
    REPORT = 5
    DIGEST = 6
    SEGMENT = 7
    PART = 8
    PACKED_MODEL = 9


class Found(NamedTuple):
    """A sound entry, with all its parts."""

    kind: int
    content: bytes
    extent: range
    """Its bytes in the file."""
    whole: bool
    """If not, its later parts are lost."""


def signature(magic: bytes) -> bytes:
    return magic + bytes([VERSIONS[magic]])


def entry(kind: Entry, content: bytes) -> bytes:
    """Each part's CRC starts from that of the part before, so it is sound only in its place."""
    size, crc, data = PART_BYTES if kind == Entry.SEGMENT else len(content) + 1, 0, list[bytes]()
    for start in range(0, max(len(content), 1), size):
        part = content[start : start + size]
        own = (Entry.PART if start else kind) | _CONTINUES * (start + size < len(content))
        head = _HEAD.pack(_MARKER, own, len(part))
        crc = zlib.crc32(part, zlib.crc32(head, crc))
        data += head, part, _CRC.pack(crc)
    return b"".join(data)


def model_in(found: Found) -> bytes | None:
    """The bytes of the model, if this is its entry."""
    if found.kind != Entry.PACKED_MODEL:
        return found.content if found.kind == Entry.MODEL else None
    try:
        return zlib.decompressobj().decompress(found.content, LARGEST_ENTRY)
    except zlib.error:
        raise InputError("the model is malformed; train it again") from None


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
    if data[len(magic) : SIGNATURE_BYTES] and not 0 < data[len(magic)] <= VERSIONS[magic]:
        raise InputError(
            f"{path} says that it has format {data[len(magic)]}, and this vibzip reads up to "
            f"{VERSIONS[magic]}; "
            "upgrade vibzip, unless the file is damaged"
        )
    return True


def _entry_at(data: Buffer, start: int, limit: int) -> Found | None:
    place, crc, parts, first, more = start, 0, list[bytes](), 0, True
    while more and place + ENTRY_OVERHEAD <= limit and place - start <= LARGEST_ENTRY:
        head = data[place : place + _HEAD.size]
        _, kind, size = _HEAD.unpack(head)
        stop = place + _HEAD.size + size
        if size > LARGEST_ENTRY or stop + _CRC.size > limit:
            break
        part = data[place + _HEAD.size : stop]
        crc = zlib.crc32(part, zlib.crc32(head, crc))
        if crc != _CRC.unpack_from(data, stop)[0]:
            break
        first, more, place = first if parts else kind, kind >= _CONTINUES, stop + _CRC.size
        parts.append(part)
    return (
        Found(first % _CONTINUES, b"".join(parts), range(start, place), not more) if parts else None
    )


def entries(data: Buffer, within: range | None = None) -> Iterator[Found]:
    """Every sound entry. After damage, the search goes on from the next marker."""
    within = range(SIGNATURE_BYTES, len(data)) if within is None else within
    place, wasted = within.start, 0
    while (place := data.find(_MARKER, place, within.stop)) >= 0:
        allowed = _SEARCH_EFFORT * (place - within.start + LARGEST_ENTRY) - wasted
        if found := _entry_at(data, place, min(within.stop, place + allowed)):
            yield found
        else:
            size = int.from_bytes(data[place + len(_MARKER) + 1 : place + _HEAD.size], "little")
            wasted += size if size <= min(allowed, LARGEST_ENTRY) else 0
        place = found.extent.stop if found else place + 1


def last_entry(data: Buffer, kind: Entry, limit: int) -> Found | None:
    """The last sound one of its kind that ends by `limit`."""
    place = limit
    while (place := data.rfind(_MARKER + bytes([kind]), 0, place)) >= 0:
        if found := _entry_at(data, place, limit):
            return found
    return None
