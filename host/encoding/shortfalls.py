"""Where a finished file is worse than its user would assume."""

import warnings

from vibzip.host.container.info import Info
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.raw import Raw
from vibzip.model.errors import VibzipWarning
from vibzip.model.metrics import Distortion, pooled_prdn
from vibzip.model.tuned.setup import Setup

_PRD_TOLERANCE = 1.05


def warn_of_shortfalls(model: Model, info: Info, channels: list[Distortion]) -> None:
    if isinstance(model, Raw):
        fault = _rounding(info, channels)
    elif isinstance(model, Setup):
        fault = _lost_quality(info, model.prd)
    else:
        fault = _saturation(info)
    if fault:
        warnings.warn(fault, VibzipWarning, stacklevel=3)


def _rounding(info: Info, channels: list[Distortion]) -> str | None:
    """Its user takes `raw` for lossless."""
    if not (rounded := [number for number, sums in enumerate(channels) if sums.error]):
        return None
    worst = max(rounded, key=lambda number: pooled_prdn([channels[number]]))
    sums, others = channels[worst], len(rounded) - 1
    error = f"{(sums.error / sums.samples) ** 0.5:.2g} {info.units[worst]}".strip()
    fault = (
        f"channel {info.names[worst]} is not exact in 16 bits, so raw rounded it: the error is "
        f"about {error} RMS, or PRD {pooled_prdn([sums]):.2g}"
    )
    return f"{fault}; {others} more fared no worse" if others else fault


def _lost_quality(info: Info, prd: float | None) -> str | None:
    if info.limited:
        share = sum(stop - start for _, start, stop in info.limited) / info.samples / info.channels
        return f"--bitrate lowered the quality in {share:.0%} of the recording; info says where"
    if prd and (worst := max(each or 0 for each in info.channel_prd)) > _PRD_TOLERANCE * prd:
        return f"PRD {prd:g} is beyond 16-bit arithmetic on this signal, which gave {worst:.2f}"
    return None


def _saturation(info: Info) -> str | None:
    if not info.saturated_blocks:
        return None
    return f"peaks far above those in training were flattened in {info.saturated_blocks} blocks"
