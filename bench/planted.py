"""Two checks that plant a fault which the machine has not yet, and see if it comes through."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, signal

from vibzip.host.diagnosis import spectra
from vibzip.host.diagnosis.checks import Check

RoundTrip = Callable[[np.ndarray], np.ndarray]
TONES = (0.005, 0.0131, 0.0373, 0.0917, 0.1709, 0.2633, 0.3571, 0.45)
"""As fractions of the rate. They avoid the bin centres of power-of-two transforms."""
RESONANCES = (0.1, 0.17, 0.25, 0.33, 0.4)
_TONE_DB, _FAULT_DB = -30, 12
_HALF_BAND = 0.025
_FAULT_BIN, _MEDIAN_BINS = 37, 31


def tones(
    original: np.ndarray, rate: float, round_trip: RoundTrip, fractions: Sequence[float] = TONES
) -> Check:
    """The worst gain of a new line, 30 dB under the RMS."""
    time, window = np.arange(len(original)), np.hanning(len(original))
    amplitude, gains = 10 ** (_TONE_DB / 20) * np.sqrt(2) * original.std(), []
    for fraction in fractions:
        tone = amplitude * np.sin(2 * np.pi * fraction * time)
        gain = (window * tone) @ (round_trip(original + tone) - original) / ((window * tone) @ tone)
        gains.append(20 * np.log10(max(gain, 1e-10)))
    return _worst("Planted tone", gains, 1.5, rate * np.array(fractions))


def faults(
    original: np.ndarray,
    rate: float,
    round_trip: RoundTrip,
    fractions: Sequence[float] = RESONANCES,
) -> Check:
    """The worst change of an early fault's line over the median of its band's squared envelope."""
    changes = [_fault(original, round_trip, fraction) for fraction in fractions]
    return _worst("Planted early fault", changes, 2, rate * np.array(fractions))


def _fault(original: np.ndarray, round_trip: RoundTrip, resonance: float) -> float:
    impacts = np.zeros(len(original))
    impacts[np.arange(0, len(original) - 1, spectra.POINTS / _FAULT_BIN).round().astype(int)] = 1
    ringing = signal.lfilter(*signal.iirpeak(resonance, resonance / _HALF_BAND, fs=1), impacts)
    ringing *= original.std() / ringing.std()
    band = resonance - _HALF_BAND, resonance + _HALF_BAND

    def prominence(samples: np.ndarray) -> float:
        envelope = spectra.envelopes((samples - samples.mean()) / original.std(), (band,))[0]
        powers = spectra.spectrum(envelope**2)[1]
        median = spectra.running_median(powers[: 4 * _FAULT_BIN], _MEDIAN_BINS)
        return float(10 * np.log10(powers[_FAULT_BIN] / median[_FAULT_BIN]))

    def excess(decibels: float) -> float:
        return prominence(original + 10 ** (decibels / 20) * ringing) - _FAULT_DB

    # The machine may have a line of its own there already.
    level = optimize.brentq(excess, -100, 30, xtol=0.1) if excess(-100) < 0 else -100
    faulty = original + 10 ** (level / 20) * ringing
    return prominence(round_trip(faulty)) - prominence(faulty)


def _worst(name: str, changes: Sequence[float], limit: float, hertz: np.ndarray) -> Check:
    index = int(np.abs(changes).argmax())
    return Check(name, float(changes[index]), limit, "dB", float(hertz[index]))
