"""Numbers as the page and the terminal say them."""

import math
from collections.abc import Sequence

_SPANS_SHOWN = 8


def figure(value: float | None, digits: int = 4) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    if 10 ** (digits - 1) - 0.05 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}" if value else "0"


def band(fractions: tuple[float, float], rate: float) -> str:
    return "–".join(figure(edge * rate, 3) for edge in fractions) + " Hz"


def time_unit(seconds: float) -> tuple[str, int]:
    """The one that suits so long a time, and its seconds."""
    return ("h", 3600) if seconds > 7200 else ("min", 60) if seconds > 600 else ("s", 1)


def duration(samples: int, rate: float) -> str:
    name, size = time_unit(samples / rate)
    return f"{samples / rate / size:.3g} {name}"


def times(spans: Sequence[range], rate: float) -> str:
    """The first few."""
    shown = [f"{s.start / rate:,.3f} to {s.stop / rate:,.3f} s" for s in spans[:_SPANS_SHOWN]]
    rest = len(spans) - len(shown)
    return "; ".join(shown) + (f"; and {rest:,} more" if rest else "")
