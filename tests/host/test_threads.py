"""Threads change how long things take, and nothing else."""

import threading
from itertools import count

import numpy as np
import pytest

import vibzip
from vibzip.host import threads
from vibzip.host.decoding import assembly
from vibzip.host.encoding import pipeline
from vibzip.host.encoding.lapped import LappedEncoder
from vibzip.model import synthetic
from vibzip.sim.stimuli import usual_model

RATE = 2048
SIGNAL = synthetic.gearbox(3 * 25 * RATE + 30).reshape(3, -1).T.copy()
SIGNAL[9000:9100, 1] = np.nan
OPTIONS = {
    "mdct": lambda: {"segment": 1},
    "mdct, long segments": lambda: {},
    "mdct, PRD": lambda: {"segment": 2, "prd": 17},
    "mdct, capped": lambda: {"segment": 2, "bitrate": 6 * RATE},
    "aedcst": lambda: {"codec": "aedcst", "segment": 1},
    "paper": lambda: {"model": usual_model()},
    "cs": lambda: {"model": vibzip.train(SIGNAL[:8000], rate=RATE, codec="cs")},
}
pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")


@pytest.fixture(autouse=True)
def small_jobs(monkeypatch):
    monkeypatch.setattr(pipeline, "_JOB_SAMPLES", 1 << 12)
    monkeypatch.setattr(threads, "count", lambda: 3)


def workers():
    return [each for each in threading.enumerate() if each.name.startswith("vibzip")]


@pytest.mark.parametrize("name", OPTIONS)
def test_any_number_of_threads_gives_the_same_file_and_samples(name, tmp_path, monkeypatch):
    options, path, found = OPTIONS[name](), tmp_path / "x.vibz", []
    for cores, values, wire in (3, 5000, None), (3, 1 << 20, tmp_path / "wire"), (1, 9000, None):
        monkeypatch.setattr(threads, "count", lambda cores=cores: cores)
        monkeypatch.setattr(pipeline, "_JOB_SAMPLES", values)
        monkeypatch.setattr(assembly, "_JOB_SAMPLES", values)
        monkeypatch.setattr(assembly, "_CHUNK_VALUES", values)
        info = vibzip.encode(SIGNAL, path, rate=RATE, wire=wire, **options).info
        with vibzip.open(path) as reader:
            assert reader.info == info
            whole = reader.read().samples
            estimates = reader.monitor.estimates
            chunks = np.concatenate(list(reader.chunks(range(99, 30_001))))
        assert np.array_equal(chunks, whole[99:30_001], equal_nan=True)
        found.append((path.read_bytes(), whole.tobytes(), estimates))
    assert found[0] == found[1] == found[2]
    assert info.wire_bytes == (tmp_path / "wire").stat().st_size
    assert not workers()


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
    code = LappedEncoder.code

    def failing(self, task):
        if task.span.start > 5 * RATE:
            assert threading.current_thread() in workers()
            raise fault
        return code(self, task)

    monkeypatch.setattr(LappedEncoder, "code", failing)
    with pytest.raises((KeyboardInterrupt, vibzip.InputError)):
        vibzip.encode(SIGNAL, tmp_path / "x.vibz", rate=RATE, segment=1)
    assert not workers()
    assert not list(tmp_path.iterdir())
