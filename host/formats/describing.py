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
from vibzip.model.metrics import Distortion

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
    facts |= dict.fromkeys(("names", "units", "rms", "mean", "peak", "missing", "unclear"))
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
    """Gaps are left out. A channel that has nothing else has levels of None."""
    channels = [Distortion() for _ in range(samples.shape[1])]
    for block in blocks_of(samples):
        for sums, row in zip(channels, np.array(block.T, float, order="C"), strict=True):
            if len(known := row[~np.isnan(row)]):
                mean = float(known.mean())
                variation, peak = float(np.square(known - mean).sum()), float(np.abs(known).max())
                sums.merge(Distortion(len(known), mean, variation, 0.0, peak))
    return {"missing": [len(samples) - sums.samples for sums in channels]} | {
        name: [getattr(sums, name) if sums.samples else None for sums in channels]
        for name in ("rms", "mean", "peak")
    }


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
        table = [(s.name, s.unit, *map(_figure, values)) for s, *values in levels]
        lines += _aligned([("channel", "unit", "RMS", "mean", "peak"), *table])
        for signal, count in zip(signals, facts["missing"], strict=True):
            lines += [f"gaps: channel {signal.name} lacks {count:,} of its samples"] * bool(count)
    by_reason: dict[str, list[str]] = {}
    for name, why in facts["left_out"].items():
        by_reason.setdefault(why, []).append(name)
    lines += [f"left out: {listing(names)} ({why})" for why, names in by_reason.items()]
    return "\n".join(lines + ([f"unclear: {facts['unclear']}"] if facts["unclear"] else []))


def _figure(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.5g}"


def _aligned(rows: Sequence[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
