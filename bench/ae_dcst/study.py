"""Runs every method on every data set, a process to a core."""

import multiprocessing
import sys
import time
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

from bench.ae_dcst import trials
from bench.ae_dcst.classifier import Classifier
from bench.ae_dcst.methods import ABLATIONS, Method
from bench.ae_dcst.trials import JUDGES, Results
from bench.labelled import Dataset
from vibzip import VibzipWarning


class Findings(NamedTuple):
    dataset: Dataset
    originals: list[float]
    """Each classifier's accuracy on them. There are none of a data set with one label."""
    results: dict[str, Results]
    """By the method's name."""


def _prepare_worker() -> None:
    """One thread is quickest on networks so small, and makes the sums repeatable."""
    threadpool_limits(1)
    torch.set_num_threads(1)
    # Some of the models and rates are meant to be poor.
    warnings.simplefilter("ignore", VibzipWarning)


def _measure(dataset: Dataset, method: Method, judges: Sequence[Classifier], seed: int) -> Results:
    start = time.process_time()
    results = trials.measure(dataset, method, judges, seed)
    print(f"{dataset.name}, {method.name}: {time.process_time() - start:.0f} s", file=sys.stderr)
    return results


def _gather(
    pool: Executor, datasets: Sequence[Dataset], methods: Sequence[Method], seed: int
) -> list[Findings]:
    seeds = range(seed, seed + JUDGES * any(method not in ABLATIONS for method in methods))
    training = [
        [pool.submit(trials.judge, dataset, each) for each in seeds if len(dataset.labels) > 1]
        for dataset in datasets
    ]
    panels = [[judge.result() for judge in panel] for panel in training]
    measuring = [
        {method.name: pool.submit(_measure, dataset, method, panel, seed) for method in methods}
        for dataset, panel in zip(datasets, panels, strict=True)
    ]
    return [
        Findings(
            dataset,
            [judge.accuracy(trials.originals(dataset)) for judge in panel],
            {name: results.result() for name, results in futures.items()},
        )
        for dataset, panel, futures in zip(datasets, panels, measuring, strict=True)
    ]


def run(
    datasets: Sequence[Dataset], methods: Sequence[Method], seed: int, jobs: int | None
) -> list[Findings]:
    # A forked process would inherit torch's threads in no state to work.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        return _gather(pool, datasets, methods, seed)
    finally:
        pool.shutdown(cancel_futures=True)
