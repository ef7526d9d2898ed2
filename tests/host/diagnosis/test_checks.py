"""Each check passes an unchanged signal, and fails one that is spoilt in its own way."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from bench import planted
from vibzip.host.diagnosis import spectra
from vibzip.host.diagnosis.checks import Check, Reference, compare
from vibzip.model import synthetic
from vibzip.model.codecs.interface import Scope

plain = runpy.run_path(str(Path(__file__).with_name("plain.py")))

RATE = 12_000
TIME = np.arange(5 * RATE) / RATE
FREQUENCIES = np.fft.rfftfreq(len(TIME), 1 / RATE)
LOW, HIGH = (600, 2400), (2400, 4800)


def tone(hertz):
    return np.sin(2 * np.pi * hertz * TIME)


def scaled(x, band, gain):
    inside = (band[0] <= FREQUENCIES) & (band[1] > FREQUENCIES)
    return np.fft.irfft(np.fft.rfft(x) * np.where(inside, gain, 1))


def modulated(x, band, hertz, depth):
    return x + (x - scaled(x, band, 0)) * depth * tone(hertz)


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=len(TIME))


def machine(low_depth=0.5, high_depth=0.5):
    """A shaft's line, a gear's, and a bearing fault in each envelope band."""
    faulty = modulated(modulated(noise(), LOW, 107, low_depth), HIGH, 162, high_depth)
    return faulty + 0.3 * tone(30) + 0.3 * tone(5300)


def spiked(x, every, height):
    return np.where(np.arange(len(x)) % every == every // 2, height, x)


def bursts(band, every, height):
    """Impacts that ring in one band only."""
    clicks = spiked(0 * TIME, every, height)
    return clicks - scaled(clicks, band, 0)


X = machine()
SLOW = X + 0.1 * tone(3.1)
KNOCKING = X + bursts((5650, 5800), 6000, 60)
SPOILT = {
    "Velocity RMS": (SLOW, scaled(SLOW, (10, 40), 0.92)),
    "Velocity RMS from 2 Hz": (SLOW, SLOW - 0.0045 * tone(3.1)),
    "Displacement RMS": (X + tone(30), X + tone(30) + scaled(X, (2, 4), 1.2) - X),
    "Acceleration RMS": (X, 1.025 * X),
    "Kurtosis": (X, spiked(X, 1000, 4.5)),
    "Crest factor": (X, spiked(X, len(X), 1.2 * np.abs(X).max())),
    "Band power": (X, scaled(X, (5625, 6001), 0.85)),
    "Spectral lines": (X, X - 0.06 * tone(5300)),
    "Noise floor": (X, scaled(X, (5720, 5812), 1.3)),
    "Envelope peaks, 0.05–0.2": (X, machine(low_depth=0.41)),
    "Envelope peaks, 0.2–0.4": (X, machine(high_depth=0.41)),
    "Invented fault, 0.05–0.2": (X, modulated(X, LOW, 300, 0.12)),
    "Invented fault, 0.2–0.4": (X, modulated(X, HIGH, 211, 0.12)),
    "Invented impacts": (X, X + bursts((5650, 5800), 6000, 30)),
    "Kurtogram": (KNOCKING, X + bursts((5650, 5800), 6000, 45)),
}
"""For each check, an original and a copy that only this check refuses."""


def by_name(original, decoded):
    return {check.name: check for check in compare(original, decoded, RATE)}


def test_an_unchanged_signal_passes_every_check():
    checks = compare(KNOCKING, KNOCKING, RATE)
    assert [check.name for check in checks if check.deviation] == []
    assert {check.name for check in checks if check.passed} == set(SPOILT)


@pytest.mark.parametrize("name", SPOILT)
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (40, 1 << 23), (1e-100, 0), (1e100, -1e104)])
def test_a_spoilt_signal_fails_that_check_alone_in_any_unit(name, gain, offset):
    checks = compare(*(gain * each + offset for each in SPOILT[name]), RATE)
    assert [check.name for check in checks if not check.passed] == [name]


@pytest.mark.parametrize("name", SPOILT)
def test_the_checks_agree_with_scipy(name):
    expected = plain["shares"](*SPOILT[name], RATE)
    found = {check.name: check.share for check in compare(*SPOILT[name], RATE)}
    assert found == pytest.approx(expected, rel=0.1, abs=0.05)


def test_deviations_are_signed():
    checks = by_name(X, 0.9 * X)
    assert checks["Velocity RMS"].deviation == pytest.approx(-10)
    assert checks["Band power"].deviation == pytest.approx(20 * np.log10(0.9))
    assert checks["Invented fault, 0.2–0.4"].deviation == 0


@pytest.mark.parametrize(
    ("name", "hertz"),
    [
        ("Band power", 5814),
        ("Spectral lines", 5300),
        ("Noise floor", 5766),
        ("Invented impacts", 5719),
        ("Envelope peaks, 0.2–0.4", 162),
        ("Invented fault, 0.05–0.2", 300),
    ],
)
def test_a_failure_says_where_it_lies(name, hertz):
    assert by_name(*SPOILT[name])[name].hertz == pytest.approx(hertz, abs=6)


@pytest.mark.parametrize(
    ("gain", "depth_db", "counts"), [(1e-3, 80, True), (1e-5, 80, False), (1e-3, 50, False)]
)
def test_bands_count_down_to_the_depth(gain, depth_db, counts):
    x = scaled(X, (5100, 6001), gain)
    checks = compare(x, scaled(x, (5625, 6001), 0), RATE, Scope(depth_db))
    assert {check.name: check for check in checks}["Band power"].passed is not counts


def test_a_signal_on_a_converters_offset_is_judged_like_any_other():
    assert not by_name(X + (1 << 23), np.full(len(X), 1 << 23))["Acceleration RMS"].passed


def test_an_snr_is_checked_band_by_band():
    error = 0.05 * noise(1)
    for snr, spoilt, passed in (20, error, True), (20, scaled(error, (4000, 4100), 4), False):
        check = Reference(X, RATE, snr=snr).deviations(X + spoilt)[-1].worst()
        assert (check.name, check.passed) == ("SNR", passed)
    assert check.hertz == pytest.approx(4050, abs=60)


def test_a_constant_must_come_back_exactly():
    constant = np.full(100, 0.1)
    assert compare(constant, constant, RATE)[0].passed
    assert not compare(constant, constant + 1e-12, RATE)[0].passed


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [1, 2, 3, 40, 1000])
def test_short_signals_get_the_checks_that_fit(length):
    assert all(check.passed for check in compare(X[:length], X[:length], RATE))


@pytest.mark.filterwarnings("error")
def test_silence_and_nan_fail():
    assert by_name(X, 0 * X)["Acceleration RMS"].deviation == pytest.approx(-100)
    assert not any(check.passed for check in compare(X, np.full(len(X), np.nan), RATE))


def test_lengths_must_match():
    with pytest.raises(ValueError, match="same length"):
        compare(X, X[1:], RATE)


def test_a_planted_tone_is_missed_where_the_codec_drops_it():
    x = scaled(X, (5350, 6001), 0)
    assert planted.tones(x, RATE, lambda y: y + 0.1 * noise(1)).passed
    assert not planted.tones(x, RATE, lambda y: scaled(y, (5350, 6001), 0)).passed
    halved = planted.tones(x, RATE, lambda y: (x + y) / 2, fractions=[0.1])
    assert halved == Check("Planted tone", pytest.approx(-6.02, abs=0.01), 1.5, "dB", 1200)


def test_a_planted_fault_is_missed_under_added_noise():
    x = synthetic.gearbox(len(TIME), seed=0)
    assert planted.faults(x, RATE, lambda y: y + 1e-3 * noise(), [0.25]).passed
    assert planted.faults(x, RATE, lambda y: y + 0.3 * noise(), [0.25]).deviation < -2


def test_spectra_and_envelopes_agree_with_scipy():
    _, reference = signal.welch(X, nperseg=4096)
    np.testing.assert_allclose(spectra.spectrum(X)[1][1:-1], reference[1:-1] / 2)
    band = signal.sosfiltfilt(signal.butter(4, (0.2, 0.4), "bandpass", fs=1, output="sos"), X)
    found, expected = spectra.envelopes(X, ((0.2, 0.4),))[0], np.abs(signal.hilbert(band))
    np.testing.assert_allclose(found[2000:-2000], expected[2000:-2000], atol=2e-3)
