"""The hard signals: real recordings that are unlike the ten, and made ones that break codecs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import vibzip
from bench.recordings import DATA
from vibzip.model import synthetic

IMS_RATE, FEMTO_RATE, HAND_HELD_RATE = 20_480, 25_600, 26_667
VARIANTS = ((0, 0.0, 1.0), (137, 1.0, 0.37), (611, -3.0, 1.6), (1499, 1000.0, 830.0))
"""Samples skipped, offset in standard deviations, and gain: one run can pass by luck."""
_MADE_SAMPLES = 120_000


class Signal(NamedTuple):
    name: str
    samples: np.ndarray
    rate: float
    running: bool = True
    """Whether it is a running machine, a knock or a start, which a node must pass by itself."""

    def variants(self) -> Iterator[np.ndarray]:
        """The signal itself, and then at other starts, offsets and gains."""
        yield self.samples
        for skip, offset, gain in VARIANTS[1:]:
            part = self.samples[min(skip, len(self.samples) // 16) :].astype(np.float64)
            yield gain * (part + offset * part.std())


def _channels(
    file: str, rate: float | None = None, names: list[str] | None = None
) -> Iterator[Signal]:
    recording = vibzip.read(DATA / file, rate=rate, channels=names)
    assert recording.rate
    for name, samples in zip(recording.names, recording.samples.T, strict=True):
        yield Signal(f"{file}, {name}", np.array(samples), recording.rate)


def long_real() -> Iterator[Signal]:
    *gearbox, tachometer = _channels("phm2009/spur2_50hz_high.npy", 66_667)
    sound, speed = _channels("runup/accel_with_rpm.wav")
    yield from (*gearbox, tachometer._replace(running=False))
    yield from _channels("emission/bearing.npy", 500_000)
    yield from (sound, speed._replace(running=False))
    yield from _channels("iis3dwb/hand_held.npy", HAND_HELD_RATE)


def formats() -> Iterator[Signal]:
    """Every channel of the files that users really have. Several are very short."""
    for file, rate, names in (
        ("cooling tower pump.tdms", None, None),
        ("Sample_UFF58b_bin.uff", None, None),
        ("time-history-not-all-columns-filled.uff", None, None),
        ("Example.wav", None, None),
        ("long_single_header_multi_ch.lvm", None, None),
        ("case1.mat", 1280, ["Time_chan_1", "Time_chan_2"]),
        ("4.1.1_iis3dwb.csv", None, None),
        ("femto_semicolons.csv", FEMTO_RATE, None),
        ("seu_header.csv", 5120, None),
    ):
        for signal in _channels(f"formats/{file}", rate, names):
            yield signal._replace(running=False)


def snapshots(folder: str) -> Iterator[vibzip.Recording]:
    """Each file of `ims` or `femto`."""
    for path in sorted((DATA / folder).iterdir()):
        if folder == "ims":
            yield vibzip.read(path, rate=IMS_RATE, channels=["x"])
        else:
            yield vibzip.read(path, rate=FEMTO_RATE)


def made(samples: int = _MADE_SAMPLES, seed: int = 0) -> Iterator[Signal]:
    """From the synthetic gearbox alone, so that the tests can use them without any data."""
    random, rate = np.random.default_rng(seed), synthetic.RATE
    machine, time = synthetic.gearbox(samples, seed), np.arange(samples) / rate
    machine /= machine.std()
    noise, moment = random.normal(size=samples), int(samples * random.uniform(0.3, 0.6))
    after = (time - time[moment]).clip(0)

    def ringing(*modes: tuple[float, float]) -> np.ndarray:
        """From the moment on, with each mode's frequency and decay rate."""
        return np.sum([np.exp(-d * after) * np.sin(2 * np.pi * f * after) for f, d in modes], 0)

    for decibels in (50, 65, 80):
        tone = np.sin(2 * np.pi * 1234.5 * time) + machine * 10 ** (-decibels / 20) / np.sqrt(2)
        counts = np.rint(tone * 6e6).astype(np.int32)
        yield Signal(f"tone {decibels} dB over a machine", counts, rate, running=False)
    yield Signal("the same, unsigned", counts + (1 << 23), rate, running=False)
    hammer = ringing((143, 3), (611, 9), (1890, 25)) + 1e-4 * noise
    yield Signal("hammer test", hammer, rate, running=False)
    yield Signal("knock of 100 times the RMS", machine + 100 * ringing((2300, 400)), rate)
    spike = np.where(np.arange(samples) == moment, 300, machine)
    yield Signal("one sample 300 times the RMS", spike, rate, running=False)
    yield Signal("start from silence", machine * (after > 0), rate)
    yield Signal("clipped", machine.clip(-1.2, 1.2), rate, running=False)
    gravity = np.sin(np.pi * time) + 0.01 * machine
    yield Signal("shaft at 0.5 Hz under gravity", gravity, rate, running=False)
    temperature = np.round(41 + 0.3 * time + 0.4 * np.sin(time), 1)
    yield Signal("stepped temperature", temperature, rate, running=False)
    yield Signal("status", (after > 0) * 1 + (after > 1.3) * 4, rate, running=False)
