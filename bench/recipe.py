"""The first paper's recipe on ten recordings: rate, error, and the cost of fixed point."""

import tempfile
from pathlib import Path

import vibzip
from bench.output import print_table
from bench.recordings import THE_TEN, Source
from vibzip.host.formats.checks import to_recording
from vibzip.host.training.aedcst import fit, fixed_point_cost, to_model, tune_phi
from vibzip.host.training.blocks import TrainingSet
from vibzip.model.codecs.aedcst import BLOCK


def measure(source: Source, folder: Path) -> list[str]:
    training, test = source.split()
    data = TrainingSet([to_recording(training, source.rate)], BLOCK)
    weights = tune_phi(data, fit(data))
    model = to_model(data, weights)
    result = vibzip.encode(
        test, folder / "a.vibz", model=model, rate=source.rate, device="sim", verify=True
    )
    paper = result.paper
    return [
        source.name,
        f"{result.info.bits_per_sample:.2f}",
        f"{8 * result.info.payload_bytes / len(test):.2f}",
        f"{paper.prdn:.2f}",
        f"{paper.cr:.2f}",
        f"{paper.cr / paper.prdn:.3f}",
        f"{fixed_point_cost(data, weights, test):+.3f}",
    ]


def main() -> None:
    header = ["Recording", "Bits, wire", "Bits, stored", "PRD", "CR", "CR/PRD", "Fixed point adds"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (measure(source, Path(folder)) for source in THE_TEN))


if __name__ == "__main__":
    main()
