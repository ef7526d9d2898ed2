"""What each command does, and what it says of the result."""

import math
from argparse import Namespace
from dataclasses import asdict
from typing import Any, NamedTuple

import vibzip
from vibzip.host import model_file
from vibzip.host.formats.writing import write
from vibzip.host.info import Info
from vibzip.host.output import require_distinct, require_no_recording
from vibzip.host.reader import Reader
from vibzip.model.errors import InputError
from vibzip.model.fixed import WORD_BITS
from vibzip.model.metrics import Metrics

_GAPS_SHOWN = 10


class Result(NamedTuple):
    facts: dict[str, Any]
    text: str


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set. The API holds the defaults of the rest."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def demo(arguments: Namespace) -> Result:
    from vibzip.host.demo import PLOT, demo

    result, plot = demo(arguments.output), arguments.output / PLOT
    facts, text = _describe(result.info, result.paper)
    opening = "The compiled gateware gave exactly the golden model's bytes."
    return Result({**facts, "plot": plot}, f"{opening}\n{text}\nplot      {plot}")


def train(arguments: Namespace) -> Result:
    require_no_recording(arguments.output)
    for file in arguments.files:
        require_distinct(file, arguments.output)
    recordings = [
        vibzip.read(file, rate=arguments.rate, channels=arguments.channel)
        for file in arguments.files
    ]
    options = _given(
        arguments,
        "codec",
        "recipe",
        "board",
        "seed",
        "xi",
        "block",
        "measurements",
        "matrix",
        "dictionary",
    )
    model = vibzip.train(*recordings, **options, show_progress=True)
    vibzip.save_model(model, arguments.output)
    name = model_file.fingerprint(model_file.to_bytes(model)).hex()
    samples = sum(recording.samples.size for recording in recordings)
    facts = {
        "codec": model.geometry.codec,
        "recipe": model.recipe,
        "model": name,
        "samples": samples,
    }
    return Result(
        {
            **facts,
            "block": model.geometry.block,
            "levels": model.geometry.size,
            "training_prd": model.prd,
        },
        f"{arguments.output}: {model.geometry}, {model.recipe} recipe, model {name}\n"
        f"PRD {model.prd:.1f} on its {samples} training samples",
    )


def encode(arguments: Namespace) -> Result:
    require_distinct(arguments.file, arguments.model, arguments.output, arguments.wire)
    model = vibzip.load_model(arguments.model)
    recording = vibzip.read(arguments.file, rate=arguments.rate, channels=arguments.channel)
    options = _given(arguments, "packet", "device", "baud", "verify", "wire")
    result = vibzip.encode(recording, arguments.output, model=model, **options, show_progress=True)
    facts, text = _describe(result.info, result.paper)
    if verified := arguments.verify and arguments.device not in (None, "model"):
        text += f"\nverified  {arguments.device} gave exactly the golden model's bytes"
    elif arguments.verify:
        text += "\nverified  nothing: this was the golden model itself; add --device sim or a port"
    return Result({**facts, "verified": verified}, text)


def decode(arguments: Namespace) -> Result:
    output = arguments.output
    for source in (arguments.file, arguments.model):
        require_distinct(source, output)
    with Reader(arguments.file, arguments.model) as reader:
        about, span = reader.info, reader.span(arguments.start, arguments.end)
        chunks = reader.chunks(span)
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
    facts = {**_describe(about).facts, "samples": len(span), "output": output}
    facts["estimates"] = [estimate._asdict() for estimate in reader.estimates]
    text = f"{output}: {_size(len(span), about)}"
    if prds := sorted(estimate.prd for estimate in reader.estimates):
        text += f"\nestimated PRD {prds[len(prds) // 2]:.1f}, and at worst {prds[-1]:.1f}"
    return Result(facts, text)


def info(arguments: Namespace) -> Result:
    with Reader(arguments.file) as reader:
        return _describe(reader.info)


def build(arguments: Namespace) -> Result:
    options = _given(arguments, "model", "codec", "channels", "baud", "core")
    result = vibzip.build(arguments.board, arguments.output, **options)
    used = (f"{name} {r['used']}/{r['available']}" for name, r in result.utilisation.items())
    return Result(
        asdict(result),
        f"bitstream  {result.bitstream}\n"
        f"clock      {result.clock_mhz:g} MHz; timing allows {result.fmax_mhz:.1f}\n"
        f"encoder    {result.samples_per_second / 1e6:.2f} million samples a second\n"
        f"used       {', '.join(used)}",
    )


def _size(samples: int, about: Info) -> str:
    channels = f"{about.channels} channel{'s' * (about.channels > 1)}"
    return f"{samples} samples of {channels} at {about.rate:g} Hz ({samples / about.rate:.4g} s)"


def _describe(about: Info, paper: Metrics | None = None) -> Result:
    facts = asdict(about)
    facts.update(bits_per_sample=about.bits_per_sample, gaps=[gap._asdict() for gap in about.gaps])
    labels = (
        f"{n} [{u}]" if u and not n.endswith("]") else n
        for n, u in zip(about.names, about.units, strict=True)
    )
    lines = [
        ("signal", _size(about.samples, about)),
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
