"""A sensor's stream as a capture and as a file, short or long."""

import io
import json
import re
from itertools import islice

import numpy as np
import pytest

import vibzip
from vibzip.host.container import chapters, container, digest, summary
from vibzip.host.container.capture import store_capture
from vibzip.host.container.container import Entry
from vibzip.host.container.index import Index
from vibzip.host.decoding.bursts import read_bursts
from vibzip.model.format1 import generic
from vibzip.model.sensors.reports import Fault
from vibzip.model.stream.segments import POSITIONS

from .fake_node import TONE, UNIT, Stream, station

pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")
SECOND = 3200


@pytest.fixture
def put(tmp_path):
    def write(data, name="x"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def truth(stream, numbers):
    return np.concatenate([stream.counts(number) for number in numbers]) * UNIT


def test_a_capture_joined_late_starts_at_its_own_first_sample_and_is_in_g(put):
    stream = Stream(position=7 * SECOND)
    data = stream.take(5)
    with vibzip.open(put(data[len(data) * 3 // 10 :])) as reader:
        info, expected = reader.info, truth(stream, (2, 3, 4))
        assert np.array_equal(reader.read().samples, expected)
        assert reader.segments()[-1].mean == pytest.approx(1, abs=0.01)
    assert (info.damage, info.gaps, info.units) == (None, (), ("g",) * 3)
    assert info.rms == pytest.approx(expected.std(axis=0))
    assert (info.sensor.name, info.sensor.range_g) == ("adxl345", 16)
    assert (info.sensor.first_sample, info.sensor.start_utc) == (9 * SECOND, None)


@pytest.mark.parametrize("speed", [0.96, 1.04])
def test_a_sensor_clock_that_is_off_leaves_a_tone_in_its_place(put, speed):
    decoded = vibzip.decode(put(Stream(station(generic.mdct()), speed).take(10)))
    spectrum = np.abs(np.fft.rfft(decoded.samples[:, 0]))
    assert spectrum.argmax() * decoded.rate / len(decoded.samples) == pytest.approx(TONE, abs=0.1)


def test_a_rate_that_is_only_nominal_is_called_so(put):
    with vibzip.open(put(Stream(speed=1.04, timed=False).take(2))) as reader:
        assert reader.info.rate == 3200
        assert "only the nominal" in summary.text(reader.info)


def test_counters_just_below_their_wrap(put):
    stream = Stream(position=POSITIONS - SECOND - 64, dropped=65_534, lengths=(3000,) * 3)
    with vibzip.open(put(stream.take(5))) as reader:
        assert reader.info.sensor.dropped_segments == 4
        assert reader.runs() == [range(n * SECOND, n * SECOND + 3000) for n in range(5)]
        assert np.array_equal(reader.read(start=4).samples, truth(stream, [4])[:3000])


def test_faults_are_gaps_with_times_and_meanings(put):
    stream = Stream(faults={2: Fault.SILENT, 3: Fault.SILENT, 5: Fault.STUCK})
    with vibzip.open(put(stream.take(6))) as reader:
        facts, text = summary.facts(reader.info), summary.text(reader.info)
        assert np.isnan(reader.read().samples).all(axis=1).sum() == 2 * SECOND
    faults = json.loads(json.dumps(facts))["sensor"]["faults"]
    times = [(each["fault"], each["start"], each["end"]) for each in faults]
    assert times == [("silent", 2, 4), ("stuck", 5, None)]
    assert "from 2.0 s to 4.0 s: the sensor signals no new samples" in text
    with pytest.raises(vibzip.InputError, match="no samples: the sensor is missing"):
        vibzip.open(put(Stream(faults={0: Fault.WRONG_IDENTITY}).take(1)))


def test_axes_that_are_cut_short_differently(put):
    stream = Stream(lengths=(100, None, 2000))
    expected = truth(stream, range(3)).reshape(3, SECOND, 3)
    expected[:, 100:, 0] = expected[:, 2000:, 2] = np.nan
    decoded = vibzip.decode(put(stream.take(3)), start=0.5, end=2.5).samples
    np.testing.assert_array_equal(decoded, expected.reshape(-1, 3)[1600:8000])


@pytest.mark.parametrize("lost", [0, 100, 19_000])
def test_two_boots_are_never_joined(put, lost):
    with pytest.raises(vibzip.InputError, match="started again about 2 s in"):
        vibzip.open(put(Stream().take(2) + Stream().take(4)[lost:]))


def test_bursts_train_a_model(put):
    stream = Stream(lengths=(1024,) * 3)
    path = put(stream.take(12))
    bursts = read_bursts(path)
    assert len(bursts) == 12
    assert np.array_equal(bursts[5].samples, truth(stream, [5])[:1024])
    tried = re.findall(r"(\d+) \d+\.\d", vibzip.train(path, prd=17).reason)
    assert sorted(tried, key=int) == ["64", "128", "256", "512"], "a burst must hold two blocks"


@pytest.fixture
def long_file(put, monkeypatch):
    """Its bytes, with chapters of a few entries and a fault that spans several."""
    monkeypatch.setattr(digest, "CHAPTER_ENTRIES", 7)
    stream = Stream(speed=1.02, lengths=(None, 900, None), faults=dict.fromkeys(range(9, 25), 3))
    with container.map_file(put(stream.take(41))) as capture:
        data = store_capture(capture, "x")[0][:]
    with vibzip.open(put(data)) as reader:
        whole = reader.info, reader.read().samples
    monkeypatch.setattr(chapters, "LONG_FILE", 0)
    return data, *whole


def test_a_long_file_is_opened_by_its_digests_and_sliced(put, long_file, monkeypatch):
    (data, info, whole), checked = long_file, io.BytesIO()
    crc32 = container.zlib.crc32
    monkeypatch.setattr(
        container.zlib, "crc32", lambda data, *seed: (checked.write(data), crc32(data, *seed))[1]
    )
    with vibzip.open(put(data)) as reader:
        assert reader.info.unchecked_bytes > 0.9 * len(data)
        assert (reader.info.gaps, reader.info.sensor) == (info.gaps, info.sensor)
        assert (reader.info.damage, reader.info.rate) == (None, info.rate)
        assert reader.info.rms == pytest.approx(info.rms)
        span = reader.span(30, 30.5)
        np.testing.assert_array_equal(reader.read_span(span).samples, whole[span.start : span.stop])
        assert checked.tell() < 0.5 * len(data)
        monkeypatch.setattr(Index, "_take_stock", None)  # which only an untrue digest calls for
        reader.check()
        assert not reader.info.unchecked_bytes


def test_damage_in_a_long_file_is_listed_once_it_is_read(put, long_file):
    (data, _, whole), random = long_file, np.random.default_rng(0)
    digests = [found for found in container.entries(data) if found.kind == Entry.DIGEST]
    places = [
        *random.integers(200, len(data), 12),
        *(each.extent[7] for each in islice(digests, 4)),
    ]
    for place in places:
        for patch, size in (b"?", 1), (b"", 9000), (b"?" * 9000, 0):
            with vibzip.open(put(data[:place] + patch + data[place + size :])) as reader:
                span = reader.span()
                decoded, expected = reader.read_span(span).samples, whole[: len(span)].copy()
                for channel, start, stop in reader.info.gaps:
                    expected[start:stop, channel - 1] = np.nan
                expected[reader.info.samples :] = np.nan
            np.testing.assert_array_equal(decoded, expected)
            assert np.isnan(decoded).sum() - np.isnan(whole).sum() <= 4 * SECOND
