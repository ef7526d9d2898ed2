"""Run the first paper's experiments: tables go to the standard output, and plots to a folder."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from bench import labelled
from bench.ae_dcst import plots, study, tables
from bench.ae_dcst.methods import ABLATIONS, COMPARED
from bench.recordings import require_data
from vibzip import VibzipError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.ae_dcst", description=__doc__)
    add = parser.add_argument
    add(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="a data set of your own, as LABEL.ext or CONDITION/LABEL.ext; else the public ones",
    )
    add("--channel", help="of each recording, by name or by number")
    add("--rate", type=float, metavar="HZ", help="of recordings that do not state theirs")
    add("--healthy", default=labelled.HEALTHY, metavar="LABEL", help="default: %(default)s")
    add("--only", action="append", metavar="TEXT", help="the rows with that in their names")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, help="processes; default: one a core")
    add("--json", type=Path, metavar="FILE", help="also save every metric")
    add("-o", "--output", type=Path, metavar="DIR", help="for the plots; default: here")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    given = parser.parse_args(argv)
    every, wanted = COMPARED + ABLATIONS, given.only or [""]
    for text in wanted:
        if not any(text in method.name for method in every):
            parser.error(f"no row has {text!r}; they are {'; '.join(m.name for m in every)}")
    methods = [method for method in every if any(text in method.name for text in wanted)]
    if given.seed < 0 or (given.jobs is not None and given.jobs < 1):
        parser.error("--seed is 0 or more, and --jobs 1 or more")
    if given.json and not given.json.parent.is_dir():
        parser.error(f"there is no folder {given.json.parent} for --json")
    folder = given.output or Path()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        options = given.channel, given.rate, given.healthy
        datasets = [labelled.from_folder(each, *options) for each in given.folders]
        if len({dataset.name for dataset in datasets}) < len(datasets):
            parser.error("the folders' names head the columns, so they must differ")
        if not datasets:
            require_data()
            datasets = [labelled.seu(), labelled.spectraquest(), labelled.cwru()]
        findings = study.run(datasets, methods, given.seed, given.jobs)
    except VibzipError as error:
        sys.exit(str(error))
    tables.print_all(findings)
    if given.json:
        tables.save_json(findings, given.json)
    for plot in (plots.errors, plots.accuracies, plots.examples):
        plot(findings, folder)


if __name__ == "__main__":
    main()
