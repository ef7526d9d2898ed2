"""Encoding and decoding 10 million samples, as a ratio to SZ3 at the same error."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import vibzip
from bench.host import rivals
from bench.host.measuring import apart, best, command, load
from bench.output import print_table
from bench.recordings import DATA

RATE = 12_000
SAMPLES = 10_000_000
CODECS: dict[str, dict[str, Any]] = {
    "`mdct`, PRD 17": {"codec": "mdct", "prd": 17},
    "`mdct`, default quality": {"codec": "mdct"},
    "`aedcst`, PRD 17": {"codec": "aedcst", "prd": 17},
    "`aedcst`, default quality": {"codec": "aedcst"},
    "`aedcst`, the paper's": {"recipe": "paper"},
    "`cs`": {"codec": "cs"},
}
_HEADER = [
    f"{verb} {figure}"
    for verb in ("Encode,", "Decode,")
    for figure in ("MS/s", "CPU ns a sample", "SZ3's MS/s", "× SZ3")
]


def split(file: str) -> tuple[np.ndarray, np.ndarray]:
    """Two seconds to train on, and the rest repeated."""
    recorded = vibzip.read(DATA / file, channels=["DE"]).samples[:, 0]
    return recorded[: 2 * RATE], np.resize(recorded[2 * RATE :], SAMPLES).astype(np.float32)


def _figures(samples: np.ndarray, path: Path, runs: int = 3, **options: Any) -> list[str]:
    options.setdefault("rate", RATE)

    def encode() -> float:
        return vibzip.encode(samples, path, **options).paper.prdn

    with warnings.catch_warnings(action="ignore", category=vibzip.VibzipWarning):
        peer = rivals.sz3(samples, encode())
        vibzip.decode(path, end=1)
        pairs, cells = [(encode, peer), (lambda: vibzip.decode(path), peer())], []
        for ours, theirs in pairs:
            (own, cpu), (other, _) = best(ours, runs), best(theirs, runs)
            cells += [f"{samples.size / own / 1e6:.3g}", f"{cpu / samples.size * 1e9:.0f}"]
            cells += [f"{samples.size / other / 1e6:.0f}", f"{other / own:.2f}"]
    return cells


def codecs(folder: Path) -> None:
    training, samples = split("cwru/130.mat")

    def rows() -> Iterator[list[str]]:
        for name, options in CODECS.items():
            model = vibzip.train(training, rate=RATE, **options)
            yield [name, *_figures(samples, folder / "x.vibz", model=model)]

    print_table(["Codec", *_HEADER], rows())
    print(f"\n{load()}")


def inputs(folder: Path) -> None:
    """Other kinds of input and of work, on another recording, and the other peers."""
    (training, samples), path = split("cwru/209.mat"), folder / "x.vibz"
    counts = rivals.as_counts(samples)
    cases: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "float32": (samples, {}),
        "float64": (samples.astype(np.float64), {}),
        "int16": (counts, {}),
        "16 channels": (samples.reshape(16, -1).T.copy(), {}),
        "1,000 Hz": (samples, {"rate": 1000}),
        "`--wire`": (samples, {"wire": folder / "wire"}),
        "`--bitrate`, 1.5 bits a sample": (samples, {"bitrate": 1.5 * RATE}),
        "`raw`, int16": (counts, {"codec": "raw"}),
        "`cs`, the paper's (Lap-CBCS)": (
            samples[: SAMPLES // 10],
            {"model": vibzip.train(training, rate=RATE, codec="cs", recipe="paper")},
        ),
    }
    rows = ([name, *_figures(x, path, 2, **options)] for name, (x, options) in cases.items())
    print_table(["Case", *_HEADER], rows)

    zfp = rivals.zfp(samples, 17)
    rivals.write_pcm(samples, folder)
    lines = rivals.WAVPACK.format(channels=1), rivals.WVUNPACK
    peers = {
        "zfp": [best(zfp).seconds, best(zfp()).seconds],
        "WavPack": [apart(command, line, folder, 2).seconds for line in lines],
    }
    print_table(
        ["Peer", "Encode, MS/s", "Decode, MS/s"],
        ([name, *(f"{SAMPLES / each / 1e6:.0f}" for each in both)] for name, both in peers.items()),
    )
    short = samples[: 10 * RATE]
    took = best(lambda: vibzip.encode(short, path, rate=RATE, prd=17, device="sim"), 2)
    print(f"\n`--device sim`: {len(short) / took.seconds:,.0f} samples a second. {load()}")
