"""Whether the default quality keeps the diagnosis, at how many bits, and whether `--prd` holds."""

import argparse
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

import vibzip
from bench import planted, signals
from bench.output import print_table
from bench.recordings import DATA, THE_TEN, require_data, split
from bench.round_trip import round_trip
from bench.signals import HAND_HELD_RATE, IMS_RATE, Signal
from vibzip.host.diagnosis import spectra
from vibzip.host.diagnosis.checks import Check, compare
from vibzip.model.codecs.interface import FULL_SCOPE, Scope
from vibzip.model.codecs.lapped.models import Aedcst

IMS_TRAINING, IMS_FAULT_HZ, IMS_LINE_DB = 10, 236, 10
HAND_HELD_PRD = 17
SNR, COHERENT, POINTS = 20, 0.9, 2048


class Setting(NamedTuple):
    options: dict[str, Any]
    """For `encode`."""
    scope: Scope = FULL_SCOPE
    trained: bool = False

    def prepared(self, *training: np.ndarray, **more: Any) -> dict[str, Any]:
        """`encode`'s options. `more` go to `train`."""
        return {"model": vibzip.train(*training, **more)} if self.trained else self.options


SETTINGS = {
    "Default": Setting({}),
    "Trained": Setting({}, trained=True),
    "UP5K node": Setting({"board": "icebreaker"}, Scope(depth_db=60)),
    "ECP5 node": Setting({"board": "ulx3s-25f"}),
    "`aedcst`": Setting({"codec": "aedcst"}, Aedcst.scope),
}


class Trial(NamedTuple):
    source: str
    bits: float
    checks: list[Check]


def trials(source: Signal, options: dict[str, Any], scope: Scope, plant: bool) -> Iterator[Trial]:
    def through(samples: np.ndarray) -> np.ndarray:
        return round_trip(samples, source.rate, **options)[1]

    for number, samples in enumerate(source.variants()):
        bits, decoded = round_trip(samples, source.rate, **options)
        checks = compare(samples, decoded, source.rate, scope)
        if plant and not number:
            checks += [
                each(samples, source.rate, through) for each in (planted.tones, planted.faults)
            ]
        yield Trial(source.name, bits, checks)


def score(group: Sequence[Trial]) -> str:
    """The bits, and how many trials failed if any did."""
    if not group:
        return ""
    failed = sum(not all(check.passed for check in trial.checks) for trial in group)
    bits = f"{geometric_mean(trial.bits for trial in group):.2f}"
    return f"{bits} ({failed} of {len(group)} fail)" if failed else bits


def rates(results: Sequence[Sequence[Trial]]) -> Iterator[list[str]]:
    for name in dict.fromkeys(trial.source for trial in results[0]):
        yield [name, *(score([t for t in group if t.source == name]) for group in results)]
    yield ["**Geometric mean**", *(f"**{score(group)}**" for group in results)]


def deviations(results: Sequence[Sequence[Trial]]) -> Iterator[list[str]]:
    def worst(group: Sequence[Trial], name: str) -> str:
        shares = [check.share for trial in group for check in trial.checks if check.name == name]
        return f"{max(shares):.2f}" if shares else ""

    for name in dict.fromkeys(check.name for trial in results[0] for check in trial.checks):
        yield [name, *(worst(group, name) for group in results)]


def the_ten() -> None:
    results: list[list[Trial]] = [[] for _ in SETTINGS]
    for source in THE_TEN:
        training, test = source.split()
        for group, setting in zip(results, SETTINGS.values(), strict=True):
            options = setting.prepared(training, rate=source.rate)
            group += trials(Signal(source.name, test, source.rate), options, setting.scope, True)
    print("\nThe ten, in bits a sample:")
    print_table(["Recording", *SETTINGS], rates(results))
    print("\nThe largest share of its limit that each check used:")
    print_table(["Check", *SETTINGS], deviations(results))


def _untrained(sources: Iterable[Signal]) -> dict[str, list[Trial]]:
    """A node is held only to running machines."""
    results: dict[str, list[Trial]] = {name: [] for name in ("Default", "UP5K node", "ECP5 node")}
    for source in sources:
        for name, group in results.items():
            options, scope, _ = SETTINGS[name]
            if source.running or "board" not in options:
                group += trials(source, options, scope, False)
    return results


def hard() -> None:
    results = _untrained([*signals.long_real(), *signals.made()])
    print("\nThe long hard signals, in bits a sample:")
    print_table(["Signal", *results], rates(list(results.values())))


def snapshots() -> None:
    def rows(path: Path) -> Iterator[list[object]]:
        for folder in "femto", "ims":
            bits, channels = [], []
            for number, recording in enumerate(signals.snapshots(folder)):
                assert recording.rate
                vibzip.encode(recording, path)
                bits.append(8 * path.stat().st_size / recording.samples.size)
                channels += [Signal(str(number), x, recording.rate) for x in recording.samples.T]
            scores = map(score, _untrained(channels).values())
            yield [f"{folder}/", len(channels), f"{geometric_mean(bits):.2f}", *scores]
        every = list(signals.formats())
        yield ["formats/", len(every), "", *map(score, _untrained(every).values())]

    print("\nShort recordings, in bits a sample:")
    with tempfile.TemporaryDirectory() as folder:
        header = ["Folder", "Channels", "On disk", "Default", "UP5K node", "ECP5 node"]
        print_table(header, rows(Path(folder) / "x.vibz"))


def pair_changes(**options: Any) -> tuple[float, float, float]:
    """Of CWRU 105's DE and FE: the bits, and the worst change of coherence and of gain in dB."""
    pair = vibzip.read(DATA / "cwru/105.mat", channels=["DE", "FE"]).samples

    def measures(both: np.ndarray) -> np.ndarray:
        first, cross = (signal.csd(both[:, 0], x, nperseg=POINTS)[1] for x in both.T)
        coherence = signal.coherence(*both.T, nperseg=POINTS)[1]
        return np.array([coherence, 20 * np.log10(np.abs(cross / first))])

    before, (bits, decoded) = measures(pair), round_trip(pair, 12_000, **options)
    coherence, gain = np.abs(measures(decoded) - before)[:, before[0] > COHERENT].max(axis=1)
    return bits, coherence, gain


def transfer_function() -> None:
    def rows() -> Iterator[list[str]]:
        for title, options in ("Default", {}), (f"`--snr {SNR}`", {"snr": SNR}):
            bits, coherence, gain = pair_changes(**options)
            yield [title, f"{bits:.2f}", f"{coherence:.3f}", f"{gain:.2f}"]

    print(f"\nCWRU 105's DE and FE, the worst change where their coherence exceeds {COHERENT}:")
    print_table(["Quality", "Bits", "Coherence", "Transfer function, dB"], rows())


def fault_line(samples: np.ndarray) -> float:
    """How far the outer race's line stands over the median from 5 to 500 Hz, in dB."""
    fractions, power = spectra.spectrum(spectra.envelopes(samples, ((0.2, 0.4),))[0])
    hertz = fractions * IMS_RATE
    line = power[np.abs(hertz - IMS_FAULT_HZ) <= hertz[1]].max()
    return float(10 * np.log10(line / np.median(power[(hertz >= 5) & (hertz <= 500)])))


def _onsets() -> Iterator[list[str]]:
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
    for title, setting in SETTINGS.items():
        options = setting.prepared(*training, rate=IMS_RATE)
        results = [round_trip(samples, IMS_RATE, **options) for samples in test]
        after = np.array([fault_line(decoded) for _, decoded in results])
        bits = geometric_mean(bits for bits, _ in results)
        yield [title, *onset(after), f"{max(after - before, key=abs):+.2f}", f"{bits:.2f}"]


def run_to_failure() -> None:
    print(f"\nThe IMS bearing's {IMS_FAULT_HZ} Hz envelope line, {IMS_LINE_DB} dB over the median:")
    header = ["Signal", "First shows", "At, dB", "Snapshots with it", "Worst change, dB", "Bits"]
    print_table(header, _onsets())


def worst_second(original: np.ndarray, decoded: np.ndarray, rate: int) -> np.ndarray:
    """Each channel's highest PRD above 10 Hz, over whole seconds."""
    high_pass = signal.butter(4, 10, "highpass", fs=rate, output="sos")

    def energy(values: np.ndarray) -> np.ndarray:
        # The default padding is far shorter than this filter rings.
        vibration = signal.sosfiltfilt(high_pass, values, axis=0, padlen=rate // 2)
        seconds = len(values) // rate
        return (vibration[: seconds * rate].reshape(seconds, rate, -1) ** 2).sum(axis=1)

    return 100 * np.sqrt(energy(original - decoded) / energy(original)).max(axis=0)


def hand_held() -> None:
    """Nearly all of its energy is moving gravity, which must not hide the vibration's error."""
    training, samples = split(np.load(DATA / "iis3dwb/hand_held.npy").astype(np.float64))
    asked: dict[str, Any] = {"rate": HAND_HELD_RATE, "prd": HAND_HELD_PRD}

    def rows() -> Iterator[list[str]]:
        for title, setting in SETTINGS.items():
            bits, decoded = round_trip(samples, **asked, **setting.prepared(training, **asked))
            worst = worst_second(samples, decoded, HAND_HELD_RATE)
            yield [title, *(f"{prd:.1f}" for prd in worst), f"{bits:.2f}"]

    print(f"\nA hand-held IIS3DWB at PRD {HAND_HELD_PRD}, the worst second's PRD above 10 Hz:")
    print_table(["Codec", "x", "y", "z", "Bits"], rows())


TABLES = {
    "ten": the_ten,
    "hard": hard,
    "snapshots": snapshots,
    "snr": transfer_function,
    "onset": run_to_failure,
    "hand-held": hand_held,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES, action="append", help="a table; repeatable")
    names = parser.parse_args().only or TABLES
    require_data()
    for name in names:
        TABLES[name]()


if __name__ == "__main__":
    main()
