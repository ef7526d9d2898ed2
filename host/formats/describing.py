"""What was understood of a recording's file, for `vibzip info`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vibzip.host.formats import reading
from vibzip.host.formats.channels import Wanted, listing
from vibzip.host.formats.checks import checked_rate
from vibzip.host.formats.contents import Loaded, Signal
from vibzip.host.formats.extensions import format_of
from vibzip.host.formats.spool import blocks_of
from vibzip.host.output import PathLike
from vibzip.model.errors import InputError

Facts = dict[str, Any]


def describe_recording(
    path: PathLike, rate: float | None = None, channels: Wanted = None
) -> tuple[Facts, str]:
    """Facts for JSON, and the same as text. `rms` is about the mean, as in a compressed file.

    An unclear rate or choice of signals is no error here: `unclear` says how to settle it, and
    what depends on it is None. A file that cannot be read is one.
    """
    rate = None if rate is None else checked_rate(rate)
    facts: Facts = dict.fromkeys(("format", "samples", "channels", "rate", "rate_source"))
    facts |= dict.fromkeys(("names", "units", "rms", "mean", "peak", "unclear"))
    with reading.opened(path) as contents:
        chosen = reading.chosen_in(contents, channels)
        signals = [contents.signals[i] for i in chosen]
        unchosen = [signal.name for i, signal in enumerate(contents.signals) if i not in chosen]
        facts |= {
            "format": format_of(path),
            "names": [signal.name for signal in signals],
            "units": [signal.unit for signal in signals],
            "left_out": contents.left_out | dict.fromkeys(unchosen, "not chosen"),
            "candidates": [],
            "rate_candidates": {},
        }
        if reading.alike(signals):
            loaded = contents.load(chosen)
            samples = reading.labelled(loaded.samples, None, signals).samples
            facts |= {"samples": len(samples), "channels": len(signals), **_levels(samples)}
            facts |= {"rate": rate, "rate_source": "--rate"} if rate else _rate(loaded)
        else:
            facts["candidates"] = [signal._asdict() for signal in signals]
            facts["unclear"] = "its signals differ in length; choose some with --channel"
    return facts, _text(path, facts, signals)


def _rate(loaded: Loaded) -> Facts:
    rates = {}
    try:
        rates = loaded.rates()
        rate = reading.only_rate(rates)
    except InputError as error:
        return {"rate_candidates": rates, "unclear": str(error)}
    if rate is None:
        return {"unclear": "the file does not settle the sample rate; give --rate"}
    return {"rate": rate, "rate_source": next(iter(rates))}


def _levels(samples: np.ndarray) -> Facts:
    # Sums are taken about the first block's mean, so that an offset costs no digits.
    centre = next(blocks_of(samples)).mean(axis=0, dtype=float)
    total, squares, peak = np.zeros((3, samples.shape[1]))
    for block in blocks_of(samples):
        rows = np.array(block.T, float, order="C")
        peak = np.maximum(peak, np.abs(rows).max(axis=1))
        rows -= centre[:, None]
        total += rows.sum(axis=1)
        squares += np.einsum("ij,ij->i", rows, rows)
    shift = total / len(samples)
    rms = np.sqrt(np.maximum(squares / len(samples) - shift**2, 0))
    return {"rms": rms.tolist(), "mean": (centre + shift).tolist(), "peak": peak.tolist()}


def _text(path: PathLike, facts: Facts, signals: Sequence[Signal]) -> str:
    title, length, rate = f"{path}: {facts['format']}", facts["samples"], facts["rate"]
    if length is None:
        rows = [("signal", "unit", "samples", "rate")] + [
            (s.name, s.unit, "×".join(map(str, s.shape)), f"{s.rate:.10g} Hz" if s.rate else "")
            for s in signals
        ]
        lines = [title, *_aligned(rows)]
    else:
        plural = "s" * (len(signals) > 1)
        lines = [f"{title}, {len(signals)} channel{plural} of {length:,} samples"]
        if rate:
            lines.append(
                f"rate: {rate:.10g} Hz ({length / rate:.4g} s), from {facts['rate_source']}"
            )
        levels = zip(signals, facts["rms"], facts["mean"], facts["peak"], strict=True)
        table = [(s.name, s.unit, *(f"{x:.5g}" for x in values)) for s, *values in levels]
        lines += _aligned([("channel", "unit", "RMS", "mean", "peak"), *table])
    by_reason: dict[str, list[str]] = {}
    for name, why in facts["left_out"].items():
        by_reason.setdefault(why, []).append(name)
    lines += [f"left out: {listing(names)} ({why})" for why, names in by_reason.items()]
    return "\n".join(lines + ([f"unclear: {facts['unclear']}"] if facts["unclear"] else []))


def _aligned(rows: Sequence[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
