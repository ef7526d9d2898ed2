"""What a further sample costs to encode and decode, as a ratio to SZ3 at the same error."""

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
SAMPLES = 20_000_000
_SHORTER = 4
"""The marginal cost is the time for all samples, less that for this fraction of them."""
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
    for figure in ("MS/s", "SZ3's", "× SZ3", "with fixed costs")
]


def split(file: str) -> tuple[np.ndarray, np.ndarray]:
    """Two seconds to train on, and the rest repeated."""
    recorded = vibzip.read(DATA / file, channels=["DE"]).samples[:, 0]
    return recorded[: 2 * RATE], np.resize(recorded[2 * RATE :], SAMPLES).astype(np.float32)


def _seconds(samples: np.ndarray, path: Path, runs: int, options: dict[str, Any]) -> np.ndarray:
    """Rows for encoding and decoding, with our time and SZ3's. They take turns."""

    def encode() -> float:
        return vibzip.encode(samples, path, **options).paper.prdn

    with warnings.catch_warnings(action="ignore", category=vibzip.VibzipWarning):
        peer = rivals.sz3(samples, encode())
        pairs = [(encode, peer), (lambda: vibzip.decode(path), peer())]
        turns = [[[best(each, 1) for each in pair] for pair in pairs] for _ in range(runs)]
    return np.min(turns, axis=0)


def _figures(samples: np.ndarray, path: Path, runs: int = 5, **options: Any) -> list[str]:
    options.setdefault("rate", RATE)
    part = samples[: len(samples) // _SHORTER]
    short, long = (_seconds(each, path, runs, options) for each in (part, samples))
    speeds, cells = (samples.size - part.size) / (long - short) / 1e6, []
    for (own, other), (own_total, other_total) in zip(speeds, long, strict=True):
        cells += [f"{own:.3g}", f"{other:.0f}", f"{own / other:.2f}"]
        cells += [f"{other_total / own_total:.2f}"]
    return cells


def codecs(folder: Path) -> None:
    training, samples = split("cwru/130.mat")

    def rows() -> Iterator[list[str]]:
        for name, options in CODECS.items():
            if options.get("codec") not in ("mdct", "aedcst"):
                options = {"model": vibzip.train(training, rate=RATE, **options)}
            yield [name, *_figures(samples, folder / "x.vibz", **options)]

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
        "`--snr 20`": (samples, {"snr": 20}),
        "`--board icebreaker`": (samples, {"board": "icebreaker"}),
        "`raw`, int16": (counts, {"codec": "raw"}),
        "`cs`, the paper's (Lap-CBCS)": (
            samples[: SAMPLES // 10],
            {"model": vibzip.train(training, rate=RATE, codec="cs", recipe="paper")},
        ),
    }
    rows = ([name, *_figures(x, path, 3, **options)] for name, (x, options) in cases.items())
    print_table(["Case", *_HEADER], rows)

    zfp = rivals.zfp(samples, 17)
    rivals.write_pcm(samples, folder)
    lines = rivals.WAVPACK.format(channels=1), rivals.WVUNPACK
    peers = {
        "zfp": [best(zfp), best(zfp())],
        "WavPack": [apart(command, line, folder, 2).seconds for line in lines],
    }
    print_table(
        ["Peer", "Encode, MS/s", "Decode, MS/s"],
        ([name, *(f"{SAMPLES / each / 1e6:.0f}" for each in both)] for name, both in peers.items()),
    )
    short = samples[: 10 * RATE]
    took = best(lambda: vibzip.encode(short, path, rate=RATE, prd=17, device="sim"), 2)
    print(f"\n`--device sim`: {len(short) / took:,.0f} samples a second. {load()}")
