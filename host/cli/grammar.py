"""The command line's grammar. It imports nothing heavy, so that help and its errors are instant."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from vibzip.constraints.boards import BOARDS
from vibzip.model.errors import InputError
from vibzip.model.sensors.sensors import SENSORS

_RECORDING = "CSV, text, WAV, MAT, NumPy, HDF5, Parquet, TDMS, UFF 58 or LVM"
_Verb = Callable[[str, str, str], ArgumentParser]
_SHARED: dict[str, dict[str, Any]] = {
    "--baud": {"type": int, "metavar": "N", "help": "of the UART (default: 1000000)"},
    "--bitrate": {"type": float, "metavar": "BITS_PER_S", "help": "a cap, over all channels"},
    "--channel": {
        "action": "append",
        "help": "a name, or a number counted from 1; repeatable (default: all signals)",
    },
    "--channels": {"type": int, "metavar": "N", "help": "default: 3"},
    "--packet": {
        "type": int,
        "metavar": "BYTES",
        "help": "20 to 256; the gateware needs 64 (default: 244)",
    },
    "--prd": {
        "type": float,
        "metavar": "P",
        "help": "hold the error to P%% with the fewest bits; weak bands may be dropped "
        "(default: keep the diagnosis)",
    },
    "--rate": {"type": float, "metavar": "HZ", "help": "if the file lacks it"},
    "--seed": {"type": int, "metavar": "S", "help": "default: 0"},
    "port": {"metavar": "PORT", "help": "a serial port, or a pyserial URL"},
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def parse(argv: Sequence[str] | None) -> Namespace:
    parser = _Parser(prog="vibzip", description="Vibration compression in a small open FPGA.")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def verb(name: str, summary: str, example: str) -> ArgumentParser:
        command = verbs.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  vibzip {name} {example}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        return command

    _on_files(verb)
    _training(verb)
    _on_boards(verb)
    _on_ports(verb)
    return parser.parse_args(argv)


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set. The API holds the defaults of the rest."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _share(command: ArgumentParser, *names: str) -> None:
    for name in names:
        command.add_argument(name, **_SHARED[name])


def _output(command: ArgumentParser, what: str, text: str) -> None:
    command.add_argument("-o", "--output", type=Path, required=True, metavar=what, help=text)


def _model_or_codec(command: ArgumentParser, *codecs: str) -> None:
    either = command.add_mutually_exclusive_group()
    either.add_argument("--model", type=Path, help="from vibzip train")
    lossless = "; raw is exact on counts of up to 24 bits" * ("raw" in codecs)
    either.add_argument("--codec", choices=codecs, help=f"with no model (default: mdct){lossless}")


def _on_files(verb: _Verb) -> None:
    command = verb("demo", "run a synthetic gearbox through the compiled gateware", "-o demo")
    command.add_argument(
        "-o", "--output", type=Path, default=Path("demo"), metavar="DIR", help="default: demo"
    )

    command = verb("encode", "compress a recording", "run.csv --rate 12800 -o run.vibz")
    command.add_argument("file", type=Path, metavar="FILE", help=_RECORDING)
    _output(command, "OUT.vibz", "the file to write")
    _model_or_codec(command, "mdct", "aedcst", "raw")
    _share(command, "--prd", "--bitrate", "--rate", "--channel", "--packet")
    command.add_argument(
        "--snr", type=float, metavar="DB", help="also keep the noise so far under the spectrum"
    )
    command.add_argument(
        "--block",
        type=int,
        metavar="N",
        help="mdct: 64 to 8192 (default: whichever takes the fewest bits)",
    )
    command.add_argument(
        "--segment",
        type=float,
        metavar="SECONDS",
        help="the most that a lost packet can cost (default: 131072 samples; with --board, 1)",
    )
    command.add_argument(
        "--board", choices=list(BOARDS), help="use its sensor node's settings, and check nothing"
    )
    command.add_argument(
        "--device",
        metavar="model|sim|PORT",
        help="the integer model (default); or, in format 1, the compiled gateware, "
        "a port or a pyserial URL",
    )
    command.add_argument("--verify", action="store_true", help="check the gateware's bytes")
    command.add_argument("--wire", type=Path, metavar="CAPTURE", help="also save the node's bytes")
    _share(command, "--baud")

    command = verb("decode", "get the signal back", "run.vibz --start 10 --end 20 -o part.wav")
    command.add_argument("file", type=Path, metavar="IN", help="a .vibz file or a capture")
    _output(command, "OUT", "a .npy, .csv, .wav, .mat, .parquet or .uff file")
    command.add_argument("--model", type=Path, help="for a capture that was made with one")
    command.add_argument("--start", type=float, metavar="S", help="in seconds")
    command.add_argument("--end", type=float, metavar="S", help="in seconds")

    command = verb("info", "describe a recording, a .vibz file or a capture", "run.csv")
    command.add_argument("file", type=Path, metavar="FILE")
    command.add_argument("--check", action="store_true", help="read all of a long file for damage")
    command.add_argument("--segments", action="store_true", help="list each one's statistics")
    _share(command, "--rate", "--channel")

    command = verb("report", "show whether the diagnosis is kept", "run.csv run.vibz -o run.html")
    command.add_argument(
        "original", type=Path, nargs="?", metavar="ORIGINAL", help="without it, trends are shown"
    )
    command.add_argument("file", type=Path, metavar="IN.vibz")
    _output(command, "REPORT.html", "one self-contained page")
    command.add_argument("--model", type=Path, help="for a capture that was made with one")
    _share(command, "--rate", "--channel")


def _training(verb: _Verb) -> None:
    command = verb("train", "fit a model to recordings", "healthy.csv --rate 12800 -o gear.vibm")
    command.add_argument("files", type=Path, nargs="+", metavar="FILE", help=f".vibz, {_RECORDING}")
    _output(command, "MODEL", "the model to write")
    command.add_argument("--codec", choices=["mdct", "aedcst", "cs"], help="default: mdct")
    command.add_argument("--recipe", choices=["paper"], help="aedcst or cs, as published")
    command.add_argument("--board", choices=list(BOARDS), help="make a model that it can hold")
    _share(command, "--prd", "--rate", "--channel", "--seed")
    command.add_argument(
        "--block", type=int, metavar="N", help="mdct: 64 to 8192; cs: 32 (default) to 256"
    )
    command.add_argument(
        "--xi", type=float, metavar="X", help="aedcst's recipe: the share of zeros (default: 0.4)"
    )
    command.add_argument("--measurements", type=int, metavar="M", help="cs: default N / 2")
    command.add_argument(
        "--matrix",
        choices=["learned", "gaussian", "signs"],
        help="cs: default learned, or gaussian with --recipe paper; signs needs no weight memory",
    )
    command.add_argument(
        "--dictionary", choices=["ksvd", "dct", "fourier", "wavelet-packet"], help="cs: its basis"
    )


def _on_boards(verb: _Verb) -> None:
    command = verb("build", "make a bitstream", "--board icebreaker --sensor iis3dwb -o build")
    command.add_argument("--board", required=True, choices=list(BOARDS))
    _output(command, "DIR", "for the bitstream and the tools' logs")
    _model_or_codec(command, "mdct", "aedcst", "cs")
    command.add_argument("--sensor", choices=list(SENSORS), help="stream from it at power-up")
    command.add_argument("--range", type=int, metavar="G", help="the sensor's (default: widest)")
    _share(command, "--prd", "--bitrate", "--packet", "--channels", "--baud")
    command.add_argument("--cts", action="store_true", help="let a pin hold the packets back")
    command.add_argument("--core", action="store_true", help="the encoder alone, to measure it")
    command.add_argument(
        "--smallest", action="store_true", help="one lane and no PLL, for batteries"
    )

    command = verb("flash", "load a bitstream into a board", "build --board ulx3s-25f")
    command.add_argument("bitstream", type=Path, metavar="BITSTREAM", help="or build's folder")
    command.add_argument("--board", required=True, choices=list(BOARDS))
    command.add_argument("--persistent", action="store_true", help="to its flash, not to RAM")

    command = verb("export", "write the encoder as Verilog", "--rate 25600 -o encoder")
    _output(command, "DIR", "for the Verilog, its test bench and its vectors")
    _model_or_codec(command, "mdct", "aedcst")
    command.add_argument("--rate", type=float, required=True, metavar="HZ", help="of your samples")
    _share(command, "--prd", "--bitrate", "--packet", "--channels")
    command.add_argument("--family", choices=["ice40", "ecp5"], help="default: any FPGA")


def _on_ports(verb: _Verb) -> None:
    command = verb("record", "record a sensor node", "/dev/ttyUSB1 --duration 60 -o pump.vibz")
    _share(command, "port")
    _output(command, "PATH", "the first file; later ones get the time in their names")
    command.add_argument("--duration", type=float, metavar="S", help="default: until Ctrl-C")
    command.add_argument(
        "--rotate", type=float, metavar="S", help="a new file this often (default: 3600; 0: never)"
    )
    _model_or_codec(command, "mdct", "aedcst", "raw")
    _share(command, "--prd", "--bitrate", "--packet", "--baud")

    command = verb("doctor", "check a node's link, bitstream and sensor", "/dev/ttyUSB1")
    _share(command, "port", "--baud")

    command = verb("node", "be a virtual board, for record and doctor", "--sensor adxl355")
    command.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="in g (default: a synthetic gearbox)"
    )
    command.add_argument("--sensor", choices=list(SENSORS), help="default: iis3dwb")
    command.add_argument(
        "--listen",
        type=int,
        metavar="TCP_PORT",
        help="a loopback socket, 0 for any free one (default: a pseudo-terminal)",
    )
    command.add_argument("--duration", type=float, metavar="S", help="default: until Ctrl-C")
    for name, text in (
        ("--drop", "the chance that a byte is lost"),
        ("--corrupt", "the chance that a byte has a bit flipped"),
        ("--delay", "seconds by which every byte is late"),
        ("--clock-error", "the share by which the sensor's clock is fast"),
    ):
        command.add_argument(name, type=float, metavar="X", help=text)
    _model_or_codec(command, "mdct", "aedcst", "raw")
    _share(command, "--rate", "--channel", "--baud", "--seed")
