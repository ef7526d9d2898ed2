"""The doctor names what is wrong with a node on a pseudo-terminal."""

import json
import termios

import numpy as np
import pytest

from vibzip.host.live import connection, wishes
from vibzip.host.live import doctor as examination
from vibzip.host.live.doctor import doctor
from vibzip.model.format1 import generic
from vibzip.model.sensors.reports import Fault
from vibzip.model.stream.commands import Opcode

from .fake_node import FakeNode, Stream, station


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "QUIET_SECONDS", 0.15)
    monkeypatch.setattr(connection, "LISTEN_SECONDS", 0.3)
    monkeypatch.setattr(wishes, "WAKING_SECONDS", 0.5)
    monkeypatch.setattr("vibzip.model.stream.link._ANSWER_SECONDS", 0.3)
    monkeypatch.setattr("vibzip.model.stream.link._LONGEST_NOISE_SECONDS", 0.1)
    monkeypatch.setattr(examination, "USUAL_BAUDS", (115_200, 1_000_000))


def troubles(result):
    return {each.check: each.status for each in result.findings if each.status != "ok"}


def test_a_sound_node_passes_and_streams_on(tmp_path):
    with FakeNode(tmp_path, Stream(speed=1.03)) as node:
        result = doctor(node.port)
    assert result.passed, result.text()
    assert not troubles(result)
    assert all(words in result.text() for words in ("+3.00%", "1.00 g", "mdct 1024", "20% of"))
    assert json.loads(json.dumps(result.facts()))["passed"]
    assert {command for command in node.commands} == {(Opcode.SAMPLES, b"")}


@pytest.mark.parametrize(
    ("stream", "options", "expected"),
    [
        ({}, {"hears": False}, {"to node": "warning"}),
        (None, {}, {}),
        (None, {"sensor": False}, {"sensor": "warning"}),
        (None, {"hears": False}, {"from node": "failed"}),
        ({"faults": dict.fromkeys(range(10**4), Fault.SILENT)}, {}, {"sensor": "failed"}),
        ({"speed": 0.5}, {}, {"rate": "failed"}),
        ({"gains": (0, 20, 1)}, {}, {"axis x": "failed", "axis y": "failed"}),
        ({"gains": (1, 1, 500)}, {}, {"gravity": "failed", "axis z": "failed"}),
        ({"lengths": (1024,) * 3}, {}, {"load": "warning"}),
        ({"lengths": (1024,) * 3, "station": station(generic.mdct())}, {}, {"load": "failed"}),
    ],
)
def test_each_fault_is_named(tmp_path, stream, options, expected):
    Stream(station(generic.mdct())).take(1)  # loads the compiled encoder before the clock runs
    with FakeNode(tmp_path, None if stream is None else Stream(**stream), **options) as node:
        result = doctor(node.port)
    assert troubles(result) == expected, result.text()
    assert result.passed == ("failed" not in expected.values())
    assert all(each.cure for each in result.findings if each.status != "ok")


def test_a_wrong_baud_is_found(tmp_path):
    node, random = FakeNode(tmp_path, Stream()), np.random.default_rng(0)
    with node:
        node.garble = lambda data: data if node.baud == termios.B115200 else random.bytes(len(data))
        node.play(Stream())
        result = doctor(node.port, baud=1_000_000)
    assert "give --baud 115200" in result.text()
    assert "adxl345" in result.text()


def test_a_port_that_is_not_there(tmp_path):
    result = doctor(str(tmp_path / "none"))
    assert troubles(result) == {"port": "failed"}
    assert "check its name" in result.text()
