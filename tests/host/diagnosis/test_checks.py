"""Each check passes an unchanged signal, and fails one that is spoilt in its own way."""

import numpy as np
import pytest
from scipy import signal

from vibzip.host.diagnosis.checks import Check, compare, envelope, planted_tones, spectrum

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


X = machine()
SPOILT = {
    "Velocity RMS": scaled(X, (10, 40), 0.9),
    "Acceleration RMS": 1.025 * X,
    "Kurtosis": spiked(X, 1000, 4.5),
    "Crest factor": spiked(X, len(X), 1.2 * np.abs(X).max()),
    "Band power": scaled(X, (5625, 6001), 0.85),
    "Spectral lines": X - 0.06 * tone(5300),
    "Envelope peaks, 0.05–0.2": machine(low_depth=0.41),
    "Envelope peaks, 0.2–0.4": machine(high_depth=0.41),
    "Invented fault, 0.05–0.2": modulated(X, LOW, 300, 0.12),
    "Invented fault, 0.2–0.4": modulated(X, HIGH, 300, 0.12),
}


def by_name(original, decoded):
    return {check.name: check for check in compare(original, decoded, RATE)}


def test_an_unchanged_signal_passes_every_check():
    checks = compare(X, X, RATE)
    assert [check.name for check in checks if check.deviation] == []
    assert {check.name for check in checks if check.passed} == set(SPOILT)


@pytest.mark.parametrize("name", SPOILT)
def test_a_spoilt_signal_fails_that_check_alone(name):
    assert [check.name for check in compare(X, SPOILT[name], RATE) if not check.passed] == [name]


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-100, 0), (1e100, 0), (1, 100)])
def test_deviations_are_signed_and_ignore_units_and_offset(gain, offset):
    checks = by_name(gain * X + offset, 0.9 * gain * X + offset)
    assert checks["Velocity RMS"].deviation == pytest.approx(-10)
    assert checks["Band power"].deviation == pytest.approx(20 * np.log10(0.9))
    assert checks["Invented fault, 0.2–0.4"].deviation == 0


@pytest.mark.parametrize(
    ("name", "hertz"),
    [
        ("Band power", 5814),
        ("Spectral lines", 5300),
        ("Envelope peaks, 0.2–0.4", 162),
        ("Invented fault, 0.05–0.2", 300),
    ],
)
def test_a_failure_says_where_it_lies(name, hertz):
    assert by_name(X, SPOILT[name])[name].hertz == pytest.approx(hertz, abs=6)


def test_bands_far_below_the_strongest_do_not_count():
    x = scaled(X, (5200, 6001), 1e-3)
    assert by_name(x, scaled(x, (5200, 6001), 0))["Band power"].passed


def test_what_16_bits_cannot_hold_is_left_out():
    assert compare(X + 1e6, np.full(len(X), 1e6), RATE) == []
    pure = tone(1500) * 2**15
    checks = compare(pure, pure.round(), RATE)
    assert all(check.passed for check in checks)
    assert "Velocity RMS" not in [check.name for check in checks]


def test_a_constant_must_come_back_exactly():
    constant = np.full(100, 0.1)
    assert compare(constant, constant, RATE)[0].passed
    assert not compare(constant, constant + 1e-12, RATE)[0].passed
    assert planted_tones(constant, RATE, lambda x: x).passed


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [1, 2, 3, 40, 1000])
def test_short_signals_get_the_checks_that_fit(length):
    assert all(check.passed for check in compare(X[:length], X[:length], RATE))


@pytest.mark.filterwarnings("error")
def test_silence_and_nan_fail():
    assert by_name(X, 0 * X)["Acceleration RMS"].deviation == -100
    assert not any(check.passed for check in compare(X, np.full(len(X), np.nan), RATE))


def test_lengths_must_match():
    with pytest.raises(ValueError, match="same length"):
        compare(X, X[1:], RATE)


def test_a_planted_tone_is_missed_where_the_codec_drops_it():
    x = scaled(X, (5350, 6001), 0)
    assert planted_tones(x, RATE, lambda y: y + 0.1 * noise(1)).passed
    assert not planted_tones(x, RATE, lambda y: scaled(y, (5350, 6001), 0)).passed
    halved = planted_tones(x, RATE, lambda y: (x + y) / 2, fractions=[0.1])
    assert halved == Check("Planted tone", pytest.approx(-6.02, abs=0.01), 1.5, "dB", 1200)


def test_spectra_and_envelopes_agree_with_scipy():
    _, reference = signal.welch(X, nperseg=4096)
    np.testing.assert_allclose(spectrum(X)[1][1:-1], reference[1:-1] / 2)
    band = X - scaled(X, (2400, 4800.1), 0)
    np.testing.assert_allclose(envelope(X, (0.2, 0.4)), np.abs(signal.hilbert(band)), atol=1e-9)
