"""A decoder of format 2, written from docs/formats.md alone. It shares no code with vibzip.

It reads `mdct`, `aedcst` and `raw`, in files and in captures. It is meant to be read beside that
page, so it is slow, and it trusts whatever has a sound CRC.
"""

import hashlib
import json
import re
import struct
import zlib
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from scipy.fft import dct

PAGE = Path(__file__).parents[2] / "docs" / "formats.md"
SIGNATURE = b"\x89VIBZ\r\n\x02"
AEDCST = 5
P = np.array([round(256 * 2 ** (j / 16)) for j in range(16)])


def number(data: bytes, signed: bool = False) -> int:
    return int.from_bytes(data, "little", signed=signed)


def packets(capture: bytes):
    """Each record and segment of a capture as (kind, channel, its slices joined, is it whole)."""
    begun = {}
    for stuffed in capture.split(b"\0")[:-1]:
        packet = b""
        while stuffed:
            distance = stuffed[0]
            packet += stuffed[1:distance] + b"\0" * (distance < min(255, len(stuffed)))
            stuffed = stuffed[distance:]
        if len(packet) < 5 or packet[0] >> 7:
            continue
        key, first, crc = (packet[0] >> 6, packet[0] & 15), packet[0] & 32, number(packet[-4:])
        joined, before = (b"", 0) if first else begun.get(key, (None, 0))
        if joined is None or zlib.crc32(packet[:-4], before) != crc:
            continue
        if first and key in begun:
            yield *key, begun[key][0], False
        begun[key] = joined + packet[1:-4], crc
        if packet[0] & 16:
            yield *key, begun.pop(key)[0], True
    yield from ((*key, joined, False) for key, (joined, _) in begun.items())


def entries(file: bytes):
    """Each entry of a file as (kind, its parts joined, is it whole)."""

    def part(at, before):
        end = at + 7 + number(file[at + 3 : at + 7])
        crc = struct.pack("<I", zlib.crc32(file[at:end], before))
        return (file[at + 2], file[at + 7 : end], end + 4) if file[end : end + 4] == crc else None

    at = 8
    while (at := file.find(b"\xb5\x7a", at)) >= 0:
        if not (found := part(at, 0)):
            at += 1
            continue
        kind, content, at = found
        more = kind >> 7
        while more and (found := part(at, number(file[at - 4 : at]))):
            more, content, at = found[0] >> 7, content + found[1], found[2]
        yield kind & 127, content, not more


def model_arrays(model: bytes) -> dict:
    """A model's scalars and arrays by name."""
    line, rest = model.split(b"\n", 1)
    header = json.loads(line)
    found = dict(header["scalars"])
    for name, kind, shape in header["arrays"]:
        array = np.frombuffer(rest, kind, int(np.prod(shape)))
        found[name], rest = array.reshape(shape).astype(np.int64), rest[array.nbytes :]
    return found


@cache
def table(context: int, column: int) -> tuple[list[int], list[tuple[int, int]]]:
    """A row of the page's counts, and the symbol y and its n for each state."""
    row = context if context < 15 or context == 30 else 15 + context % 3
    section = PAGE.read_text(encoding="utf-8").split("### The tables")[1]
    cells = re.search(rf"^\| {row}(?:,[^|]*)? \|(.*)\|$", section, re.M)[1].split("|")
    f = [int(word) for word in cells[0 if "same" in cells[column] else column].split()]
    keyed = [
        (Fraction(2 * n + 1, count) if count > 1 else 2, y, n)
        for y, count in enumerate(f)
        for n in range(count)
    ]
    return f, [(y, n) for _, y, n in sorted(keyed)]


class Bits:
    def __init__(self, data: bytes) -> None:
        self.rest, self.left = number(data), 8 * len(data)

    def read(self, count: int) -> int:
        assert count <= self.left
        value = self.rest & ((1 << count) - 1)
        self.rest, self.left = self.rest >> count, self.left - count
        return value

    def zeros(self) -> int:
        count = 0
        while not self.read(1):
            count += 1
        return count

    def unsigned(self) -> int:
        z = self.zeros()
        return 2**z + self.read(z) - 1

    def signed(self) -> int:
        u = self.unsigned()
        return (u + 1) // 2 if u % 2 else -u // 2

    def list(self, n: int, summed: bool) -> np.ndarray:
        known = [] if self.read(1) else [0] * n
        while len(known) < n:
            known += [0] * self.unsigned()
            if len(known) < n:
                u = self.unsigned()
                known.append(-(u + 1) // 2 if u % 2 else u // 2 + 1)
        return np.array([*accumulate(known)] if summed else known)


def values(bits: Bits, contexts: list[int], trellis: bool) -> np.ndarray:
    width = 8 if trellis else 6
    states = [bits.read(width), bits.read(width)]
    levels, odd, found = [0] * 8, [0] * 16, []
    for i, context in enumerate(contexts):
        odd.append((levels[-8] & 1) ^ odd[-16] if trellis else 0)
        f, by_state = table(context, odd[-1] if trellis else 2)
        y, n = by_state[states[i % 2]]
        z = f[y] + n
        b = width + 1 - z.bit_length()
        states[i % 2] = (z << b) - 2**width + bits.read(b)
        if y == len(f) - 1:
            e = bits.read(5)
            y += 2**e + bits.read(e) - 1
        q = min((context - 12) // 3, 5) if context >= 15 else 0
        levels.append((y << q) + bits.read(q))
        magnitude = 2 * levels[-1] - odd[-1] if levels[-1] else 0
        found.append(-magnitude if magnitude and bits.read(1) else magnitude)
    assert states == [0, 0] and bits.left == 0
    return np.array(found)


def first_history(prior: np.ndarray, n: int) -> np.ndarray:
    h = (P[4 * prior % 16] << 8) >> (8 - (4 * prior >> 4))
    while len(h) > n:
        wide = np.pad(h, 1, "edge")
        h = (wide[:-2:2] + 3 * h[::2] + 3 * h[1::2] + wide[3::2]) >> 3
    return np.repeat(h, n // len(h))


def band_starts(n: int) -> list[int]:
    return sorted({*(2**j for j in range(n.bit_length() - 6)), *range(0, n, n // 32)})


def frames(chunks: list[bytes], n: int, trellis: bool, history: np.ndarray, values=values):
    """Each frame as (its coefficients by block, c, x)."""
    starts = band_starts(n)
    band = np.searchsorted(starts, np.arange(n), "right") - 1
    c = x = global_step = factors = 0
    last_steps = None
    for chunk in chunks:
        bits = Bits(chunk)
        log_blocks, _, coded = bits.read(3), bits.read(1), bits.read(1)
        blocks, first = 2**log_blocks, last_steps is None
        c += bits.signed()
        if not coded:
            yield np.zeros((blocks, n)), c, x
            continue
        x += bits.signed()
        global_step += bits.signed()
        factors = factors + bits.list(len(starts), first)
        steps = global_step + 4 * factors
        g = 4 * (bits.signed() + bits.list(len(starts), first))
        block_gains = bits.list(blocks, True) if blocks > 1 else np.zeros(1, int)
        w = bits.read(4)
        bits.zeros()

        g = np.clip(g if first else g + last_steps - steps, -256, 127)[band]
        k, last_steps = 8 - (g >> 4), steps
        history = np.clip((history * P[g % 16] + (1 << (k - 1))) >> k, 2, 65535)
        wide = np.pad(history, 1, "edge")
        m = 4 * history + wide[:-2] + wide[2:]
        t = np.array([int(each).bit_length() - 1 for each in m])
        level = 16 * t + (16 * m >> t) - 16 - 128
        contexts = np.clip(3 * (level[:, None] + 8 * block_gains) >> 4, 0, 30)
        v = values(bits, contexts.ravel().tolist(), trellis).reshape(n, blocks).T
        counted = np.where(v, 256 * np.minimum(abs(v), 255), np.minimum(history >> 1, 64))
        a = counted.sum(axis=0) >> log_blocks
        history = history + ((a - history) * (P[-4 * w % 16] >> ((w + 3) >> 2)) >> 8)
        yield v * 2.0 ** (steps[band] / 16), c, x


def aedcst_folded(coefficients: np.ndarray, x: int, model: dict) -> np.ndarray:
    d = dct(np.eye(64), 2, axis=0, norm="ortho")
    for low, high in pairwise(2**j for j in range(7)):
        d[low:high] = dct(d[low:high], 3, axis=0, norm="ortho")
    if "weights" in model:
        a = model["weights"] / 2 ** model["shift"]
    else:
        a = np.round(d.T @ dct(np.eye(64), 4, norm="ortho") * 2**10) / 2**10
    h = np.clip(d.T @ coefficients * 2.0 ** (x - 15), -0.8, 0.8)
    return 2.0 ** (15 - x) * np.linalg.solve(a, np.arctanh(h))


@dataclass
class Block:
    """Scaled folded samples, their scaled offset, and the overlaps at both edges (0 if closed)."""

    u: np.ndarray
    c: float
    before: int = 0
    after: int = 0


def blocks_of(content: bytes, length: int | None, codec: int, model: dict) -> list[Block]:
    """A segment's blocks. Its `length` is None if its end was lost."""
    head = content.ljust(13, b"\0")
    at, gain, offset = 1, (head[0] & 63) - 16, 0.0
    if gain == 63 - 16:
        at, gain = 3, number(head[1:3], True)
    if head[0] & 64:
        (offset,) = struct.unpack(">d", head[at + 1 :][: head[at]].ljust(8, b"\0"))
        at += 1 + head[at]
    if len(content) < at + 2:
        return []
    flags, rest, scale = content[at], content[at + 1 :], 2.0**-gain
    if not flags & 4:
        width = flags & 3
        counts = [number(rest[i : i + width], True) for i in range(0, len(rest) - width + 1, width)]
        return [Block(np.array(counts) * scale, offset)]

    n, start, rest, chunks = 2 ** (rest[0] & 15), rest[0] >> 4, rest[1:], []
    while (size := number(rest[:2])) and len(rest) >= 2 + size:
        if length is None and rest[2] & 8:
            break
        chunks.append(rest[2 : 2 + size])
        rest = rest[2 + size :]
    history = first_history(model["prior"], n) if flags & 16 else np.full(n, 256)
    blocks = []
    for coefficients, c, x in frames(chunks, n, bool(flags & 8), history):
        for row in coefficients:
            u = aedcst_folded(row, x, model) if codec == AEDCST else dct(row, 4, norm="ortho")
            blocks.append(Block(u * scale, offset + c * scale, n, n))
    if blocks:
        blocks[0].before = start and 2**start
    if length is not None:
        end = rest[2] & 15
        blocks[-1].after = end and 2**end
    return blocks


def unfold(earlier: Block, later: Block) -> np.ndarray:
    """The V samples about the edge between two blocks."""
    v = later.before
    w = np.sin(np.pi / 2 * np.sin(np.pi / 2 * (v / 2 + np.arange(v // 2) + 0.5) / v) ** 2)
    other = np.sqrt(1 - w**2)
    a = later.u[: v // 2] + later.c * (w + other)
    b = earlier.u[::-1][: v // 2] + earlier.c * (w - other)
    return np.concatenate([(other * a + w * b)[::-1], w * a - other * b])


def decode(data: bytes, model_file: bytes | None = None) -> np.ndarray:
    """A file's or a capture's samples, of the shape (samples, channels), with NaN for gaps."""
    model = next(entries(model_file))[1] if model_file else None
    record, segments = None, []
    if data.startswith(SIGNATURE):
        for kind, content, whole in entries(data):
            if kind == 9 and whole:
                model = zlib.decompress(content)
            elif kind == 2 and whole:
                record = content
            elif kind == 4 and whole:
                record = record or content[9 + 4 * content[8] :]
            elif kind == 5 and whole:
                record = record or content[24:]
            elif kind == 7:
                length = number(content[11:14]) if whole else None
                segments.append((content[0], content[1:11], content[14:], length))
    else:
        for kind, channel, joined, whole in packets(data):
            if kind == 1 and whole:
                record = record or joined[6:]
            elif kind == 0 and whole:
                segments.append((channel, joined[:10], joined[10:-3], number(joined[-3:])))
            elif kind == 0:
                segments.append((channel, joined[:10], joined[10:-2], None))

    codec, tag, total, fields = record[2], record[5:9], number(record[17:23]), record[23:]
    channels, unit = 0, 1.0
    while fields:
        kind, field, fields = fields[0], fields[2 : 2 + fields[1]], fields[2 + fields[1] :]
        channels += kind == 1
        assert kind != 3 or field == hashlib.sha256(model).digest()[:8]
        if kind == 4:
            (unit,) = struct.unpack("<d", field[3:11])
    arrays = model_arrays(model) if model else {}

    origin = 0 if total or data.startswith(SIGNATURE) else number(segments[0][1][:6])
    last = max((number(place[:6]) - origin for _, place, _, _ in segments), default=0)
    samples = np.full((max(total, last + 131_072 + 8192), channels), np.nan)
    latest, reached = {}, 0
    for channel, place, content, length in segments:
        assert len(place) < 10 or place[6:] == tag
        if (start := number(place[:6]) - origin) < 0:
            continue
        at, out = start, samples[:, channel]
        for block in blocks_of(content, length, codec, arrays):
            plain = np.arange(block.before // 2, len(block.u) - block.after // 2)
            out[at + plain] = block.u[plain] + block.c
            edge, earlier = latest.get(channel, (None, None))
            if block.before and edge == at and earlier.after == block.before:
                out[at - block.before // 2 : at + block.before // 2] = unfold(earlier, block)
            at += len(block.u)
            latest[channel] = at, block
        if length is not None:
            out[start + length : at], at = np.nan, start + length
        if at > start:
            reached = max(reached, at)
    return samples[: total or reached] * unit
