"""Run the experiments: tables go to the standard output as Markdown, and plots to a folder."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench.compressive_sensing import codec, diagnosis, dictionaries, errors, speed
from bench.output import PLOTS
from bench.recordings import require_data

EXPERIMENTS: dict[str, Callable[[Path], None]] = {
    "targets": codec.targets,
    "estimates": codec.estimates,
    "choices": codec.choices,
    "errors": errors.against_ratio,
    "noise": errors.against_noise,
    "time": speed.against_ratio,
    "speed": speed.against_scikit_learn,
    "dictionaries": dictionaries.compare,
    "atoms": dictionaries.atoms_and_start,
    "diagnosis": diagnosis.classify,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.compressive_sensing", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(EXPERIMENTS)}; all by default")
    parser.add_argument("-o", "--output", type=Path, default=PLOTS, help="plots")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(EXPERIMENTS):
        parser.error(f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    require_data()
    arguments.output.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        for name in arguments.names or EXPERIMENTS:
            print(f"## {name}", flush=True)
            start = time.process_time()
            EXPERIMENTS[name](arguments.output)
            print(f"({time.process_time() - start:.0f} s)\n", flush=True)


if __name__ == "__main__":
    main()
