"""From a compressed recording, and its original if there is one, to the page."""

import os
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vibzip.host import progress, threads
from vibzip.host.container.info import Info
from vibzip.host.container.summary import percent
from vibzip.host.decoding.reader import Reader
from vibzip.host.diagnosis import sampling
from vibzip.host.formats.channels import Wanted
from vibzip.host.output import PathLike, replacing, require_distinct
from vibzip.host.recording import Recording
from vibzip.host.report import links, page, source
from vibzip.host.report.original import Original
from vibzip.host.report.plots import Panel, panels
from vibzip.host.report.result import Channel, Report
from vibzip.host.report.survey import Examination, Survey
from vibzip.host.report.table import Row, tabulate
from vibzip.model.codecs.base import Model
from vibzip.model.errors import InputError, VibzipWarning
from vibzip.model.metrics import pooled_prdn

_Piece = tuple[Survey, range, np.ndarray]


def report(
    compressed: PathLike,
    output: PathLike,
    *,
    original: PathLike | Recording | ArrayLike | None = None,
    model: Model | PathLike | None = None,
    rate: float | None = None,
    channels: Wanted = None,
    show_progress: bool = False,
) -> Report:
    """Write one self-contained HTML page about a .vibz file or a capture.

    With the `original`, the page says whether the decoded signal leads to the same diagnosis.
    Without, it shows the signal and its trends. `rate` and `channels` say how to read the original;
    by default they are the compressed file's. A capture needs its `model`, if it had one.
    """
    for given in (compressed, original, model):
        if isinstance(given, str | os.PathLike):
            require_distinct(given, output)
    # With -o left out or a wildcard after it, the name may be that of someone's only recording.
    if Path(output).suffix.lower() not in (".html", ".htm") and Path(output).is_file():
        raise InputError(f"{output} is not a page and would be lost; give a name that ends .html")
    if original is None and (rate is not None or channels):
        raise InputError("--rate and --channel are for the original; give it, or leave them out")

    with Reader(compressed, model) as reader, replacing(output) as file:
        reader.check()
        info, quality = reader.info, source.quality_of(reader)
        reference = None if original is None else Original(original, info, rate, channels)
        with warnings.catch_warnings(record=True, action="always", category=VibzipWarning) as said:
            surveys = _survey(reader, reference, show_progress)

        found: list[Channel] = []
        plots: list[list[Panel]] = []
        with progress.bar("Drawing", info.channels, "channel", show_progress) as advance:
            for survey in surveys:
                found.append(_channel(survey))
                plots.append(panels(survey))
                advance(1)

        measured = [survey.distortion for survey in surveys if survey.distortion.samples]
        notes = [str(each.message) for each in said if each.category is VibzipWarning]
        notes = [*_warnings(info, found, reference), *(f"{n[0].upper()}{n[1:]}." for n in notes)]
        result = Report(
            path=Path(output),
            info=info,
            quality=quality,
            prd=pooled_prdn(measured) if measured else info.prd,
            channels=tuple(found),
            links=links.fits(info, source.burst(reader)),
            warnings=tuple(notes),
        )
        names = Path(compressed).name, reference.name if reference else None
        file.write(page.render(result, surveys, plots, *names))
    return result


def _survey(reader: Reader, original: Original | None, show_progress: bool) -> list[Survey]:
    info, blocks = reader.info, sampling.blocks(reader.info.samples, reader.info.channels)
    segments = reader.segments() if info.rms else []
    shared = segments, bool(original), reader.index.codec.scope
    surveys = [Survey(info, channel, blocks, *shared) for channel in range(info.channels)]
    if original:
        for survey in surveys:
            survey.shared_gaps = original.shared_gaps(survey.channel, survey.gaps)

    def pieces() -> Iterator[_Piece]:
        for block, decoded in source.decoded_blocks(reader):
            for channel, survey in enumerate(surveys):
                before = [original.samples(block, channel)] if original else []
                yield survey, block, np.stack([*before, decoded[channel]])

    def examine(piece: _Piece) -> tuple[_Piece, list[Examination]]:
        return piece, piece[0].examine(*piece[1:])

    with (
        progress.bar("Measuring", info.samples * info.channels, "sample", show_progress) as advance,
        closing(threads.in_order(examine, pieces())) as results,
    ):
        for (survey, block, signals), examined in results:
            survey.add(block, signals, examined)
            advance(len(block))
    if original:
        for channel, survey in enumerate(surveys):
            original.require_match(channel, survey.distortion)
    return surveys


def _channel(survey: Survey) -> Channel:
    stated = survey.info.channel_prd
    prd, rows = stated[survey.channel] if stated else None, tuple[Row, ...]()
    if survey.compared:
        rows = tabulate(survey.checks, survey.scope, lost=not survey.stretches)
        prd = pooled_prdn([survey.distortion]) if survey.stretches else None
    return Channel(
        name=survey.name,
        unit=survey.unit,
        prd=prd,
        missing=sum(span.stop - span.start for span in survey.gaps),
        lost=sum(span.stop - span.start for span in survey.gaps) - survey.shared_gaps,
        limited=sum(span.stop - span.start for span in survey.limited),
        examined=tuple(survey.stretches),
        original=survey.moments[0].levels() if survey.compared else None,
        decoded=survey.moments[-1].levels(),
        velocity_unit=survey.velocity.unit,
        checks=rows,
    )


def _warnings(info: Info, channels: list[Channel], original: Original | None) -> Iterator[str]:
    total = info.samples * info.channels
    missing = sum(channel.missing for channel in channels)
    if missing and not any(channel.lost for channel in channels):
        yield f"The original has gaps: {percent(missing / total)} of its samples are NaN."
    elif missing:
        yield (
            f"The file is {info.damage or 'incomplete'}: {percent(missing / total)} of the samples "
            "are missing, and are left out of every measure."
        )
    elif info.damage:
        yield f"The file is {info.damage}, but no sample is lost."
    if limited := sum(channel.limited for channel in channels):
        yield f"--bitrate lowered the quality in {percent(limited / total)} of the recording."
    if clipped := sum(info.clipped):
        yield (
            f"The input was at full scale in {clipped:,} sample{'s' * (clipped > 1)}, so peaks and "
            "kurtosis read low. Give the sensor a wider range."
        )
    if info.saturated_blocks:
        yield f"The codec flattened peaks in {info.saturated_blocks:,} blocks."
    if original and original.other_rate:
        yield (
            f"The original states {original.other_rate:g} Hz, but was encoded as {info.rate:g} Hz, "
            "which every frequency here follows."
        )
