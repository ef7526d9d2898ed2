"""An hour of a three-axis sensor node, recorded and decoded: does memory stay flat?

    python -m bench.long_run [--seconds 3600]

The integer model plays the node on a loopback socket, as fast as it can. Each step runs in a
process of its own, at a tenth of the length and at all of it, so that the peaks can be compared.
"""

import argparse
import multiprocessing
import resource
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

import vibzip
from vibzip.host.live.recording import record
from vibzip.model import synthetic
from vibzip.model.codecs import serialised
from vibzip.model.format1 import generic, wire
from vibzip.model.sensors.reports import TIMED_SAMPLES
from vibzip.model.sensors.sensors import SENSORS
from vibzip.model.sensors.station import Station
from vibzip.model.stream import node, packets
from vibzip.model.stream.binary_scaling import BinaryScaling
from vibzip.model.tuned.encoder import Encoder
from vibzip.model.tuned.setup import Setup

_CLOCK_HZ = 24e6
_DISTINCT_SEGMENTS = 16


def stream() -> Iterator[bytes]:
    """Each second's bytes from an IIS3DWB on the synthetic gearbox."""
    sensor, model = SENSORS["iis3dwb"], generic.mdct()
    setup, name = Setup(model=model, rate=sensor.rate), serialised.to_bytes(model)
    station = Station(
        sensor=sensor, range_g=16, setup=setup, fingerprint=serialised.fingerprint(name)
    )
    length, size = station.segment_length, packets.payload_size(packets.DEFAULT_SIZE)
    g = np.stack(
        [synthetic.gearbox(_DISTINCT_SEGMENTS * length, seed) for seed in range(3)], axis=1
    )
    counts = np.rint(g / sensor.g_per_count(16)).astype(np.int16).reshape(-1, length, 3)
    report = station.report(_CLOCK_HZ, round(_CLOCK_HZ * TIMED_SAMPLES / sensor.rate))
    content, encoder = station.description.to_bytes() + report.to_bytes(), Encoder(setup)
    for number in count():
        closed = content + wire.trailer(content, number * length, 0)
        bodies = list(wire.slices(packets.Kind.RECORD, 0, closed, size))
        packed, notes = encoder(counts[number % len(counts)]), [BinaryScaling().to_bytes()] * 3
        bodies += node.frame(notes, packed, number * length, length, size)
        yield b"".join(map(packets.seal, bodies))


def _serve(server: socket.socket) -> None:
    with server.accept()[0] as client, suppress(ConnectionError):
        time.sleep(0.2)  # pyserial throws away whatever comes while it opens the port
        for data in stream():
            client.sendall(data)


def _record(path: Path, seconds: float, port: str) -> None:
    assert not record(port, path, duration=seconds, rotate=0).gaps


def _open(path: Path, *_: object) -> None:
    vibzip.open(path).close()


def _slice(path: Path, seconds: float, _: str) -> None:
    vibzip.decode(path, start=seconds / 2, end=seconds / 2 + 1)


def _decode(path: Path, *_: object) -> None:
    with vibzip.open(path) as reader:
        assert sum(len(chunk) for chunk in reader.chunks(reader.span())) == reader.info.samples


def _measured(step: Callable[..., None], *arguments: object) -> tuple[float, float]:
    """Seconds, and the peak RSS in MiB."""
    start = time.perf_counter()
    step(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.perf_counter() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=3600)
    longest = parser.parse_args().seconds
    next(stream())
    # A forked or spawned child would start with this process's peak.
    context = multiprocessing.get_context("forkserver")
    steps: dict[str, Callable[..., None]] = {
        "record": _record,
        "open": _open,
        "decode 1 s": _slice,
        "decode all": _decode,
    }
    print("| Signal, s | File, MiB | Step | Time, s | Peak RSS, MiB |\n|---|---|---|---|---|")
    for seconds in longest / 10, longest:
        with (
            tempfile.TemporaryDirectory() as folder,
            socket.create_server(("127.0.0.1", 0)) as server,
        ):
            path, port = Path(folder) / "run.vibz", f"socket://127.0.0.1:{server.getsockname()[1]}"
            threading.Thread(target=_serve, args=(server,), daemon=True).start()
            for name, step in steps.items():
                with ProcessPoolExecutor(1, context) as pool:
                    took, peak = pool.submit(_measured, step, path, seconds, port).result()
                size = path.stat().st_size / (1 << 20)
                print(
                    f"| {seconds:g} | {size:.0f} | {name} | {took:.2f} | {peak:.0f} |", flush=True
                )


if __name__ == "__main__":
    main()
