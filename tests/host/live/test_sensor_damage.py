"""Whatever happens to a sensor's stream, each sample is right or lies in a listed gap."""

import resource
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import vibzip
from vibzip.host.container import chapters, container, digest, summary
from vibzip.host.container.capture import store_capture
from vibzip.model.format1 import generic
from vibzip.model.format1 import wire as old_wire
from vibzip.model.stream.packets import Splitter, seal

from .fake_node import Stream, station

pytestmark = [
    pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
_ROOM = 1 << 29


@pytest.fixture(scope="module", params=["raw", "mdct"])
def sound(request, tmp_path_factory):
    """A capture, the same as a file with digests, and its samples."""
    path, model = tmp_path_factory.mktemp("sound") / "x", request.param == "mdct" and generic.mdct()
    path.write_bytes(Stream(station(model), position=10**9).take(5))
    with pytest.MonkeyPatch.context() as patch, container.map_file(path) as capture:
        patch.setattr(digest, "CHAPTER_ENTRIES", 6)
        return capture[:], store_capture(capture, path)[0][:], vibzip.decode(path).samples


def mangle(data, random):
    place, size = int(random.integers(len(data))), int(random.choice([1, 3, 400]))
    return [
        data[: max(place, len(data) // 3)],
        data[min(place, len(data) // 2) :],
        data[:place] + data[place + size :],
        data[:place] + random.bytes(size) + data[place:],
        data[:place] + bytes([data[place] ^ 1 << random.integers(8)]) + data[place + 1 :],
    ][random.integers(5)]


def test_a_thousand_losses_flips_and_cuts(sound, tmp_path):
    """Half of them for each codec."""
    (capture, file, whole), random, kept = sound, np.random.default_rng(0), []
    for trial in range(500):
        data = mangle(file if trial % 4 == 0 else capture, random)
        if trial % 4 == 0:
            data = file[:8] + data[8:]  # without its signature, it would be taken for a capture
        (tmp_path / "x").write_bytes(data)
        with vibzip.open(tmp_path / "x") as reader:
            decoded, first = reader.read().samples, reader.info.sensor.first_sample - 10**9
            expected = whole[first : first + len(decoded)].copy()
            for channel, start, stop in reader.info.gaps:
                expected[start:stop, channel - 1] = np.nan
        assert np.array_equal(decoded, expected, equal_nan=True)
        kept.append(np.isfinite(decoded).sum() / whole.size)
    assert np.median(kept) > 0.85


@contextmanager
def capped_memory():
    statm = Path("/proc/self/statm")
    if not statm.exists():
        pytest.skip("the process's size is unknown here")
    size, limits = int(statm.read_text().split()[0]), resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (size * resource.getpagesize() + _ROOM, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def garble(content, random):
    """Mostly the fields at either end."""
    content = bytearray(content)
    for _ in range(random.integers(1, 4)):
        reach = min(len(content), random.choice([16, 80, 10**6]))
        place = random.integers(reach) * random.choice([1, -1])
        content[place] = random.choice([0, 1, 127, 255, random.integers(256)])
    return bytes(content[: random.integers(len(content))] if random.random() < 0.1 else content)


def survives(path):
    with suppress(vibzip.InputError), vibzip.open(path) as reader:
        summary.facts(reader.info)
        summary.text(reader.info)
        assert len(reader.read().samples) >= reader.info.samples
        return bool(reader.segments())
    return False


@pytest.mark.parametrize("long_file", [0, chapters.LONG_FILE])
def test_wrong_fields_under_a_files_checksums(sound, tmp_path, monkeypatch, long_file):
    data, random, results = sound[1], np.random.default_rng(long_file), []
    monkeypatch.setattr(chapters, "LONG_FILE", long_file)
    found = list(container.entries(data))
    with capped_memory():
        for _ in range(150):
            victim = found[random.integers(len(found))]
            entry = container.entry(victim.kind, garble(victim.content, random))
            (tmp_path / "x").write_bytes(
                data[: victim.extent.start] + entry + data[victim.extent.stop :]
            )
            results.append(survives(tmp_path / "x"))
    assert 0.1 < np.mean(results) < 0.9


def test_wrong_fields_under_a_streams_checksums(sound, tmp_path):
    random, results = np.random.default_rng(1), []
    heard = list(filter(None, map(old_wire.Assembler().feed, Splitter().feed(sound[0]))))

    def wire(kind, channel, position, length, content, _tag):
        closed = content + old_wire.trailer(content, position, length)
        return b"".join(map(seal, old_wire.slices(kind, channel, closed, 239)))

    pieces = [wire(*segment) for segment in heard]
    with capped_memory():
        for _ in range(150):
            victim = heard[number := random.integers(len(heard))]
            name, value = [
                ("content", garble(victim.content, random)),
                ("content", garble(victim.content, random)),
                ("position", victim.position ^ 1 << int(random.integers(48))),
                ("length", int(random.choice([0, 1, 65_535, random.integers(65_536)]))),
                ("channel", int(random.integers(16))),
            ][random.integers(5)]
            wrong = wire(*victim._replace(**{name: value}))
            (tmp_path / "x").write_bytes(b"".join([*pieces[:number], wrong, *pieces[number + 1 :]]))
            results.append(survives(tmp_path / "x"))
    assert 0.1 < np.mean(results) < 0.9
