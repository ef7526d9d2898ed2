"""What each command on files does."""

from argparse import Namespace
from pathlib import Path

import vibzip
from vibzip.host import model_file
from vibzip.host.cli.grammar import given
from vibzip.host.cli.result import Result
from vibzip.host.container import summary
from vibzip.host.decoding.bursts import read_bursts
from vibzip.host.decoding.reader import Reader
from vibzip.host.encoding.lapped import prd_in_words
from vibzip.host.formats.describing import describe_recording
from vibzip.host.formats.extensions import is_recording
from vibzip.host.formats.writing import write
from vibzip.host.output import require_distinct, require_no_recording
from vibzip.host.recording import Recording
from vibzip.model.codecs import serialised
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.errors import InputError


def demo(arguments: Namespace) -> Result:
    from vibzip.host.cli.demo import PLOT, demo

    result, plot = demo(arguments.output), arguments.output / PLOT
    facts, text = summary.facts(result.info), summary.text(result.info)
    opening = "The compiled gateware gave exactly the golden model's bytes."
    return Result({**facts, "plot": plot}, f"{opening}\n{text}\nplot      {plot}")


def train(arguments: Namespace) -> Result:
    require_no_recording(arguments.output)
    for file in arguments.files:
        require_distinct(file, arguments.output)
    recordings = [each for file in arguments.files for each in _training_data(file, arguments)]
    options = given(arguments, "codec", "recipe", "prd", "board", "seed", "xi")
    options |= given(arguments, "block", "measurements", "matrix", "dictionary")
    model = vibzip.train(*recordings, **options, show_progress=True)
    vibzip.save_model(model, arguments.output)
    name = serialised.fingerprint_of(model).hex()
    samples = sum(recording.samples.size for recording in recordings)
    facts = {
        "codec": model.geometry.codec,
        "model": name,
        "block": model.geometry.block,
        "levels": model.geometry.size,
        "samples": samples,
    }
    lines = [f"{arguments.output}: {model.geometry}, model {name}"]
    if isinstance(model, MatrixModel):
        facts.update(recipe=model.recipe, training_prd=model.prd)
        lines[0] += f", {model.recipe} recipe"
        lines.append(f"PRD {model.prd:.1f} on its training data, {model.worst_prd:.1f} at worst")
    elif isinstance(model, Lapped):
        quality = prd_in_words(model.prd) if model.prd else "default"
        facts.update(prd=model.prd, reason=model.reason, quality=quality)
        lines += [f"chosen because {model.reason}"] * bool(model.reason)
        lines.append(f"quality: {quality}")
    return Result(facts, "\n".join(lines))


def _training_data(file: Path, arguments: Namespace) -> list[Recording]:
    if file.suffix.lower() != ".vibz":
        return [vibzip.read(file, rate=arguments.rate, channels=arguments.channel)]
    if arguments.rate or arguments.channel:
        raise InputError(f"{file} is used whole, at its own rate; leave out --rate and --channel")
    return read_bursts(file)


def encode(arguments: Namespace) -> Result:
    require_distinct(arguments.file, arguments.model, arguments.output, arguments.wire)
    model = model_file.choose_model(arguments.model, arguments.codec)
    recording = vibzip.read(arguments.file, rate=arguments.rate, channels=arguments.channel)
    options = given(arguments, "prd", "bitrate", "packet", "device", "baud", "verify", "wire")
    options |= given(arguments, "snr", "block", "segment", "board")
    result = vibzip.encode(recording, arguments.output, model=model, **options, show_progress=True)
    paper = result.paper if isinstance(model, MatrixModel) else None
    facts, text = summary.facts(result.info, paper), summary.text(result.info, paper)
    if result.blocks:
        facts["blocks"] = result.blocks
        text += f"\nblock     {', '.join(map(str, result.blocks))}"
    if result.quality:
        facts.update(quality=result.quality, checked=result.checked and result.checked._asdict())
        text += f"\nquality   {result.quality}"
    if verified := arguments.verify and arguments.device not in (None, "model"):
        text += f"\nverified  {arguments.device} gave exactly the golden model's bytes"
    elif arguments.verify:
        text += "\nverified  nothing: --verify checks the gateware; add --device sim or a port"
    return Result({**facts, "verified": verified}, text)


def decode(arguments: Namespace) -> Result:
    output = arguments.output
    for source in (arguments.file, arguments.model):
        require_distinct(source, output)
    with Reader(arguments.file, arguments.model) as reader:
        span = reader.span(arguments.start, arguments.end)
        chunks = reader.chunks(span)
        about = reader.info
        if reader.missing(span) and output.is_file() and output.stat().st_size:
            raise InputError(
                f"{arguments.file} is {about.damage or 'incomplete'}, so {output} is left as it "
                "is; to decode what remains, name a new file"
            )
        write(
            output,
            chunks,
            length=len(span),
            first=span.start,
            rate=about.rate,
            names=about.names,
            units=about.units,
        )
    facts = {**summary.facts(about), "samples": len(span), "output": output}
    estimates, prd = reader.monitor.estimates, reader.monitor.prd
    facts.update(estimated_prd=prd, estimates=[estimate._asdict() for estimate in estimates])
    text = f"{output}: {summary.extent(len(span), about)}"
    if prd is not None:
        text += f"\nestimated PRD {prd:.1f}"
    return Result(facts, text)


def info(arguments: Namespace) -> Result:
    if is_recording(arguments.file):
        return Result(*describe_recording(arguments.file, arguments.rate, arguments.channel))
    with Reader(arguments.file) as reader:
        if arguments.check:
            reader.check()
        segments = reader.segments() if arguments.segments else None
        facts, text = summary.facts(reader.info), summary.text(reader.info)
    if segments is not None:
        facts["segments"] = [each._asdict() for each in segments]
        text += f"\n\n{summary.segment_table(segments, reader.info.rate)}"
    return Result(facts, text)


def report(arguments: Namespace) -> Result:
    result = vibzip.report(
        arguments.file,
        arguments.output,
        **given(arguments, "original", "model", "rate"),
        channels=arguments.channel,
        show_progress=True,
    )
    return Result(result.facts(), result.text())


VERBS = demo, train, encode, decode, info, report
