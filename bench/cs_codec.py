"""The `cs` codec as it really runs: through the gateware, and in bits beside `aedcst`."""

import tempfile
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import vibzip
from bench.output import print_table
from bench.recordings import BY_NAME, Source
from vibzip.host.encoding import Encoded

KINDS: dict[str, dict[str, Any]] = {
    "Gaussian": {"recipe": "paper"},
    "±1": {"matrix": "signs"},
    "Learned": {},
}
BLOCK = 32
COMPARED = ("SEU gearbox", "SpectraQuest healthy", "CWRU 105", "CWRU 3005", "MFPT inner race")


def through_the_gateware(path: Path) -> Iterator[list[str]]:
    """200 blocks to train on, and the next 500 to test on."""
    source = BY_NAME["CWRU 3005"]
    training, test, _ = np.split(source.samples(), [200 * BLOCK, 700 * BLOCK])
    for size in (16, 10):
        for kind, options in KINDS.items():
            model = vibzip.train(training, codec="cs", measurements=size, **options)
            result = vibzip.encode(
                test, path, model=model, rate=source.rate, device="sim", verify=True
            )
            with vibzip.open(path) as reader:
                reader.read()
            estimate = reader.monitor.prd or 0
            errors = f"{result.paper.prd / 100:.3f}", f"{estimate / 100:.3f}"
            yield [str(size), kind, *errors, f"{result.info.bits_per_sample:.2f}"]


def at_equal_error(source: Source, path: Path) -> list[str]:
    """`cs` gets the fewest measurements with which it is at least as accurate as `aedcst`."""
    training, test = source.split()

    def run(**options: Any) -> Encoded:
        model = vibzip.train(training, rate=source.rate, **options)
        return vibzip.encode(test, path, model=model, rate=source.rate)

    def bits(result: Encoded) -> str:
        return (
            f"{result.info.bits_per_sample:.2f} / {8 * result.info.payload_bytes / len(test):.2f}"
        )

    def fewest(options: dict[str, Any]) -> str:
        at = cache(lambda size: run(codec="cs", measurements=size, **options))
        size = bisect_left(range(BLOCK), True, lo=1, key=lambda m: at(m).paper.prdn <= prd)
        return f"{bits(at(size))} (M = {size})"

    rival = run(recipe="paper")
    prd = rival.paper.prdn
    return [
        source.name,
        f"{prd:.1f}",
        bits(rival),
        fewest(KINDS["Gaussian"]),
        fewest(KINDS["Learned"]),
    ]


def main() -> None:
    warnings.simplefilter("ignore", vibzip.VibzipWarning)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "a.vibz"
        header = ["M", "Matrix", "Relative error", "Decoder's estimate", "Bits, wire"]
        print_table(header, through_the_gateware(path))
        header = ["Recording", "PRD", "`aedcst --recipe paper`", "`cs --recipe paper`", "`cs`"]
        print_table(header, (at_equal_error(BY_NAME[name], path) for name in COMPARED))


if __name__ == "__main__":
    main()
