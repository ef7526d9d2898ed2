"""Spreads jobs over the cores. Compiled code lets other threads run, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import numpy as np

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_THREADS = 4
"""More would wait for the caller's own thread, and hold more jobs in memory."""
_NAME = "vibzip-worker"
_SPARE_JOBS = 2
_SCRATCH_BYTES = 3 << 23


def count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def batches(items: Iterable[Job], size: Callable[[Job], int], least: int) -> Iterator[list[Job]]:
    """Successive items in lists, each of which has at least the `least` size, but for the last."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        if (total := total + size(item)) >= least:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], sample: Callable[[Job], Job] | None = None
) -> Generator[Result, None, None]:
    """`map`, with only a few jobs in hand. Closing it drops those that have not started.

    The caller's thread first works on a small `sample` of a job. So whatever has to be compiled is
    compiled there, where Ctrl-C can stop it.
    """
    # glibc hands freed memory back to the system, at a page fault for each page taken again, until
    # it has seen a block of this size freed.
    np.empty(_SCRATCH_BYTES, np.uint8)
    jobs, threads = iter(jobs), count()
    first = list(islice(jobs, 2))
    # A worker's own jobs stay with it, since the other cores are busy already.
    alone = len(first) < 2 or threads == 1 or threading.current_thread().name.startswith(_NAME)
    if sample and not alone:
        work(sample(first[0]))
    # Taken out one by one, so that they are freed like the rest.
    jobs = chain((first.pop(0) for _ in range(len(first))), jobs)
    if alone:
        yield from map(work, jobs)
        return
    pool, pending = ThreadPoolExecutor(threads, _NAME), deque[Future[Result]]()
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) >= threads + _SPARE_JOBS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
