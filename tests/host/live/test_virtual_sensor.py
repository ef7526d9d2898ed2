"""The host against the compiled gateware of a sensor node, from end to end."""

import numpy as np
import pytest

import vibzip
from vibzip.host.live import recording
from vibzip.host.live.doctor import doctor
from vibzip.host.live.recording import record
from vibzip.model import synthetic
from vibzip.sim.runtime.virtual_node import VirtualNode

TONE = 400


@pytest.fixture
def node():
    wave = np.sin(2 * np.pi * TONE / 3200 * np.arange(3200))
    noise = np.random.default_rng(0).normal(0, 0.02, (3200, 3))
    return VirtualNode("adxl345", wave[:, None] + noise + (0, 0, 1), clock_error=0.04)


@pytest.mark.parametrize("options", [{}, {"codec": "raw"}, {"prd": 3}])
def test_record(node, tmp_path, options, monkeypatch):
    # On a busy machine the simulated node runs far behind the clock.
    monkeypatch.setattr(recording, "PATIENCE_SECONDS", 600)
    with node.serve_pty() as port:
        record(port, tmp_path / "x.vibz", duration=1.5, **options)
    with vibzip.open(tmp_path / "x.vibz") as reader:
        info, x = reader.info, reader.read().samples[:, 0]
    assert (info.codec, info.gaps, info.damage) == (options.get("codec", "mdct"), (), None)
    assert info.rms == pytest.approx([0.707] * 3, rel=0.02)
    assert info.mean == pytest.approx([0, 0, 1], abs=0.01)
    assert np.abs(np.fft.rfft(x)).argmax() * info.rate / len(x) == pytest.approx(TONE, abs=0.6)


def test_encode_leaves_the_node_idle_and_the_doctor_starts_it(node, tmp_path):
    samples = synthetic.gearbox(5000)
    with node.serve_socket() as port:
        vibzip.encode(samples, tmp_path / "x.vibz", rate=3200, device=port, verify=True)
        result = doctor(port)
    assert result.passed, result.text()
    assert all(words in result.text() for words in ("idle", "adxl345", "+4.00%"))


def test_the_doctor_finds_an_unplugged_sensor(node):
    node.unplug()
    with node.serve_pty() as port:
        result = doctor(port)
    assert not result.passed
    assert "missing, miswired" in result.text()
