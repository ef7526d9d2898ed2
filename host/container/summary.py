"""A compressed recording, described for people and as JSON."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from vibzip.host.container.info import Info, SegmentInfo, SensorInfo
from vibzip.host.container.journal import clips
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.metrics import Metrics

_SPANS_SHOWN = 10


def extent(samples: int, about: Info) -> str:
    channels = f"{about.channels} channel{'s' * (about.channels > 1)}"
    seconds = samples / about.rate
    duration = format(seconds, ".4g" if seconds < 1000 else ".0f")
    return f"{samples} samples of {channels} at {about.rate:g} Hz ({duration} s)"


def facts(about: Info, paper: Metrics | None = None) -> dict[str, Any]:
    """For JSON. `paper` is the first paper's metrics, where those are wanted."""
    found = asdict(about)
    found["bits_per_sample"] = about.bits_per_sample
    for name in ("gaps", "limited"):
        found[name] = [span._asdict() for span in getattr(about, name)]
    if about.sensor:
        found["sensor"]["faults"] = [fault._asdict() for fault in about.sensor.faults]
    if paper:
        found["paper"] = {k: v if math.isfinite(v) else None for k, v in asdict(paper).items()}
    return found


def text(about: Info, paper: Metrics | None = None) -> str:
    """The same for people."""
    labels = (
        f"{n} [{u}]" if u and not n.endswith("]") else n
        for n, u in zip(about.names, about.units, strict=True)
    )
    lines = [
        ("signal", extent(about.samples, about)),
        ("channels", ", ".join(labels)),
        ("codec", f"{about.codec}, " + (f"model {about.model}" if about.model else "no model")),
    ]

    range_g = about.sensor.range_g if about.sensor else 0
    if about.sensor:
        lines += _sensor_lines(about.sensor, about.rate)

    def cost(size: int) -> str:
        bits = 8 * size / (about.samples * about.channels)
        return f"{size} bytes, {bits:.2f} bits per sample, {WORD_BITS / bits:.1f}:1 against 16 bits"

    if about.wire_bytes:
        lines.append(("wire", cost(about.wire_bytes)))
    lines.append(("stored", cost(about.payload_bytes)))
    if about.prd is not None:
        each = ", ".join(_figure(prd, ".1f") for prd in about.channel_prd)
        lines.append(("PRD", f"{about.prd:.2f}" + f" (by channel: {each})" * (about.channels > 1)))
    for name, unit, rms, mean, peak, clipped in zip(
        about.names, about.units, about.rms, about.mean, about.peak, about.clipped, strict=False
    ):
        levels = f"RMS {_figure(rms)}, mean {_figure(mean)}, peak {_figure(peak)} {unit}".strip()
        counted = f"{clipped} clipped"
        if range_g and not clipped and clips(0, peak or 0, range_g):
            counted = "it reaches the end of the sensor's range"
        lines.append(("input", f"channel {name}: {levels}; {counted}"))
    if paper:
        five = ", ".join(f"{name.upper()} {value:.2f}" for name, value in asdict(paper).items())
        lines.append(("as paper", f"{five} (CR against 32 bits)"))
    if about.saturated_blocks:
        lines.append(("saturated", f"{about.saturated_blocks} blocks"))
    if about.damage:
        lines.append(("damage", f"the file is {about.damage}"))
    if about.unchecked_bytes:
        lines.append(("unchecked", f"{about.unchecked_bytes} bytes; --check reads them for damage"))
    for label, spans in (("limited", about.limited), ("gap", about.gaps)):
        for channel, start, stop in spans[:_SPANS_SHOWN]:
            times = f"{start / about.rate:.3f} to {stop / about.rate:.3f} s"
            lines.append((label, f"channel {channel}, samples {start} to {stop - 1} ({times})"))
        if len(spans) > _SPANS_SHOWN:
            lines.append((label, f"and {len(spans) - _SPANS_SHOWN} more; --json lists all"))
    return labelled(lines)


def percent(share: float) -> str:
    """Never 0% of something, nor 100% of less than all."""
    if 0.99 < share < 1:
        return "over 99%"
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.{int(0 < share < 0.1)}%}"


def labelled(lines: Iterable[tuple[str, str]]) -> str:
    """As every command lays out its result."""
    return "\n".join(f"{label:9} {value}" for label, value in lines)


def _sensor_lines(sensor: SensorInfo, rate: float) -> list[tuple[str, str]]:
    scale = f"±{sensor.range_g} g, {1000 * sensor.g_per_count:.3g} mg a count"
    if sensor.dropped_bits:
        scale += f" (its lowest {sensor.dropped_bits} bits are cut off)"
    known = "only the nominal one is known, which may be 4% off"
    if sensor.rate_measured:
        known = measured_rate(rate, sensor.nominal_rate)
    # An exported encoder has no sensor of ours, and so no range.
    lines = [("sensor", f"{sensor.name}, {scale}"), ("rate", known)] if sensor.range_g else []
    if sensor.start_utc:
        lines.append(("start", sensor.start_utc))
    if sensor.dropped_segments:
        loss = "cut short or left out by the node: its link was too slow"
        lines.append(("dropped", f"{sensor.dropped_segments} segments, {loss}"))
    for _, start, end, utc, meaning in sensor.faults[:_SPANS_SHOWN]:
        until = "the end" if end is None else f"{end:.1f} s"
        when = f"from {start:.1f} s{f' ({utc})' if utc else ''} to {until}"
        lines.append(("fault", f"{when}: {meaning}"))
    if len(sensor.faults) > _SPANS_SHOWN:
        lines.append(("fault", f"and {len(sensor.faults) - _SPANS_SHOWN} more; --json lists all"))
    return lines


def measured_rate(rate: float, nominal: float) -> str:
    return f"{rate:.2f} Hz as measured, {rate / nominal - 1:+.2%} from the nominal {nominal:g}"


def segment_table(segments: list[SegmentInfo], rate: float) -> str:
    rows = [["channel", "start [s]", "RMS", "mean", "peak", "clipped", "PRD", ""]]
    for each in segments:
        levels = map(_figure, (each.rms, each.mean, each.peak))
        quality = str(each.clipped), _figure(each.prd, ".2f"), "limited" * each.limited
        rows.append([str(each.channel), f"{each.start / rate:.3f}", *levels, *quality])
    return "\n".join(" ".join(f"{cell:>11}" for cell in row).rstrip() for row in rows)


def _figure(value: float | None, style: str = ".5g") -> str:
    return "unknown" if value is None else format(value, style)
