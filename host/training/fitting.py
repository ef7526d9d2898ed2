"""Fits a tuned model's tables, priors and habits, with the integer encoder in the loop."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from vibzip.host.encoding.feeding import cut
from vibzip.model.format1 import layout, parsing, tables
from vibzip.model.format1.contexts import NO_PRIOR
from vibzip.model.format1.layout import SILENT
from vibzip.model.format1.models import Tuned
from vibzip.model.tuned.encoder import Encoder
from vibzip.model.tuned.setup import Setup
from vibzip.model.tuned.tally import tally

Codec = TypeVar("Codec", bound=Tuned)
_ROUNDS = 2
_TRUST = 300
"""In the generic odds, as a number of sightings."""
_SMOOTHING = np.array([0.06, 0.88, 0.06])
"""Of a prior, over neighbouring bins."""
_HABITS = [blend + 4 * shift for blend in range(4) for shift in (2, 3)]


class Stretch(NamedTuple):
    """Successive samples of one channel."""

    samples: np.ndarray
    rate: float


def encoded(
    model: Tuned, stretches: Sequence[Stretch], prd: float | None
) -> Iterator[tuple[bytes, int]]:
    """Each segment's bytes, and its length."""
    for samples, rate in stretches:
        setup = Setup(model=model, rate=rate, prd=prd)
        encoder = Encoder(setup)
        for counts, _, afresh in cut(samples[:, None], rate, setup):
            yield encoder(counts, afresh)[0].content, len(counts)


def levels(model: Tuned, stretches: Sequence[Stretch], prd: float | None) -> list[np.ndarray]:
    """Each segment's frames that have any, in steps."""
    found = []
    for packed, length in encoded(model, stretches, prd):
        parsed = parsing.parse(packed, length, model)
        if len(steps := parsed.steps[parsed.gains != SILENT]):
            found.append(steps)
    return found


def fit(start: Codec, stretches: Sequence[Stretch], prds: Sequence[float | None]) -> Codec:
    """`start`, with a tuning fitted for each of `prds`. None stands for the default quality."""
    targets = [None, *(sorted(prd for prd in prds if prd) or [float(start.targets[1])])]
    rows = [start.tuning(prd) for prd in targets]
    model = replace(
        start,
        targets=np.array([prd or 0 for prd in targets], np.float32),
        tables=start.tables[rows],
        priors=start.priors[rows],
        habits=start.habits[rows],
    )
    for row, prd in enumerate(targets):
        generic = model.tables[row] % tables.ONE / tables.ONE
        price = tables.PRICE_FOR_PRD if prd else tables.PRICE_FOR_DIAGNOSIS
        # The quantiser heeds the table, so what it does changes once the table has.
        for _ in range(_ROUNDS * (prd in prds)):
            segments = levels(model, stretches, prd)
            if segments:
                habits, odds = _best_habits(model, segments, generic)
                model.habits[row], model.tables[row] = habits, tables.table(odds, price)
                flat = habits >= NO_PRIOR
                block = model.geometry.block
                model.priors[row] = layout.FIRST_NEIGHBOURS if flat else _prior(segments, block)
    return model


def _prior(segments: Sequence[np.ndarray], block: int) -> np.ndarray:
    magnitudes = np.abs(np.concatenate([steps.reshape(-1, block) for steps in segments]))
    means = magnitudes.clip(max=(1 << layout.MAGNITUDE_BITS) - 1).mean(axis=0)
    smooth = np.convolve(np.pad(means, 1, "edge"), _SMOOTHING, "valid")
    return (smooth * (1 << layout.MEAN_FRACTION_BITS)).astype(np.int32)


def _best_habits(
    model: Tuned, segments: list[np.ndarray], generic: np.ndarray
) -> tuple[int, np.ndarray]:
    """A prior flatters the data that it came from, so each half is coded with the other's."""
    block = model.geometry.block
    if len(segments) == 1:
        segments = np.array_split(segments[0], min(len(segments[0]), 2))
    halves = segments[: len(segments) // 2], segments[len(segments) // 2 :]
    flat = np.full(block, layout.FIRST_NEIGHBOURS, np.int32)
    trials = [(habits + NO_PRIOR, (flat, flat)) for habits in _HABITS[2:6]]
    if halves[0]:
        crossed = _prior(halves[1], block), _prior(halves[0], block)
        trials += [(habits, crossed) for habits in _HABITS]

    results = []
    for habits, priors in trials:
        counts = np.zeros((layout.TABLE_SIZE, 2), np.int64)
        bits = sum(
            tally(steps, prior, habits, model.states, counts)
            for half, prior in zip(halves, priors, strict=True)
            for steps in half
        )
        odds = blended_odds(counts, generic, _TRUST)
        chances = np.stack([tables.ONE - odds, odds], axis=1) / tables.ONE
        results.append((bits - float((counts * np.log2(chances)).sum()), habits, odds))
    return min(results, key=lambda result: result[0])[1:]


def blended_odds(counts: np.ndarray, expected: np.ndarray, trust: float) -> np.ndarray:
    """Whole parts of ONE. Neither answer is ever made very dear, as the signal may change."""
    chances = (counts[:, 1] + trust * expected) / (counts.sum(axis=1) + trust)
    return np.rint(chances * tables.ONE).clip(1, tables.ONE * 31 // 32).astype(np.int64)
