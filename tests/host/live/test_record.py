"""Recording from a node on a pseudo-terminal, through all that can go wrong in a week."""

import mmap
import multiprocessing
import os
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import vibzip
from vibzip.host.live import connection, recording, wishes
from vibzip.host.live.recording import record
from vibzip.model.format1 import generic
from vibzip.model.sensors.reports import Fault
from vibzip.model.stream.commands import Opcode
from vibzip.model.tuned.stand_in import for_gateware

from .fake_node import UNIT, FakeNode, Stream, station

pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")
SECOND = 3200
GOLDEN = Path(__file__).parents[2] / "golden" / "format1"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "QUIET_SECONDS", 0.3)
    monkeypatch.setattr(connection, "LISTEN_SECONDS", 0.2)
    monkeypatch.setattr(recording, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(wishes, "WAKING_SECONDS", 0.5)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.vibz"


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def size(path):
    return path.stat().st_size if path.exists() else 0


def checked(path):
    """The file's facts, once its samples have proved to be the raw stream's."""
    with vibzip.open(path) as reader:
        info, samples = reader.info, reader.read().samples
    first = info.sensor.first_sample // SECOND
    counts = [Stream().counts(first + n) for n in range(info.samples // SECOND)]
    expected = np.concatenate(counts) * UNIT
    for channel, start, stop in info.gaps:
        expected[start:stop, channel - 1] = np.nan
    np.testing.assert_array_equal(samples, expected)
    return info


def test_it_only_listens_and_rotates_with_no_sample_lost(tmp_path, path, capsys):
    with FakeNode(tmp_path, Stream(), hears=False) as node:
        summary = record(node.port, path, duration=10, rotate=3, show_progress=True)
    infos = [checked(file) for file in summary.files]
    assert [info.samples // SECOND for info in infos] == [3, 3, 3, 1]
    assert set(np.diff([info.sensor.first_sample for info in infos])) == {3 * SECOND}
    assert not any(info.gaps or info.damage for info in infos)
    assert abs(datetime.fromisoformat(infos[0].sensor.start_utc).timestamp() - time.time()) < 30
    assert summary.files[0] == path
    assert summary.files[1].match("run-2*T*Z.vibz")
    assert "10.0 s of the adxl345 at 3200.00 Hz" in summary.text()
    assert summary.facts()["gaps"] == 0
    assert not node.commands
    assert not capsys.readouterr().err
    with pytest.raises(vibzip.InputError, match="never replaces"):
        record(node.port, path)


def test_the_live_line(tmp_path, path, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("vibzip.host.live.meter._REDRAW_SECONDS", 0)
    faults = {n: Fault.SILENT for n in range(0, 1000, 3)}
    with FakeNode(tmp_path, Stream(faults=faults, gains=(1, 20, 1))) as node:
        summary = record(node.port, path, duration=6, show_progress=True)
    shown = capsys.readouterr().err
    assert all(words in shown for words in ("3200.0 Hz  RMS x 0.7", "FAULT: silent", "gaps 6"))
    assert summary.clipping_segments == 6
    with vibzip.open(path) as reader:
        assert reader.info.sensor.faults[0].utc


@pytest.mark.parametrize("version", [1, 2])
def test_a_trained_model_is_stored_if_given_and_else_asked_for(tmp_path, path, version):
    if version == 1:
        model = vibzip.load_model(GOLDEN / "mdct-trained.vibm")
    else:
        model = vibzip.train(Stream().counts(0), rate=3200, block=64, prd=17)
    with FakeNode(tmp_path, Stream(station(for_gateware(model))), hears=False) as node:
        with pytest.warns(vibzip.VibzipWarning, match="decoding it needs"):
            record(node.port, path, duration=1)
        record(node.port, tmp_path / "b", duration=1, model=model)
        with pytest.raises(vibzip.DeviceError, match="does not hear"):
            record(node.port, tmp_path / "c", codec="raw")
    with pytest.raises(vibzip.InputError, match="give --model"):
        vibzip.decode(path)
    assert vibzip.decode(path, model=model).samples.std() > 0.5
    assert vibzip.decode(tmp_path / "b").samples.std() > 0.5


def test_a_node_that_was_flashed_with_format_1_is_recorded_as_it_was(tmp_path, path):
    """Its bytes are those that the release sent, and not today's model of them."""
    with FakeNode(tmp_path, hears=False) as node:
        node.play([*[b"\0"] * 60, (GOLDEN / "sensor.wire").read_bytes()])
        record(node.port, path, duration=1.5)
    recorded, released = vibzip.decode(path), vibzip.decode(GOLDEN / "sensor.vibz")
    np.testing.assert_array_equal(recorded.samples, released.samples)
    assert (recorded.rate, recorded.units) == (released.rate, released.units)
    assert not node.commands


@pytest.mark.parametrize("state", ["idle", "unloaded", "raw"])
def test_a_node_is_configured_if_it_must_be(tmp_path, path, state, monkeypatch):
    monkeypatch.setattr(recording, "REPORT_SECONDS", 0.3 if state == "idle" else 3)
    unloaded = Stream(faults=dict.fromkeys(range(10**4), Fault.UNLOADED))
    stream = {"idle": None, "unloaded": unloaded, "raw": Stream(payload_size=59)}[state]
    with FakeNode(tmp_path, stream) as node:
        summary = record(node.port, path, duration=2, codec="mdct" if state == "raw" else None)
    assert summary.codec == "mdct 1024"
    starts = [command for command in node.commands if command.opcode == Opcode.START]
    assert starts[-1].arguments[1] == (59 if state == "raw" else 239)


def test_after_a_reboot_or_an_unplug_there_is_a_new_file_and_a_new_set_up(tmp_path, path):
    loads = station(generic.mdct(), prd=20)
    Stream(loads).take(1)  # compiles its encoder, which takes longer than `record` waits
    node = FakeNode(tmp_path, Stream(), pace=0.02, loads=loads)
    with ThreadPoolExecutor() as pool:
        with node:
            running = pool.submit(record, node.port, path, duration=40, prd=20)
            until(lambda: size(path))
            with pytest.raises(vibzip.DeviceError, match="another program"):
                record(node.port, tmp_path / "other")
            node.play(Stream())
            until(lambda: len(list(tmp_path.glob("*.vibz"))) == 2)
        time.sleep(0.1)
        with node:
            summary = running.result(30)
    assert len(summary.files) == 3
    assert all(words in summary.text() for words in ("started again", "lost "))
    for file in summary.files:
        with vibzip.open(file) as reader:
            assert (reader.info.codec, reader.info.damage) == ("mdct", None)
            assert 15 < reader.info.prd < 21


@pytest.mark.parametrize(
    ("first", "fault", "message"),
    [
        (0, Fault.WRONG_IDENTITY, "no samples came .* miswired"),
        (0, None, "nothing comes"),
        (30, Fault.STUCK, "are recorded.* same sample again"),
    ],
)
def test_a_dead_sensor_or_port_is_an_error(tmp_path, path, monkeypatch, first, fault, message):
    monkeypatch.setattr(recording, "PATIENCE_SECONDS", 0.6)
    monkeypatch.setattr(recording, "REPORT_SECONDS", 3 if fault else 0.2)
    stream = fault and Stream(faults=dict.fromkeys(range(first, 10**4), fault))
    if first:
        monkeypatch.setattr(recording.Recorder, "remaining", 0.1)
    with FakeNode(tmp_path, stream, hears=False) as node:
        with pytest.raises(vibzip.DeviceError, match=message):
            record(node.port, path, duration=100)
    assert checked(path).sensor.faults[0].fault == "stuck" if first else not path.exists()


def test_a_disk_that_stalls_does_not_hold_up_the_port(tmp_path, path, monkeypatch):
    with FakeNode(tmp_path, Stream()) as node:

        def stall(_):
            wanted = node.sent + 10
            until(lambda: node.sent > wanted or node.sent > 12)

        monkeypatch.setattr(os, "fsync", stall)
        record(node.port, path, duration=14)
    assert not checked(path).gaps


def _child(port, path, largest_file, results):
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        results.send(record(port, path, rotate=5).facts())
    except vibzip.VibzipError as error:
        results.send(str(error))


@pytest.fixture
def apart(tmp_path):
    """Records in a process of its own, and gives that and what it sends back."""
    context = multiprocessing.get_context("fork")

    def start(path, largest_file=1 << 30):
        ours, theirs = context.Pipe()
        child = context.Process(target=_child, args=(node.port, path, largest_file, theirs))
        child.start()
        children.append(child)
        return child, lambda: ours.poll(20) and ours.recv()

    children = []
    with FakeNode(tmp_path, Stream(), pace=0.002) as node:
        yield start
        for child in children:
            child.kill()
            child.join()


forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@forks
def test_a_kill_at_any_moment_leaves_readable_files(tmp_path, apart):
    random = np.random.default_rng(0)
    for trial in range(12):
        child, _ = apart(path := tmp_path / f"{trial}k.vibz")
        until(lambda path=path: size(path))
        time.sleep(random.uniform(0, 0.05))
        child.kill()
        child.join()
        files, infos = list(tmp_path.glob(f"{trial}k*")), []
        for file in filter(size, files):
            try:
                infos.append(checked(file))
            except vibzip.InputError as error:
                # A kill can end a file's first write before it starts, or at the edge of a page.
                assert "before its first samples" in str(error) and not size(file) % mmap.PAGESIZE
        assert len(files) - len(infos) <= 1
        assert sum(info.damage is not None for info in infos) <= 1
        assert all(gap.stop == info.samples for info in infos for gap in info.gaps)


@forks
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(path, apart, number):
    child, result = apart(path)
    until(lambda: size(path))
    os.kill(child.pid, number)
    assert not any(checked(file).damage for file in result()["files"])


@forks
def test_a_full_disk_stops_it_with_a_message(path, apart):
    _, result = apart(path, largest_file=50_000)
    assert f"cannot write {path}: File too large; all that was written" in result()
    assert checked(path).samples == 3 * SECOND
