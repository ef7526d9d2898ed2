"""Nonsense under valid checksums gives a result or an InputError, in bounded memory and time.

The compiled parser checks no index, so a fault in it may be a crash. Cases therefore run in a child
process. For a longer campaign, which is best run once with NUMBA_BOUNDSCHECK=1 and a
NUMBA_CACHE_DIR of its own:

    python -m tests.host.test_fuzz FOLDER FIRST_CASE CASES
"""

import json
import math
import re
import resource
import struct
import subprocess
import sys
import traceback
import warnings
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import vibzip
from tests.golden import plain_decoder as plain
from tests.golden import random_streams as streams
from vibzip.host.container import chapters, container, digest, summary
from vibzip.host.container.tally import Tally
from vibzip.host.gearbox import gearbox_model
from vibzip.model.synthetic import gearbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CASES = 700
SPARE_MEMORY = 400 << 20
"""Beyond what sound files took. The reader will make 256 MiB of NaN on a file's word."""
COMPILING_SECONDS, CASE_SECONDS = 120, 0.05
CASES_A_STREAM = 25
FLOATS = [0.0, -1.0, 5e-324, 1e-300, 1e100, 1e160, 1e300, 1.7e308, math.inf, math.nan]
JSON_VALUES = [
    *("null", "true", "-1", "0", "64", "64.0", "1e999", "NaN", "9" * 30, "9" * 5000),
    *('""', '"O"', '"V0"', '"i1,("', '"<U9"', '"<f4"', '">i2"', '"|b1"', '"(9999,99999)i1"'),
    *('"prior"', '"shift"', '"prd"', '"block"', '"mdct"', '"folded"', '"raw"', '"aedcst2"'),
    *("[]", "{}", "[-1]", "[0,99999999999]", '["a",9999999999]', "[[0],9999999999]", "[" * 99_999),
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def mutated(rng, data: bytes) -> bytes:
    """Headers and trailers are a small part of the bytes, so they get most of the changes."""
    near = min(int(rng.exponential(20)), len(data))
    at = pick(rng, [near, near, len(data) - near, int(rng.integers(len(data) + 1))])
    head, rest, size = data[:at], data[at:], pick(rng, [1, 1, 2, 3, 4, 6, 8])
    old = int.from_bytes(rest[:size], "little")
    match rng.integers(10):
        case 0 | 1 | 2:
            new = old ^ 1 << int(rng.integers(8 * size))
        case 3:
            new = old + pick(rng, [-64, -2, -1, 1, 2, 64])
        case 4:
            new = pick(rng, [0, 1, -1, 256**size // 2, 256**size // 2 - 1])
        case 5:
            # The top byte of a float of a usual size.
            tops = [found.end() for found in re.finditer(rb"[\x3e-\x41]", data[:100])]
            at, new = pick(rng, tops or [at]), pick(rng, FLOATS)
            return data[: max(at - 8, 0)] + struct.pack("<d", new) + data[at:]
        case 6:
            return head + pick(rng, [b"", rest[size:], rest[-size:]])
        case 7:
            return head + pick(rng, [rng.bytes(size), bytes(100), b"\xff" * 100]) + rest
        case 8:
            return head + rng.bytes(len(rest))[: pick(rng, [size, 40, None])] + rest[40:]
        case _:
            return head + rest[:size] * pick(rng, [2, 50]) + rest
    return head + (new % 256**size).to_bytes(size, "little") + rest[size:]


def mutated_model(rng, model: bytes) -> bytes:
    line, newline, arrays = model.partition(b"\n")
    values = list(re.finditer(rb'"[^"]*"|\[[\d,]*\]|[\w.]+', line))
    if not values or rng.random() < 0.3:
        return mutated(rng, model)
    start, stop = pick(rng, values).span()
    return line[:start] + pick(rng, JSON_VALUES).encode() + line[stop:] + newline + arrays


def mutated_list(rng, items, kinds):
    """Of entries, or of records and segments: each a kind or header, and its bytes."""
    items = list(items)
    for _ in range(pick(rng, [1, 1, 1, 2, 4])):
        at = rng.integers(len(items))
        kind, content = items[at]
        match rng.integers(16):
            case 0:
                items.insert(rng.integers(len(items) + 1), items[at])
            case 1:
                items.insert(rng.integers(len(items)), items.pop(at))
            case 2 if len(items) > 1:
                del items[at]
            case 3:
                items[at] = pick(rng, kinds), content
            case 4:
                cut = rng.integers(len(content) + 1)
                items[at] = kind, content[:cut] + pick(rng, items)[1][cut:]
            case 5 | 6 | 7:
                # Copies of a record must agree, or the change would go no further than that check.
                new = mutated(rng, content)
                for other, (own, old) in enumerate(items):
                    if own == kind and len(old) == len(new):
                        changed = zip(old, content, new, strict=False)
                        items[other] = own, bytes(a if b == c else c for a, b, c in changed)
            case _:
                items[at] = kind, mutated(rng, content)
    return items


def mutated_file(rng, entries) -> bytes:
    if entries[0][0] == 9 and rng.random() < 0.3:
        model = mutated_model(rng, zlib.decompress(entries[0][1]))
        entries = [pick(rng, [(9, zlib.compress(model)), (1, model)]), *entries[1:]]
    else:
        entries = mutated_list(rng, entries, range(11))
    parts = [streams.entry(*each, pick(rng, [8192, 8192, 60])) for each in entries]
    if rng.random() < 0.3:
        at = rng.integers(len(parts))
        parts[at] = parts[at][: rng.integers(len(parts[at]))]
    return plain.SIGNATURE + b"".join(parts)


def mutated_capture(rng, messages) -> bytes:
    size = pick(rng, [13, 60, 249, 249, 400])
    messages = mutated_list(rng, messages, [0, 1, 2, 15, 16, 32, 64, 65, 80, 96, 128, 192])
    packets = [packet for each in messages for packet in streams.packets(*each, size)]
    for _ in range(pick(rng, [0, 0, 1, 2])):
        at = rng.integers(len(packets))
        packets[at] = pick(rng, [b"", b"", pick(rng, packets), mutated(rng, packets[at])])
    return b"".join(packets)


def examine(path, model=None, start=None) -> None:
    """Use all that reads a recording. Raises InputError if it cannot be decoded."""
    with suppress(vibzip.InputError), vibzip.open(path, model=model) as reader:
        summary.text(reader.info)
        json.dumps(summary.facts(reader.info), allow_nan=False)
        summary.segment_table(reader.segments(), reader.info.rate)
    samples = vibzip.decode(path, model=model).samples
    assert not np.isinf(samples).any()
    if samples.size > 1 << 20:
        return
    with vibzip.open(path, model=model) as reader:
        # `decode` fills memory that was not cleared, and `chunks` starts from NaN.
        span = range(int(len(samples) * (start or 0)), len(samples))
        with suppress(vibzip.InputError):
            np.testing.assert_array_equal(np.vstack([*reader.chunks(span)]), samples[span.start :])
        # No more than `decode` checked: a false digest's gap stands until its chapter is read.
        reader.index.check(range(len(samples)))
        gaps = np.zeros(samples.shape, bool)
        for channel, first, stop in reader.info.gaps:
            gaps[first:stop, channel - 1] = True
        assert np.array_equal(np.isnan(samples), gaps)


def encoded(folder):
    """What the encoder writes, with a digest after every few entries."""
    signal = np.stack([gearbox(3000, 1), np.round(2000 * gearbox(3000, 2))], axis=1)
    signal[1500:1600, 1] = np.nan
    paths = folder / "sound.vibz", folder / "sound.capture", folder / "sound.model"
    for samples, options in (
        (signal, {"prd": 20, "block": 256, "segment": 0.08}),
        (signal, {"prd": 20, "codec": "aedcst", "segment": 0.08}),
        (signal[1400:1700, 1], {"codec": "raw"}),
        (signal[:1000], {"model": gearbox_model("aedcst")}),
        (signal[:1000], {"model": gearbox_model("cs")}),
    ):
        with patch.object(digest, "CHAPTER_ENTRIES", 3):
            vibzip.encode(samples, paths[0], rate=12_800, wire=paths[1], **options)
        examine(paths[0])
        file, capture = paths[0].read_bytes(), paths[1].read_bytes()
        entries = [(kind, content) for kind, content, _ in plain.entries(file)]
        messages = [(kind << 6 | own, data) for kind, own, data, _ in plain.packets(capture)]
        yield entries, messages, zlib.decompress(entries[0][1]) if "model" in options else b""
        for path in paths[:2]:
            path.unlink()


def cap(seconds: float) -> None:
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    spent = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
    resource.setrlimit(resource.RLIMIT_AS, (held + SPARE_MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(spent + seconds),) * 2)


def campaign(folder: Path, first: int, cases: int) -> Counter:
    """A case depends only on its number. After a crash, it is the one left in `folder`."""
    warnings.simplefilter("ignore")
    path, model_path, outcomes = folder / "case", folder / "case.model", Counter()
    sound, made = list(encoded(folder)), None
    cap(COMPILING_SECONDS + CASE_SECONDS * cases)
    for case in range(first, first + cases):
        if made != (made := case // CASES_A_STREAM):
            stream = streams.stream(np.random.default_rng([made, 0]), wild=made % 2 == 0)
        rng = np.random.default_rng([case, 1])
        own = stream.entries(), stream.messages(), stream.model
        entries, messages, model = pick(rng, sound) if rng.random() < 0.35 else own
        if case % CASES_A_STREAM == 0:
            data, model = stream.file(), b""
        elif rng.random() < 0.6:
            data, model = mutated_file(rng, entries), b""
        else:
            data = mutated_capture(rng, messages)
            model = mutated_model(rng, model) if model and rng.random() < 0.1 else model
        path.write_bytes(data)
        model_path.write_bytes(stream._replace(model=model).model_file())
        try:
            # Only a long file is opened by its digests.
            with patch.object(chapters, "LONG_FILE", pick(rng, [0, chapters.LONG_FILE])):
                examine(path, model_path if model else None, rng.random() * rng.integers(2))
            outcomes["decoded"] += 1
        except vibzip.InputError:
            outcomes["refused"] += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            if fault not in outcomes:
                print(f"case {case}:", traceback.format_exc()[-3000:], file=sys.stderr, flush=True)
            outcomes[fault] += 1
    return outcomes


def test_seeded_cases(tmp_path):
    command = [sys.executable, "-X", "faulthandler", "-m", "tests.host.test_fuzz"]
    child = subprocess.run(
        [*command, tmp_path, "0", str(CASES)],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stderr
    outcomes = json.loads(child.stdout)
    assert set(outcomes) == {"decoded", "refused"}, child.stderr
    # A campaign in which nearly all fails the first check would prove little.
    assert outcomes["decoded"] > CASES / 5


SEGMENT_END = bytes(28)
"""A closed end, and statistics of zeros."""
SILENT_FRAME = b"\1\0" + streams.as_bytes("000" + "0" + "0" + streams.signed(0))


def one_channel(segments, codec=streams.MDCT, total=None, fields=b""):
    """A stream of segments, each a position, a length and a content."""
    total = segments[-1][0] + segments[-1][1] if total is None else total
    block = {streams.RAW: 1, streams.MDCT: 8192, streams.AEDCST: 64}[codec]
    record = struct.pack("<BBBH4sd", 2, 0, codec, block - 1, streams.TAG, 1000)
    record += total.to_bytes(6, "little") + b"\1\1x" + fields
    return streams.Stream(b"", record, [(at, 0, *rest) for at, *rest in segments], None)


def ones(exponent=0, step=0, factors="0", end=SEGMENT_END):
    """A segment of 64 samples whose every level is 1."""
    bits = "000" + "1" + "1" + "".join(map(streams.signed, (0, exponent, step)))
    bits += factors + streams.signed(0) + "0" + "0000"
    rest = "1" + streams.coded([1] * 64, [0] * 64, [7] * 64, False)[0]
    frame = streams.as_bytes(bits + "0" * (-len(bits + rest) % 8) + rest)
    return 0, 64, b"\x10\x06\x06" + struct.pack("<H", len(frame)) + frame + end


@pytest.fixture
def decode(tmp_path):
    def decoded(data):
        (tmp_path / "case").write_bytes(data)
        with warnings.catch_warnings(action="ignore", category=vibzip.VibzipWarning):
            examine(tmp_path / "case")
            return vibzip.decode(tmp_path / "case").samples[:, 0]

    return decoded


@pytest.mark.parametrize(
    "fault",
    [
        {"exponent": 40, "step": 1023},
        {"step": 1024},
        {"factors": "1" + streams.unsigned(34)},
        {"end": b"\1" + SEGMENT_END[1:]},
    ],
    ids=["overflow", "step", "list", "zeros"],
)
def test_a_frame_beyond_the_limits(decode, fault):
    for sound in {"exponent": 40, "step": 16 * 47}, {"factors": "1" + streams.unsigned(33)}:
        assert np.isfinite(decode(one_channel([ones(**sound)], streams.AEDCST).file())).all()
    with pytest.raises(vibzip.InputError, match="malformed"):
        decode(one_channel([ones(**fault)], streams.AEDCST).file())


def test_a_lost_end_after_more_frames_than_a_segment_holds(decode):
    stream = one_channel([(0, 8192, b"\x10\x06\x0d" + SILENT_FRAME * 3000 + SEGMENT_END)])
    record, segment, _ = (streams.packets(*each) for each in stream.messages())
    with pytest.raises(vibzip.InputError, match="malformed"):
        decode(b"".join(record + segment[:-1]))


def test_a_lost_overlap_ends_with_its_segment(decode):
    open_start = b"\x10\x06\x66" + SILENT_FRAME + SEGMENT_END
    samples = decode(one_channel([(0, 3, open_start), (3, 64, ones()[2])]).file())
    assert np.flatnonzero(np.isnan(samples)).tolist() == [0, 1, 2]


def test_silence_does_not_vouch_for_a_huge_gap(decode):
    silence = b"\x10\x06\x0d" + SILENT_FRAME * 16 + SEGMENT_END
    stream = one_channel([(n << 17, 1 << 17, silence) for n in range(8)], total=90_000_000)
    assert len(stream.file()) < 1000
    with pytest.raises(vibzip.InputError, match="use --start and --end"):
        decode(stream.file())


def test_a_sensor_whose_counts_would_overflow(decode):
    report = struct.pack("<BBBdIIHB", 1, 16, 0, 1e308, 12_000_000, 0, 0, 0)
    stream = one_channel([ones(step=100)], total=0, fields=bytes([4, len(report)]) + report)
    with pytest.raises(vibzip.InputError, match="malformed"):
        decode(stream.file())


def test_a_count_of_clipped_samples_that_no_digest_could_hold(decode):
    _, length, content = ones(end=SEGMENT_END[:-5] + b"\xff\xff\xff\0\0")
    with patch.object(digest, "CHAPTER_ENTRIES", 2):
        assert np.isfinite(decode(one_channel([(0, length, content)]).capture())).all()


@pytest.mark.parametrize(("kind", "leaps"), [(1, 4), (0, 70_000)], ids=["segments", "records"])
def test_a_sensor_whose_position_leaps_round_and_round(decode, kind, leaps):
    report = struct.pack("<BBBdIIHB", 1, 16, 0, 1, 12_000_000, 0, 0, 0)
    messages = one_channel([ones()], total=0, fields=bytes([4, len(report)]) + report).messages()
    header, joined = messages[kind]
    for leap in range(1, leaps):
        messages.append((header, (leap * (2**47 - 1) % 2**48).to_bytes(6, "little") + joined[6:]))
    with pytest.raises(vibzip.InputError, match="more than one recording"):
        decode(b"".join(packet for each in messages for packet in streams.packets(*each)))


@pytest.mark.parametrize("field", ["autocorrelation", "lags"])
@pytest.mark.parametrize("value", [-1e3, 3e38])
def test_a_model_whose_correlations_no_signal_has(tmp_path, field, value):
    path, model = tmp_path / "case", gearbox_model("cs")
    vibzip.encode(gearbox(3000, 1), path, rate=12_800, model=model)
    array, entries = getattr(model, field), [each[:2] for each in plain.entries(path.read_bytes())]
    for place in slice(1), slice(1, 2), slice(None):
        absurd = array.copy()
        absurd[place] = value
        stored = zlib.decompress(entries[0][1]).replace(array.tobytes(), absurd.tobytes())
        parts = (streams.entry(*each) for each in [(1, stored), *entries[1:]])
        path.write_bytes(plain.SIGNATURE + b"".join(parts))
        with suppress(vibzip.InputError), warnings.catch_warnings(action="ignore"):
            examine(path)


def test_a_digest_of_infinite_energy_is_ignored():
    tally = Tally(1)
    assert digest.from_bytes(digest.to_bytes(0, tally), 1)
    tally.sums[0].variation = math.inf
    assert not digest.from_bytes(digest.to_bytes(0, tally), 1)


def test_a_prd_that_is_no_number(tmp_path):
    path = tmp_path / "case"
    vibzip.encode(gearbox(1000, 1), path, rate=12_800, model=gearbox_model())
    end = streams.entry(4, struct.pack("<QB2f", 1000, 2, math.nan, math.inf))
    path.write_bytes(path.read_bytes() + end)
    examine(path)


def test_false_markers_cost_a_bounded_search():
    junk = (b"\xb5\x7a\7" + struct.pack("<I", 1 << 16)) * 20_000
    file = one_channel([ones()]).file()
    checked = []
    with patch.object(zlib, "crc32", lambda data, _: checked.append(len(data)) or 0):
        assert not list(container.entries(junk))
    assert sum(checked) < 100 << 20
    assert len(list(container.entries(file + junk + file))) == 6


@pytest.mark.parametrize(
    "array", ['"|i1",["a",999999999999]', '"i1,(",[64]', "[" * 99_999], ids=lambda text: text[:9]
)
def test_a_model_with_an_absurd_array(tmp_path, array):
    model = f'{{"codec":"mdct2","scalars":{{}},"arrays":[["prior",{array}]]}}\n'.encode()
    (tmp_path / "model").write_bytes(one_channel([], total=1)._replace(model=model).model_file())
    with pytest.raises(vibzip.InputError, match="malformed"):
        vibzip.load_model(tmp_path / "model")


if __name__ == "__main__":
    print(json.dumps(campaign(Path(sys.argv[1]), *map(int, sys.argv[2:]))))
