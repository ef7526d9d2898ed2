"""Our figures beside the paper's, as Markdown; and all of ours as JSON."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from bench.ae_dcst import published
from bench.ae_dcst.costs import costs
from bench.ae_dcst.methods import ABLATIONS, COMPARED, SPARSER
from bench.ae_dcst.study import Findings
from bench.ae_dcst.trials import Results, Score
from bench.output import print_table

Columns = dict[str, Mapping[str, Any]]
"""By its heading, a column's figures for each row that has any."""
_ORIGINALS = "Originals"


def _ours(findings: Sequence[Findings], part: str, suffix: str = "") -> Columns:
    """One field of `Results`, for each data set that has it."""
    columns: Columns = {}
    for dataset, _, results in findings:
        figures = {name: getattr(each, part) for name, each in results.items()}
        if found := {name: figure for name, figure in figures.items() if figure is not None}:
            columns[dataset.name + suffix] = found
    return columns


def _print(title: str, rows: Iterable[str], columns: Columns, cell: Callable[[Any], str]) -> None:
    print(f"\n{title}")
    cells = (
        [name, *(cell(c[name]) if name in c else "" for c in columns.values())] for name in rows
    )
    print_table(
        ["", *(name.replace("|", r"\|") for name in columns)],
        (row for row in cells if any(row[1:])),
    )


def _quality(row: Score | published.Row) -> str:
    return f"{row.cr:.1f} / {row.prdn:.1f} / {row.qs:.2f}"


def _diagnosis(row: Score | published.Row) -> str:
    return f"{row.cr:.1f} / {row.prdn:.1f} / {row.accuracy:.1f}"


def _cost(cost: Sequence[int]) -> str:
    return " / ".join(f"{number:,}" for number in cost)


def print_all(findings: Sequence[Findings]) -> None:
    compared, same = [method.name for method in COMPARED], _ours(findings, "same")
    papers: Columns = {"Paper, SEU": published.SEU, "Paper, UoC": published.UOC}
    _print("Tables 1 and 3. CR / PRDN / QS", compared, same | papers, _quality)
    other = _ours(findings, "other") | {"Paper, SEU": published.OTHER_SPEED}
    _print("Table 2, another load. CR / PRDN / QS", compared, other, _quality)
    ours = dict(costs())
    sizes: Columns = {"Block / parameters / MACs": ours, "Paper": published.COSTS}
    _print("Table 4, without rate control and entropy coding", ours, sizes, _cost)
    papers = {"Paper, SEU": published.SEU_ABLATIONS, "Paper, UoC": published.UOC_ABLATIONS}
    ablations = [method.name for method in (SPARSER, *ABLATIONS)]
    _print("Table 5, ablations. CR / PRDN / QS", ablations, same | papers, _quality)

    if not (judged := [each for each in findings if each.originals]):
        print("\nTables 6 and 7 need two labels or more, and a row that is no ablation.")
        return
    retrained = _ours(judged, "retrained")
    for dataset, originals, _ in judged:
        retrained[dataset.name] = {_ORIGINALS: originals[0], **retrained[dataset.name]}
    retrained |= {f"Paper, {name}": column for name, column in published.RETRAINED.items()}
    title = "Table 6, classifiers of the reconstructions. Accuracy, %"
    _print(title, [_ORIGINALS, *compared], retrained, "{:.1f}".format)
    transfer = _ours(judged, "shared", ", all") | _ours(judged, "healthy", ", healthy")
    transfer["Paper, SEU, healthy"] = published.HEALTHY_TO_FAULTS
    title = "Table 7, classifiers of the originals, by what the codec learned from."
    _print(f"{title} CR / PRDN / accuracy, %", compared, transfer, _diagnosis)
    for dataset, originals, _ in judged:
        print(f"\nOn the originals of {dataset.name}: {', '.join(f'{a:.2f}' for a in originals)}")


def _plain(figures: Any) -> Any:
    if isinstance(figures, Score):
        return {name: each for name, each in figures._asdict().items() if math.isfinite(each)}
    return list(map(_plain, figures)) if isinstance(figures, list) else figures


def save_json(findings: Sequence[Findings], path: Path) -> None:
    """By the field of `Results`, the data set and the method."""
    everything: dict[str, Any] = {
        part.name: {
            dataset: {method: _plain(figures) for method, figures in column.items()}
            for dataset, column in _ours(findings, part.name).items()
        }
        for part in fields(Results)
        if part.name != "example"
    }
    everything["originals"] = {each.dataset.name: each.originals for each in findings}
    path.write_text(json.dumps(everything, indent=1))
