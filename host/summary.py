"""A compressed recording, described for people and as JSON."""

import math
from dataclasses import asdict
from typing import Any, NamedTuple

from vibzip.host.info import Info
from vibzip.model.fixed import WORD_BITS
from vibzip.model.metrics import Metrics

_GAPS_SHOWN = 10


class Result(NamedTuple):
    facts: dict[str, Any]
    text: str


def extent(samples: int, about: Info) -> str:
    channels = f"{about.channels} channel{'s' * (about.channels > 1)}"
    return f"{samples} samples of {channels} at {about.rate:g} Hz ({samples / about.rate:.4g} s)"


def describe(about: Info, paper: Metrics | None = None) -> Result:
    facts = asdict(about)
    facts.update(bits_per_sample=about.bits_per_sample, gaps=[gap._asdict() for gap in about.gaps])
    labels = (
        f"{n} [{u}]" if u and not n.endswith("]") else n
        for n, u in zip(about.names, about.units, strict=True)
    )
    lines = [
        ("signal", extent(about.samples, about)),
        ("channels", ", ".join(labels)),
        ("codec", f"{about.codec}, model {about.model}"),
    ]

    def cost(size: int) -> str:
        bits = 8 * size / (about.samples * about.channels)
        return f"{size} bytes, {bits:.2f} bits per sample, {WORD_BITS / bits:.1f}:1 against 16 bits"

    if about.wire_bytes:
        lines.append(("wire", cost(about.wire_bytes)))
    lines.append(("stored", cost(about.payload_bytes)))
    if about.prd is not None:
        each = ", ".join(f"{prd:.1f}" for prd in about.channel_prd)
        lines.append(("PRD", f"{about.prd:.2f}" + f" (by channel: {each})" * (about.channels > 1)))
    if paper:
        facts["paper"] = {k: v if math.isfinite(v) else None for k, v in asdict(paper).items()}
        five = ", ".join(f"{name.upper()} {value:.2f}" for name, value in asdict(paper).items())
        lines.append(("as paper", f"{five} (CR against 32 bits)"))
    if about.saturated_blocks:
        lines.append(("saturated", f"{about.saturated_blocks} blocks"))
    if about.damage:
        lines.append(("damage", f"the file is {about.damage}"))
    for channel, start, stop in about.gaps[:_GAPS_SHOWN]:
        times = f"{start / about.rate:.3f} to {stop / about.rate:.3f} s"
        lines.append(("gap", f"channel {channel}, samples {start} to {stop - 1} ({times})"))
    if len(about.gaps) > _GAPS_SHOWN:
        lines.append(("gap", f"and {len(about.gaps) - _GAPS_SHOWN} more; --json lists all"))
    return Result(facts, "\n".join(f"{name:9} {value}" for name, value in lines))
