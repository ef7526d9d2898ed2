"""Every call and command on the least and the most, each in a process of its own."""

import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import vibzip
from bench.host import rivals
from bench.host.measuring import Cost, apart, command, cost, load
from bench.host.ratios import RATE, split
from bench.output import print_table

SHAPES = (1000, 1), (1_000_000, 1), (100_000_000, 1), (6_250_000, 16)
CALLS = "read", "train", "encode", "open", "decode, 1 s", "decode", "metrics", "report"
PEERS = "SZ3 encode", "SZ3 decode", "zfp encode", "zfp decode"
COMMANDS = {
    "`vibzip info`, the recording": "vibzip info x.npy",
    "`vibzip train`": f"vibzip train x.npy --rate {RATE} -o model",
    "`vibzip encode`": f"vibzip encode x.npy --rate {RATE} -o x.vibz",
    "`vibzip info`": "vibzip info x.vibz",
    "`vibzip decode`": "vibzip decode x.vibz -o y.npy",
    "`vibzip report`": f"vibzip report x.npy x.vibz --rate {RATE} -o x.html",
}
_PRD = 10
"""For the peers: about what the default quality comes to."""
_TRAINABLE = 2048
_WARMING_SAMPLES = 30_000


def _call(name: str, folder: Path) -> Callable[[], object]:
    """What is timed, with its arguments ready."""
    source, path = folder / "x.npy", folder / "x.vibz"
    if name == "read":
        return lambda: vibzip.read(source, rate=RATE)
    if name == "open":
        return lambda: vibzip.open(path).close()
    if name == "decode":
        return lambda: vibzip.decode(path)
    if name == "report":
        return lambda: vibzip.report(path, folder / "x.html", original=source, rate=RATE)
    recording = vibzip.read(source, rate=RATE)
    if name == "decode, 1 s":
        middle = len(recording.samples) // 2 // RATE
        return lambda: vibzip.decode(path, start=middle, end=middle + 1)
    if name == "train":
        return lambda: vibzip.train(recording)
    if name == "encode":
        return lambda: vibzip.encode(recording, path)
    if name == "metrics":
        decoded = vibzip.read(folder / "y.npy").samples
        return lambda: vibzip.metrics(recording.samples, decoded, path.stat().st_size)
    encode = (rivals.sz3 if name.startswith("SZ3") else rivals.zfp)(recording.samples, _PRD)
    return encode if name.endswith("encode") else encode()


def _measure(name: str, folder: Path, warming: Path, runs: int) -> Cost:
    _call(name, warming)()
    return cost(_call(name, folder), runs)


def _prepare(folder: Path, length: int, channels: int) -> Path:
    folder.mkdir()
    samples = np.resize(split("cwru/209.mat")[1], (channels, length)).T.copy()
    np.save(folder / "x.npy", samples)
    rivals.write_pcm(samples, folder)
    return folder


def _column(folder: Path, warming: Path, length: int, channels: int) -> Iterator[tuple[str, str]]:
    runs = 3 if length * channels < 1_000_000 else 1
    lines = {"`wavpack`": rivals.WAVPACK.format(channels=channels), "`wvunpack`": rivals.WVUNPACK}
    for title, line in (COMMANDS | lines).items():
        refused = "train" in line and length < _TRAINABLE
        yield title, "too short" if refused else str(apart(command, line, folder, runs))
    for name in CALLS + PEERS:
        title = name if name in PEERS else "`vibzip.{}`{}{}".format(*name.partition(","))
        refused = name == "train" and length < _TRAINABLE
        yield title, "too short" if refused else str(apart(_measure, name, folder, warming, runs))


def _warm(folder: Path, length: int, runs: int) -> dict[str, Cost]:
    """The first of each one's runs fills the caches."""
    apart(_prepare, folder, length, 1)
    return {title: apart(command, line, folder, runs) for title, line in COMMANDS.items()}


def start_up(folder: Path) -> None:
    costs = {"`vibzip --help`": apart(command, "vibzip --help", folder, 3)}
    costs |= _warm(folder / "short", 10 * RATE, 3)
    for verb in "encode", "decode":
        title = f"`vibzip {verb}`"
        line = f"env NUMBA_CACHE_DIR={verb} {sys.executable} -m {COMMANDS[title]}"
        costs[f"{title}, cache empty"] = apart(command, line, folder / "short", 1)
    print_table(["Command, on 10 s", "Time, peak MiB"], costs.items())
    print(f"\n{load()}")


def every_call(folder: Path) -> None:
    _warm(warming := folder / "warming", _WARMING_SAMPLES, 1)
    columns = []
    for shape in SHAPES:
        own = apart(_prepare, folder / "own", *shape)
        columns.append(dict(_column(own, warming, *shape)))
        shutil.rmtree(own)
    print_table(
        ["Time, peak MiB", *(f"{length:,} × {channels}" for length, channels in SHAPES)],
        ([title, *(column[title] for column in columns)] for title in columns[0]),
    )
    print(f"\n{load()}")
