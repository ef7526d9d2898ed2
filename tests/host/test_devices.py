"""The compiled gateware behind the link: directly, and behind a serial port."""

import os
import pty
import select
import threading
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

import vibzip
from vibzip.host.encoding import devices
from vibzip.model import synthetic
from vibzip.model.codecs.lapped.models import Mdct
from vibzip.model.format1 import wire
from vibzip.model.metrics import prdn
from vibzip.model.stream.commands import Acknowledgement, Opcode
from vibzip.model.stream.link import Link
from vibzip.model.stream.packets import Splitter, seal
from vibzip.sim.runtime.compiled import SimulatedPipe
from vibzip.sim.stimuli import AEDCST

pytestmark = pytest.mark.filterwarnings("ignore::vibzip.VibzipWarning")


@pytest.fixture(autouse=True)
def fixed_first_sequence(monkeypatch):
    monkeypatch.setattr(devices, "Link", partial(Link, first_sequence=200))


@pytest.fixture
def outputs(model, tmp_path):
    def run(samples, device, **options):
        """What the file holds. The gateware sends format 1, so its bytes are not the host's."""
        paths = tmp_path / "out.vibz", tmp_path / "out.wire"
        options = {"model": model} | options
        info = vibzip.encode(samples, paths[0], device=device, wire=paths[1], **options).info
        stored, captured = (vibzip.decode(path, model=options["model"]) for path in paths)
        assert np.array_equal(stored.samples, captured.samples)
        assert info.wire_bytes == paths[1].stat().st_size
        return stored.samples.tolist(), stored.rate, stored.names, stored.units

    return run


@pytest.mark.parametrize(
    ("length", "channels", "rate", "packet"),
    [(1, 1, 12_800, 244), (4000, 1, 300, 64), (3001, 3, 1000, 256), (500, 16, 400, 100)],
)
def test_the_gateware_gives_the_models_bytes(outputs, length, channels, rate, packet):
    samples = synthetic.gearbox(length * channels, seed=3).reshape(channels, -1).T
    options = {"rate": rate, "packet": packet}
    assert outputs(samples, "sim", verify=True, **options) == outputs(samples, "model", **options)


def test_long_names_span_packets_and_commands(outputs, signal):
    recording = vibzip.Recording(signal[:100], 100.0, ("x" * 255, "y" * 255), ("é" * 100, ""))
    assert outputs(recording, "sim", verify=True) == outputs(recording, "model")


@pytest.mark.parametrize(
    "trained",
    [None, Mdct(block=8192, prior=np.zeros(8192, np.int8))],
    ids=["no model", "a block that it lacks"],
)
def test_the_gateware_runs_mdct_and_starts_afresh_at_a_new_gain(outputs, trained):
    samples = synthetic.gearbox(5 * 2048).reshape(5, -1) * [[1], [1], [40], [40], [1]]
    decoded, *_ = outputs(samples.ravel(), "sim", model=trained, rate=2048, prd=17, verify=True)
    for before, after in zip(samples, np.reshape(decoded, samples.shape), strict=True):
        assert 12 < prdn(before, after) < 18


def test_the_gatewares_cap_holds_where_it_starts_afresh(outputs, tmp_path):
    noise = (
        np.random.default_rng(0).uniform(-1, 1, (6, 2048, 3)) * 30.0 ** np.arange(6)[:, None, None]
    )
    outputs(noise.reshape(-1, 3), "sim", model=None, rate=2048, bitrate=9000, verify=True)
    heard = wire.Receiver().feed((tmp_path / "out.wire").read_bytes())
    sizes = [wire.wire_bytes(each, 239) for each in heard if each.length]
    seconds = 8 * np.reshape(sizes, (6, 3)).sum(axis=1)
    assert 3000 < seconds.min() <= seconds.max() <= 9000


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([1, np.nan, 2], {}, "gaps cannot be sent to a device"),
        ([0, 1, 70_000], {"codec": "raw"}, "not whole counts of 16 bits"),
        ([1, 2], {"packet": 20}, "64 to 256"),
        ([1, 2], {"snr": 20}, "leave out --snr"),
        ([1, 2], {"block": 64}, "leave out --block"),
        ([1, 2], {"segment": 1}, "leave out --segment"),
        ([1, 2], {"board": "icebreaker"}, "leave out --board"),
    ],
)
def test_what_the_gateware_cannot_do_is_refused(outputs, tmp_path, samples, options, message):
    with pytest.raises(vibzip.InputError, match=message):
        outputs(samples, "sim", model=None, rate=100, **options)
    assert not list(tmp_path.iterdir())


@contextmanager
def serial_port(answer):
    """A pseudo-terminal whose far end replies to each piece of input with `answer(piece)`."""
    far, near = pty.openpty()
    done = threading.Event()

    def serve():
        while not done.is_set():
            piece = os.read(far, 4096) if select.select([far], [], [], 0.002)[0] else b""
            os.write(far, answer(piece))

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield os.ttyname(near)
    finally:
        done.set()
        thread.join()
        os.close(far)
        os.close(near)


def test_a_board_on_a_serial_port(outputs, signal):
    node, started = SimulatedPipe(AEDCST, print), threading.Event()

    def answer(piece):
        if piece:
            started.set()
        node.write(piece)
        return node.read() if started.is_set() else b""

    with serial_port(answer) as port:
        assert outputs(signal[:3000], port, rate=2000) == outputs(signal[:3000], "model", rate=2000)


def greeter(version, channels, geometry=AEDCST):
    """A node that answers START and nothing else."""

    def reply(piece):
        starts = [body for body in Splitter().feed(piece) if body[0] == Opcode.START]
        answers = (
            Acknowledgement(True, body[1], version, channels, 11, geometry.to_bytes())
            for body in starts
        )
        return b"".join(seal(answer.body()) for answer in answers)

    return reply


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (lambda _: b"", "no vibzip node answers"),
        (lambda _: b"login: ", "no vibzip node answers"),
        (greeter(version=9, channels=3), "another version"),
        (greeter(1, 3, AEDCST._replace(size=10)), "another codec or size than aedcst 80→64"),
        (greeter(version=1, channels=1), "holds 1 channels, not 2"),
        (greeter(version=1, channels=3), "stopped answering"),
    ],
)
def test_a_port_with_the_wrong_thing_on_it(outputs, signal, tmp_path, reply, message):
    with serial_port(lambda piece: reply(piece) if piece else b"") as port:
        with pytest.raises(vibzip.DeviceError, match=message):
            outputs(signal, port, rate=2000)
    assert not list(tmp_path.iterdir())


class Tampered(SimulatedPipe):
    """`outward` may damage each write, and `inward` each packet from the node."""

    def __init__(self, outward=lambda data: data, inward=lambda data: data):
        super().__init__(AEDCST, print)
        self._outward, self._inward, self._partial = outward, inward, b""

    def write(self, data):
        super().write(self._outward(data))

    def read(self):
        packets = []
        while not packets and (data := super().read()):
            *packets, self._partial = (self._partial + data).split(b"\0")
        return b"".join(self._inward(packet + b"\0") for packet in packets)


def flipper(seed, share, chosen=lambda data: True):
    random = np.random.default_rng(seed)

    def flip(data):
        if not data or not chosen(data) or random.random() > share:
            return data
        flip.count += 1
        place = random.integers(len(data) - 1)
        return data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]

    flip.count = 0
    return flip


def test_damaged_commands_and_acknowledgements_change_nothing(outputs, signal, monkeypatch):
    commands, replies = flipper(0, 0.05), flipper(1, 0.3, chosen=lambda data: len(data) == 12)
    monkeypatch.setattr(devices, "_open_pipe", lambda *_: Tampered(commands, replies))
    assert outputs(signal[:4000], "sim", rate=2000) == outputs(signal[:4000], "model", rate=2000)
    assert min(commands.count, replies.count) >= 3


@pytest.mark.parametrize(("verify", "message"), [(False, "were lost"), (True, "not the golden")])
def test_a_damaged_stream_is_an_error_and_no_file(
    outputs, signal, monkeypatch, tmp_path, verify, message
):
    stream = flipper(2, 0.3, chosen=lambda data: len(data) > 200)
    monkeypatch.setattr(devices, "_open_pipe", lambda *_: Tampered(inward=stream))
    with pytest.raises(vibzip.DeviceError, match=message):
        outputs(signal[:4000], "sim", rate=2000, verify=verify)
    assert not list(tmp_path.iterdir())
