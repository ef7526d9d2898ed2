"""What each command on a board, real or virtual, does."""

import json
import math
import time
from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict
from fractions import Fraction

import numpy as np

import vibzip
from vibzip.host import model_file, progress
from vibzip.host.cli.grammar import given
from vibzip.host.cli.result import Result
from vibzip.host.recording import required_rate
from vibzip.model.errors import DeviceError, InputError
from vibzip.model.sensors import sensors

_QUALITY = "model", "codec", "prd", "bitrate", "packet"


def build(arguments: Namespace) -> Result:
    options = given(arguments, *_QUALITY, "sensor", "range", "channels", "baud", "cts")
    options |= given(arguments, "core", "smallest")
    result = vibzip.build(arguments.board, arguments.output, **options)
    used = (f"{name} {r['used']}/{r['available']}" for name, r in result.utilisation.items())
    return Result(
        asdict(result),
        f"bitstream  {result.bitstream}\n"
        f"clock      {result.clock_mhz:g} MHz; timing allows {result.fmax_mhz:.1f}\n"
        f"encoder    {result.samples_per_second / 1e6:.2f} million samples a second, "
        f"over {result.channels} channel{'s' * (result.channels > 1)}\n"
        f"used       {', '.join(used)}",
    )


def flash(arguments: Namespace) -> Result:
    result = vibzip.flash(arguments.bitstream, **given(arguments, "board", "persistent"))
    lasting = "it starts at power-up" if result.persistent else "it lasts until the power goes"
    return Result(asdict(result), f"{arguments.bitstream} is loaded; {lasting}")


def export(arguments: Namespace) -> Result:
    options = given(arguments, *_QUALITY, "rate", "channels", "family")
    result = vibzip.export(arguments.output, **options)
    pace = f"about {result.cycles_per_sample:.0f} cycles a sample"
    return Result(asdict(result), f"{result.verilog}: {pace}; see the README beside it")


def record(arguments: Namespace) -> Result:
    options = given(arguments, *_QUALITY, "duration", "rotate", "baud")
    result = vibzip.record(arguments.port, arguments.output, **options, show_progress=True)
    return Result(result.facts(), result.text())


def doctor(arguments: Namespace) -> Result:
    result = vibzip.doctor(arguments.port, **given(arguments, "baud"))
    return Result(result.facts(), result.text(), 0 if result.passed else DeviceError.exit_code)


def node(arguments: Namespace) -> Result:
    from vibzip.sim.runtime.virtual_node import VirtualNode  # Amaranth is slow to import

    if arguments.duration is not None and not 0 < arguments.duration < math.inf:
        raise InputError("--duration must be a number of seconds, above zero")
    sensor = sensors.sensor(arguments.sensor or "iis3dwb")
    board = VirtualNode(
        sensor.name,
        _vibration(arguments, sensor.rate) if arguments.file else None,
        model_file.gateware_model(arguments.model, arguments.codec),
        **given(arguments, "clock_error", "baud", "drop", "corrupt", "delay", "seed"),
        say=progress.say,
    )
    serving = (
        board.serve_pty() if arguments.listen is None else board.serve_socket(arguments.listen)
    )
    with serving as port, suppress(KeyboardInterrupt):
        # At once, since another program waits for it.
        print(json.dumps({"port": port}) if arguments.json else port, flush=True)
        progress.say(f"Try: vibzip record {port} --duration 5 -o run.vibz. Ctrl-C stops the node")
        while board.seconds < (arguments.duration or math.inf):
            time.sleep(0.1)
    return Result(
        {"port": port, "seconds": board.seconds}, f"ran {board.seconds:.1f} s of its time"
    )


def _vibration(arguments: Namespace, rate: float) -> np.ndarray:
    """The file's samples at the sensor's rate, so that its tones keep their frequencies."""
    from scipy.signal import resample_poly

    recording = vibzip.read(arguments.file, rate=arguments.rate, channels=arguments.channel)
    ratio = Fraction(rate / required_rate(recording)).limit_denominator(1000)
    samples = recording.samples.astype(np.float64)
    if np.isnan(samples).any():
        raise InputError(f"{arguments.file} has gaps, which a sensor cannot play; cut them out")
    return resample_poly(samples, max(ratio.numerator, 1), ratio.denominator, padtype="mean")


VERBS = build, flash, export, record, doctor, node
