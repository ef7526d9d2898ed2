"""The first paper's recipe on ten recordings: rate, error, and the cost of fixed point."""

import tempfile
from pathlib import Path

import vibzip
from bench.recordings import THE_TEN, Source, print_table
from vibzip.host.encoding import to_recording
from vibzip.host.training import fit
from vibzip.host.training_set import TrainingSet, fixed_point_cost


def measure(source: Source, folder: Path) -> list[str]:
    training, test = source.split()
    data = TrainingSet([to_recording(training, source.rate)])
    weights = data.tune_phi(fit(data))
    model = data.to_model(weights)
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
