"""Whether the default quality keeps the diagnosis, and whether `--prd` holds under drift."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

import vibzip
from bench.output import print_table
from bench.recordings import DATA, THE_TEN, Source, split
from bench.round_trip import round_trip
from vibzip.host.diagnosis.checks import Check, compare, envelope, planted_tones, spectrum

CODECS = {"`mdct`, no model": None, "`mdct`, trained": "mdct", "`aedcst`": "aedcst"}
"""The codec to train, if any."""
VARIANTS = ((0, 0.0, 1.0), (137, 1.0, 0.37), (611, -3.0, 1.6), (1499, 10.0, 830.0))
"""Samples skipped, offset in standard deviations, and gain: one run can pass by luck."""

IMS_RATE, IMS_TRAINING, IMS_FAULT_HZ, IMS_LINE_DB = 20_480, 10, 236, 10
HAND_HELD_RATE, HAND_HELD_PRD = 26_667, 17


class Trial(NamedTuple):
    source: str
    bits: float
    checks: list[Check]


def prepare(codec: str | None, *training: np.ndarray, **options: Any) -> dict[str, Any]:
    """`encode`'s options for one of `CODECS`. `options` go to `train`."""
    if codec is None:
        return {"codec": "mdct"}
    return {"model": vibzip.train(*training, codec=codec, **options)}


def trials(source: Source, codec: str | None) -> Iterator[Trial]:
    training, test = source.split()
    options = prepare(codec, training, rate=source.rate)
    for skip, offset, gain in VARIANTS:
        samples = gain * (test[skip:] + offset * test.std())
        bits, decoded = round_trip(samples, source.rate, **options)
        tones = planted_tones(
            samples, source.rate, lambda x: round_trip(x, source.rate, **options)[1]
        )
        yield Trial(source.name, bits, [*compare(samples, decoded, source.rate), tones])


def score(group: Sequence[Trial]) -> str:
    passed = sum(all(check.passed for check in trial.checks) for trial in group)
    return f"{geometric_mean(trial.bits for trial in group):.2f} ({passed} of {len(group)})"


def rates(results: Sequence[Sequence[Trial]]) -> Iterator[list[str]]:
    for name in dict.fromkeys(trial.source for trial in results[0]):
        yield [name, *(score([t for t in group if t.source == name]) for group in results)]
    yield ["**Geometric mean**", *(f"**{score(group)}**" for group in results)]


def deviations(results: Sequence[Sequence[Trial]]) -> Iterator[list[str]]:
    def worst(group: Sequence[Trial], name: str) -> str:
        found = [(c, trial.source) for trial in group for c in trial.checks if c.name == name]
        check, source = max(found, key=lambda entry: abs(entry[0].deviation))
        failed = sum(not each.passed for each, _ in found)
        text = f"{check.deviation:+.2f}"
        return f"**{text}** ({source}; {failed} failed)" if failed else text

    for name, check in {c.name: c for trial in results[0] for c in trial.checks}.items():
        yield [name, f"{check.limit:g} {check.unit}", *(worst(group, name) for group in results)]


def fault_line(samples: np.ndarray) -> float:
    """How far the outer race's line stands over the median from 5 to 500 Hz, in dB."""
    fractions, power = spectrum(envelope(samples, (0.2, 0.4)))
    hertz = fractions * IMS_RATE
    line = power[np.abs(hertz - IMS_FAULT_HZ) <= hertz[1]].max()
    return float(10 * np.log10(line / np.median(power[(hertz >= 5) & (hertz <= 500)])))


def run_to_failure() -> Iterator[list[str]]:
    """The models know only the healthy bearing."""
    paths = sorted((DATA / "ims").glob("*.mat"))
    snapshots = [vibzip.read(path, channels=["x"]).samples[:, 0] for path in paths]
    training, test = snapshots[:IMS_TRAINING], snapshots[IMS_TRAINING:]
    before = np.array([fault_line(samples) for samples in test])

    def onset(lines: np.ndarray) -> list[str]:
        shown = np.flatnonzero(lines >= IMS_LINE_DB)
        if not len(shown):
            return ["never", "", "0"]
        return [paths[IMS_TRAINING + shown[0]].stem, f"{lines[shown[0]]:.1f}", str(len(shown))]

    yield ["Original", *onset(before), "", ""]
    for title, codec in CODECS.items():
        options = prepare(codec, *training, rate=IMS_RATE)
        results = [round_trip(samples, IMS_RATE, **options) for samples in test]
        after = np.array([fault_line(decoded) for _, decoded in results])
        bits = geometric_mean(bits for bits, _ in results)
        yield [title, *onset(after), f"{max(after - before, key=abs):+.2f}", f"{bits:.2f}"]


def worst_second(original: np.ndarray, decoded: np.ndarray, rate: int) -> np.ndarray:
    """Each channel's highest PRD above 10 Hz, over whole seconds."""
    high_pass = signal.butter(4, 10, "highpass", fs=rate, output="sos")

    def energy(values: np.ndarray) -> np.ndarray:
        # The default padding is far shorter than this filter rings.
        vibration = signal.sosfiltfilt(high_pass, values, axis=0, padlen=rate // 2)
        seconds = len(values) // rate
        return (vibration[: seconds * rate].reshape(seconds, rate, -1) ** 2).sum(axis=1)

    return 100 * np.sqrt(energy(original - decoded) / energy(original)).max(axis=0)


def hand_held() -> Iterator[list[str]]:
    """Nearly all of its energy is moving gravity, which must not hide the vibration's error."""
    training, samples = split(np.load(DATA / "iis3dwb/hand_held.npy").astype(np.float64))
    settings: dict[str, Any] = {"rate": HAND_HELD_RATE, "prd": HAND_HELD_PRD}
    for title, codec in CODECS.items():
        options = prepare(codec, training, **settings)
        bits, decoded = round_trip(samples, **settings, **options)
        worst = worst_second(samples, decoded, HAND_HELD_RATE)
        yield [title, *(f"{prd:.1f}" for prd in worst), f"{bits:.2f}"]


def main() -> None:
    results = [
        [trial for source in THE_TEN for trial in trials(source, codec)]
        for codec in CODECS.values()
    ]
    print("Bits a sample at the default quality (and trials that passed every check):")
    print_table(["Recording", *CODECS], rates(results))
    print("\nThe worst deviation in any trial:")
    print_table(["Measure", "Limit", *CODECS], deviations(results))
    print(f"\nThe IMS bearing's {IMS_FAULT_HZ} Hz envelope line, {IMS_LINE_DB} dB over the median:")
    header = ["Signal", "First shows", "At, dB", "Snapshots with it", "Worst change, dB", "Bits"]
    print_table(header, run_to_failure())
    print(f"\nA hand-held IIS3DWB at PRD {HAND_HELD_PRD}, the worst second's PRD above 10 Hz:")
    print_table(["Codec", "x", "y", "z", "Bits"], hand_held())


if __name__ == "__main__":
    main()
