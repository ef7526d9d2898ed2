"""Threads change how long things take, and nothing else."""

import threading
from itertools import count

import numpy as np
import pytest

import vibzip
from vibzip.host import threads
from vibzip.host.decoding import windows
from vibzip.host.encoding import feeding
from vibzip.model import synthetic
from vibzip.model.format1 import generic
from vibzip.model.format1.wire import Assembler
from vibzip.model.stream import node
from vibzip.model.tuned.setup import Cap, Setup
from vibzip.sim.stimuli import usual_model

RATE = 2048
SIGNAL = synthetic.gearbox(3 * 25 * RATE + 30).reshape(3, -1).T
CODECS = {
    "mdct": lambda: generic.mdct(256),
    "aedcst": generic.folded,
    "paper": usual_model,
    "cs": lambda: vibzip.train(SIGNAL[:8000], rate=RATE, codec="cs"),
}
pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")


@pytest.fixture(autouse=True)
def small_jobs(monkeypatch):
    monkeypatch.setattr(feeding, "RUN_VALUES", 1 << 14)
    monkeypatch.setattr(feeding, "RUN_SEGMENTS", 3)
    monkeypatch.setattr(threads, "count", lambda: 3)


def workers():
    return [each for each in threading.enumerate() if each.name.startswith("vibzip")]


@pytest.mark.parametrize("codec", CODECS)
def test_any_number_of_threads_gives_the_same_file_and_samples(codec, tmp_path, monkeypatch):
    model, path, found = CODECS[codec](), tmp_path / "x.vibz", []
    for cores, values, wire in (3, 5000, None), (3, 1 << 20, tmp_path / "wire"), (1, 9000, None):
        monkeypatch.setattr(threads, "count", lambda cores=cores: cores)
        monkeypatch.setattr(windows, "_VALUES", values)
        info = vibzip.encode(SIGNAL, path, model=model, rate=RATE, wire=wire).info
        with vibzip.open(path) as reader:
            assert reader.info == info
            whole = reader.read().samples
            estimates = reader.monitor.estimates
            assert np.array_equal(
                np.concatenate(list(reader.chunks(range(99, 30_001)))), whole[99:30_001]
            )
        found.append((path.read_bytes(), whole.tobytes(), estimates))
    assert found[0] == found[1] == found[2]
    assert info.wire_bytes == (tmp_path / "wire").stat().st_size
    assert not workers()


@pytest.mark.parametrize(("prd", "bitrate"), [(None, None), (17, None), (None, 2.5 * RATE)])
@pytest.mark.parametrize(("codec", "channels"), [("mdct", 3), ("mdct", 1), ("aedcst", 3)])
def test_runs_coded_apart_are_what_one_node_makes_of_the_whole_feed(
    codec, channels, prd, bitrate, monkeypatch
):
    monkeypatch.setattr(feeding, "RUN_VALUES", 1 << 12)
    cap = bitrate and Cap(bitrate * channels, channels, 59, 60)
    setup = Setup(model=CODECS[codec](), rate=RATE, prd=prd, cap=cap)
    counts = np.rint(SIGNAL[:, :channels] * 999).astype(np.int16)
    items = [b"a record", *feeding.cut(counts, RATE, setup)]
    runs = list(feeding.runs(items, setup))
    assert [run.position for run in runs] == list(range(0, len(SIGNAL), 3 * RATE))
    bodies = list(node.run(setup, items, 59))
    apart = [each for run in runs for each in node.assembled(setup, run.items, run.position)]
    assert apart == list(filter(None, map(Assembler().feed, bodies)))
    unbroken = [items[0], *(item._replace(afresh=False) for item in items[1:])]
    assert bodies != list(node.run(setup, unbroken, 59))


def test_starting_afresh_even_every_three_seconds_costs_little(tmp_path, monkeypatch):
    def encode():
        return vibzip.encode(SIGNAL, tmp_path / "x.vibz", rate=RATE, prd=17).info

    often = encode()
    monkeypatch.setattr(feeding, "RUN_VALUES", 1 << 30)
    never = encode()
    assert often.wire_bytes != never.wire_bytes
    assert often.wire_bytes < 1.05 * never.wire_bytes
    assert max(often.channel_prd) < 17.3


def test_the_cap_holds_on_every_segment_where_the_control_starts_afresh():
    noise = np.random.default_rng(0).integers(-32768, 32768, (10 * RATE, 3)).astype(np.int16)
    setup = Setup(model=generic.mdct(256), rate=RATE, cap=Cap(9000, 3, 239, 60))
    items = list(feeding.cut(noise, RATE, setup))
    assert sum(item.afresh for item in items) == 3
    sizes = np.reshape([each.wire_bytes(239) for each in node.assembled(setup, items)], (-1, 3))
    assert 3000 < 8 * sizes.sum(axis=1).min() < 8 * sizes.sum(axis=1).max() <= 9000


def test_jobs_are_taken_only_as_they_are_needed_and_come_back_in_order():
    jobs = count()
    results = threads.in_order(lambda job: 2 * job, jobs)
    assert [next(results) for _ in range(50)] == list(range(0, 100, 2))
    assert workers()
    results.close()
    assert next(jobs) < 60
    assert not workers()


@pytest.mark.parametrize("fault", [KeyboardInterrupt, vibzip.InputError("no")])
def test_a_failure_on_a_thread_ends_the_call_and_leaves_nothing(fault, tmp_path, monkeypatch):
    assembled = node.assembled

    def failing(model, items, position):
        if position > 5 * RATE:
            assert threading.current_thread() in workers()
            raise fault
        return assembled(model, items, position)

    monkeypatch.setattr(node, "assembled", failing)
    with pytest.raises((KeyboardInterrupt, vibzip.InputError)):
        vibzip.encode(SIGNAL, tmp_path / "x.vibz", rate=RATE)
    assert not workers()
    assert not list(tmp_path.iterdir())


def test_the_gateware_starts_afresh_where_the_threads_do(tmp_path):
    counts = np.rint(SIGNAL[: 7 * RATE] * 999).astype(np.int16)
    vibzip.encode(counts, tmp_path / "x.vibz", rate=RATE, prd=17, device="sim", verify=True)
