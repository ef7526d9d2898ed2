"""Random streams that docs/formats.md allows, most of which no encoder would choose to write.

A changed bit nearly always fails a frame's last check. So only a writer reaches the rest of the
format: any side information, any value in any context, and any overlap beside any other.
"""

import hashlib
import struct
import zlib
from functools import cache
from typing import NamedTuple

import numpy as np
from cobs import cobs

from tests.golden import plain_decoder as plain

RAW, MDCT, AEDCST = 3, 4, 5
TAG = b"tag!"


def fixed(value: int, count: int) -> str:
    return format(value, f"0{count}b")[::-1] if count else ""


def unsigned(value: int) -> str:
    z = int(value + 1).bit_length() - 1
    return "0" * z + "1" + fixed(value + 1 - 2**z, z)


def signed(value: int) -> str:
    return unsigned(2 * abs(value) - (value > 0))


def listed(entries: np.ndarray, summed: bool) -> str:
    entries = np.diff(entries, prepend=0) if summed else entries
    bits, known = "1", 0
    for place in np.flatnonzero(entries):
        entry = entries[place]
        bits += unsigned(place - known) + unsigned(2 * abs(entry) - 1 - (entry > 0))
        known = place + 1
    return bits + unsigned(len(entries) - known) * int(known < len(entries)) if known else "0"


def as_bytes(bits: str) -> bytes:
    return int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little")


@cache
def _step_back(context: int, column: int, y: int, state: int) -> tuple[int, str]:
    """The state that gives the symbol y, and the bits that lead from it to `state`."""
    f, by_state = plain.table(context, column)
    z, b = state + len(by_state), 0
    while z >> b >= 2 * f[y]:
        b += 1
    return by_state.index((y, (z >> b) - f[y])), fixed(z % 2**b, b)


def coded(levels: list[int], signs: list[int], contexts: list[int], trellis: bool):
    """Items 13 and 14 of a frame, and the values that they stand for."""
    odd = [0] * 16
    for i in range(len(levels)):
        odd.append((levels[i - 8] & 1 if i >= 8 else 0) ^ odd[-16] if trellis else 0)
    odd, states, backwards = odd[16:], [0, 0], []
    for i in reversed(range(len(levels))):
        context, column = contexts[i], odd[i] if trellis else 2
        q = min(max(context - 12, 0) // 3, 5)
        y, escape = levels[i] >> q, len(plain.table(context, column)[0]) - 1
        states[i % 2], bits = _step_back(context, column, min(y, escape), states[i % 2])
        if y >= escape:
            e = (y - escape + 1).bit_length() - 1
            bits += fixed(e, 5) + fixed(y - escape + 1 - 2**e, e)
        backwards.append(bits + fixed(levels[i] % 2**q, q) + fixed(signs[i], int(levels[i] > 0)))
    bits = "".join([*(fixed(state, 8 if trellis else 6) for state in states), *backwards[::-1]])
    return bits, np.maximum(2 * np.array(levels) - odd, 0) * (1 - 2 * np.array(signs))


def frames(rng, n: int, trellis: bool, history, closed: bool, codec: int, wild: bool):
    """A segment's frames, the samples that they hold, and how many of those are in the last.

    With `wild`, numbers also go to their limits, where their products may pass the page's.
    """

    wildness = wild * rng.choice([0.1, 0.7])

    def draw(usual, most, size=None):
        if rng.random() < wildness:
            return rng.choice([-most, most, most, rng.integers(-most, most + 1)], size)
        return rng.integers(-usual, usual + 1, size) * (rng.random(size) < 0.6)

    bands, heads, payloads, sizes = len(plain.band_starts(n)), [], [], []
    c = x = step = factors = 0
    largest, spread, first = rng.choice([2, 5, 9, 24]), rng.choice([0, 5, 200]), True
    for left in range(rng.integers(1, 5), 0, -1):
        longest = 8192 if rng.random() < 0.05 else max(n, 512)
        log_blocks, is_coded = rng.integers((longest // n).bit_length()), rng.random() < 0.8
        bits = fixed(log_blocks, 3) + fixed(closed and left == 1, 1) + fixed(is_coded, 1)
        bits += signed(-c + (c := draw(300, 2**23)))
        if is_coded:
            bits += signed(-x + (x := draw(3, 40)))
            # Single precision cannot follow tanh's inverse from far beyond its range.
            usual = 16 * (8 - largest - x) * (codec == AEDCST and not wild)
            bits += signed(-step + (step := usual + draw(30, 1023 - 4 * spread)))
            bits += listed(-factors + (factors := draw(min(spread, 5), spread, bands)), first)
            bits += signed(draw(rng.choice([8, 80]), 2**25)) + listed(draw(20, 2**24, bands), first)
            bits += listed(draw(12, 1024, 2**log_blocks), True) if log_blocks else ""
            bits, first = bits + fixed(rng.integers(16), 4), False
        heads.append((bits, is_coded))
        sizes.append(n << int(log_blocks))

    def choose_values(_, contexts, trellis):
        levels = 2 ** rng.uniform(0, largest, len(contexts)) - 1
        levels *= rng.random(len(contexts)) < rng.choice([0.02, 0.5, 1])
        signs = rng.integers(2, size=len(contexts)).tolist()
        bits, values = coded(levels.astype(int).tolist(), signs, contexts, trellis)
        payloads.append(bits)
        return values

    # The contexts follow from the side information and the values, just as they do in decoding.
    drafts = [as_bytes(bits + "1") for bits, _ in heads]
    list(plain.frames(drafts, n, trellis, history, choose_values))
    data = b""
    for bits, is_coded in heads:
        rest = "1" + payloads.pop(0) if is_coded else ""
        frame = as_bytes(bits + "0" * (-len(bits + rest) % 8) + rest)
        data += struct.pack("<H", len(frame)) + frame
    return data, sum(sizes), sizes[-1]


def scaling(rng, wild: bool) -> bytes:
    gain = rng.choice([-400, 1000, -16, 46]) if wild and rng.random() < 0.3 else rng.integers(4)
    offset = rng.choice([0, 96, rng.normal(0, 1000), 1e100 * wild])
    digits, long = struct.pack(">d", offset).rstrip(b"\0"), rng.random() < 0.3 or abs(gain) > 46
    head = bytes([rng.choice([0, 128]) | 64 * bool(digits) | (63 if long else gain + 16)])
    return head + struct.pack("<h", gain) * int(long) + bytes([len(digits)]) * bool(digits) + digits


def segment(rng, codec: int, prior, before: int, wild: bool) -> tuple[bytes, int, int]:
    """Its content, its length, and the code of its last overlap. `before` is its neighbour's."""
    width = int(rng.integers(2, 4))
    if codec == RAW or rng.random() < 0.1:
        length = int(rng.integers(1, 300))
        return scaling(rng, wild) + bytes([width | 96]) + rng.bytes(width * length), length, 0
    log_n = 6 if codec == AEDCST else int(rng.integers(6, 14 if rng.random() < 0.2 else 9))
    start, end = map(int, rng.choice([0, log_n, *range(6, log_n + 1)], 2))
    start = before if before <= log_n and rng.random() < 0.8 else start
    n, trellis, from_prior = 2**log_n, rng.random() < 0.6, prior is not None and rng.random() < 0.7
    history = plain.first_history(prior, n) if from_prior else np.full(n, 256)
    data, length, last = frames(rng, n, trellis, history, not end, codec, wild)
    length -= 0 if end else int(rng.choice([0, last - 1, rng.integers(last)]))
    head = bytes([width | 4 | 8 * trellis | 16 * from_prior, log_n | start << 4])
    trailer = bytes([0, 0, end]) + (rng.bytes(25) if wild else bytes(25))
    return scaling(rng, wild) + head + data + trailer, length, end


def model_bytes(rng, codec: int) -> tuple[bytes, np.ndarray, int]:
    """A model, its prior and its block."""
    block = 64 if codec == AEDCST else 2 ** int(rng.integers(6, 14))
    prior = rng.integers(-28, 29, block).astype(np.int8)
    name, scalars, arrays, data = "mdct2", "", f'["prior","|i1",[{block}]]', prior.tobytes()
    if codec == AEDCST:
        weights = np.linalg.qr(rng.normal(size=(64, 64)))[0] * 2**9
        name, scalars, arrays = "aedcst2", ',"shift":9', arrays + ',["weights","<i2",[64,64]]'
        data += weights.round().astype("<i2").tobytes()
    line = f'{{"codec":"{name}","scalars":{{"block":{block}{scalars}}},"arrays":[{arrays}]}}\n'
    return line.encode() + data, prior.astype(int), block


def entry(kind: int, content: bytes, part: int = 1 << 20) -> bytes:
    data, crc = b"", 0
    for start in range(0, max(len(content), 1), part):
        own = (8 if start else kind) | 128 * (start + part < len(content))
        body = content[start : start + part]
        body = b"\xb5\x7a" + struct.pack("<BI", own, len(body)) + body
        crc = zlib.crc32(body, crc)
        data += body + struct.pack("<I", crc)
    return data


def packets(header: int, joined: bytes, size: int = 249) -> list[bytes]:
    found, crc = [], 0
    for start in range(0, max(len(joined), 1), size):
        flags = 32 * (start == 0) | 16 * (start + size >= len(joined))
        body = bytes([header | flags]) + joined[start : start + size]
        crc = zlib.crc32(body, crc)
        found.append(cobs.encode(body + struct.pack("<I", crc)) + b"\0")
    return found


class Stream(NamedTuple):
    model: bytes
    record: bytes
    segments: list[tuple[int, int, int, bytes]]
    """Each one's position, channel, length and content."""
    origin: int | None
    """A sensor's position at its first sample."""

    def entries(self) -> list[tuple[int, bytes]]:
        """Each one's kind and content."""
        found = [(9, zlib.compress(self.model))] * bool(self.model) + [(2, self.record)]
        if self.origin is not None:
            found.append((5, struct.pack("<Qqd", self.origin, 0, 1.7e9) + self.record))
        for position, channel, length, content in self.segments:
            head = bytes([channel]) + position.to_bytes(6, "little") + TAG
            found.append((7, head + length.to_bytes(3, "little") + content))
        return [*found, (4, struct.pack("<QB", 1000, 0) + self.record)]

    def messages(self) -> list[tuple[int, bytes]]:
        """Each record's and segment's header, and its slices joined."""
        origin = self.origin or 0
        found = [(64, origin.to_bytes(6, "little") + self.record)]
        for position, channel, length, content in self.segments:
            place = (origin + position).to_bytes(6, "little")
            found.append((channel, place + TAG + content + length.to_bytes(3, "little")))
        return [*found, (64, place + b"\2\1" + self.record[2:])]

    def file(self) -> bytes:
        return plain.SIGNATURE + b"".join(entry(*each, 8192) for each in self.entries())

    def capture(self) -> bytes:
        return b"".join(packet for each in self.messages() for packet in packets(*each))

    def model_file(self) -> bytes:
        return b"\x89VIBM\r\n\x01" + entry(1, self.model)


def stream(rng, wild: bool = False) -> Stream:
    codec = int(rng.choice([RAW, MDCT, AEDCST], p=[0.1, 0.6, 0.3]))
    model, prior, block = b"", None, {RAW: 1, MDCT: 8192, AEDCST: 64}[codec]
    fields, segments, origin = [(200, b"skipped")], [], None
    if codec != RAW and rng.random() < 0.4:
        model, prior, block = model_bytes(rng, codec)
        fields.append((3, hashlib.sha256(model).digest()[:8]))
    for channel in range(rng.integers(1, 3)):
        fields += [(1, b"axis %d" % channel), (2, "m/s²".encode())]
        position = overlap = 0
        for _ in range(rng.integers(1, 4)):
            content, length, overlap = segment(rng, codec, prior, overlap, wild)
            segments.append((position, channel, length, content))
            position += length + int(rng.choice([0, 0, 0, 0, 1, 100]))
    total = max(position + length for position, _, length, _ in segments)
    if rng.random() < 0.25:
        total, origin = 0, int(rng.integers(2**47))
        fields.append((4, struct.pack("<BBBdIIHB", 1, 16, 0, 488e-6, 12_000_000, 460_800, 0, 0)))
    record = struct.pack("<BBBH4sd", 2, 0, codec, block - 1, TAG, 26_667)
    record += total.to_bytes(6, "little")
    record += b"".join(bytes([kind, len(field)]) + field for kind, field in fields)
    return Stream(model, record, sorted(segments), origin)
