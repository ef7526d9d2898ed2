"""Fills in the page's template."""

from collections.abc import Sequence
from functools import partial
from importlib import metadata, resources

from jinja2 import Environment, StrictUndefined

from vibzip.host.container.summary import percent
from vibzip.host.diagnosis.sampling import STEADY
from vibzip.host.report import wording
from vibzip.host.report.plots import COLOURS, Panel
from vibzip.host.report.result import QUALITIES, Report
from vibzip.host.report.survey import Survey
from vibzip.model.dsp.fixed import WORD_BITS


def render(
    report: Report,
    surveys: Sequence[Survey],
    plots: Sequence[Sequence[Panel]],
    name: str,
    original_name: str | None,
) -> bytes:
    rate, files = report.info.rate, resources.files(__package__)

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "count": "{:,.0f}".format,
        "duration": partial(wording.duration, rate=rate),
        "figure": wording.figure,
        "percent": percent,
        "times": partial(wording.times, rate=rate),
    }
    text = environment.from_string((files / "page.html").read_text("utf-8")).render(
        report=report,
        info=report.info,
        sections=list(zip(report.channels, surveys, plots, strict=True)),
        compared=report.passed is not None,
        name=name,
        original_name=original_name,
        colours=COLOURS,
        qualities=QUALITIES,
        css=(files / "page.css").read_text("utf-8"),
        version=metadata.version("vibzip"),
        steady=STEADY,
        word_bits=WORD_BITS,
    )
    # A file's name need not be valid Unicode.
    return text.encode(errors="replace")
