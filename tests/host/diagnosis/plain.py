"""The diagnostic checks once more, slowly and with scipy's own functions.

`shares` gives, for each check that applies, the most of its limit that any case uses.
"""

from itertools import pairwise

import numpy as np
from scipy import ndimage, signal, stats


def decibels(after, before):
    return np.abs(10 * np.log10(after / before)).max(initial=0)


def band_powers(hertz, powers, edges):
    bands = [powers[:, (hertz >= low) & (hertz < high)] for low, high in edges]
    return np.array([band.sum(axis=1) for band in bands if band.size]).reshape(-1, 2).T


def spectral_kurtosis(x, count, oversampling):
    bins = np.fft.rfft(x * signal.windows.tukey(len(x), 0.04))
    width = len(x) // 2 // count
    bands = bins[: count * width].reshape(count, width) * signal.windows.tukey(width, 0.25)
    power = np.abs(np.fft.ifft(bands, oversampling * width)) ** 2
    edge = round(0.04 * power.shape[1])
    power = power[:, edge : power.shape[1] - edge]
    return power.mean(axis=1), (power**2).mean(axis=1) / power.mean(axis=1) ** 2 - 2


def shares(original, decoded, rate, depth_db=80, first_bin=4, oversampling=2):
    pair = np.array([original, decoded], float)
    pair -= pair.mean(axis=1, keepdims=True)
    pair /= pair[0].std()
    length, depth, found = pair.shape[1], 10 ** (-depth_db / 10), {}

    def percent(name, values, limit):
        found[name] = abs(values[1] / values[0] - 1) * 100 / limit

    def bands(edges, hertz, powers, limit):
        before, after = band_powers(hertz, powers, edges)
        kept = before > depth * before.max(initial=0)
        return decibels(after[kept], before[kept]) / limit

    def equal(count):
        edges = np.r_[np.arange(count) * rate / 2 / count, rate]
        return pairwise(edges)

    percent("Acceleration RMS", pair.std(axis=1), 2)
    percent("Kurtosis", stats.kurtosis(pair, axis=1, fisher=False), 5)
    percent("Crest factor", np.abs(pair).max(axis=1) / pair.std(axis=1), 10)

    hertz, powers = signal.welch(pair, rate, nperseg=min(4096, length))
    found["Band power"] = bands(equal(16), hertz[1:], powers[:, 1:], 1)
    lines = powers[0] > np.maximum(
        10 * ndimage.median_filter(powers[0], 65), depth * powers[0].max()
    )
    lines[0] = False
    found["Spectral lines"] = decibels(powers[1, lines], powers[0, lines]) / 1.5

    points = min(round(4 * rate), length)
    hertz, powers = signal.welch(pair, rate, ("kaiser", 12), points, points - points // 4)
    hertz, powers = hertz[first_bin:], powers[:, first_bin:]
    for name, low, order, limit in (
        ("Velocity RMS", 10, 2, 3),
        ("Velocity RMS from 2 Hz", 2, 2, 3),
        ("Displacement RMS", 2, 4, 5),
    ):
        if (inside := (hertz >= low) & (hertz <= 1000)).any():
            percent(name, np.sqrt(powers[:, inside] @ hertz[inside] ** -order), limit)
    octaves = [(2**n, 2 ** (n + 1)) for n in range(24)]
    found["Noise floor"] = max(bands(edges, hertz, powers, 2) for edges in (octaves, equal(64)))

    for band in (0.05, 0.2), (0.2, 0.4):
        passed = signal.sosfiltfilt(signal.butter(4, band, "bandpass", fs=1, output="sos"), pair)
        hertz, powers = signal.welch(
            np.abs(signal.hilbert(passed)), rate, nperseg=min(4096, length)
        )
        inside = (hertz >= 5) & (hertz <= max(500, rate / 100))
        if inside.any():
            (before, after), label = powers[:, inside], f"{band[0]}–{band[1]}"
            top = [n for n in np.argsort(before)[-5:] if before[n] >= before.max() / 100]
            found[f"Envelope peaks, {label}"] = decibels(after[top], before[top])
            level = np.maximum(before, ndimage.median_filter(powers[1], 31)[inside])
            found[f"Invented fault, {label}"] = max(10 * np.log10(after / level).max(), 0) / 6

    cases = []
    for count in (n for n in (2, 4, 8, 16, 32) if length >= 16 * n):
        (power, before), (_, after) = (spectral_kurtosis(x, count, oversampling) for x in pair)
        cases.append(np.array([before, after])[:, power > depth * power.max()])
    before, after = np.hstack(cases)
    found["Invented impacts"] = max(((after - before) / (0.5 + np.abs(before) / 4)).max(), 0)
    if before.max() > 1:
        percent("Kurtogram", (before.max(), after.max()), 25)
    return found
