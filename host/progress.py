"""Signs of life on long work. They go to a terminal only, so that piped output stays clean."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    """Announce a step that will take a while."""
    if sys.stderr.isatty():
        print(message, file=sys.stderr)


@contextmanager
def bar(title: str, total: int, unit: str, shown: bool) -> Iterator[Callable[[int], object]]:
    """A function that advances a progress bar."""
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=total, unit=unit, unit_scale=total > 9999, leave=False) as meter:
        yield meter.update
