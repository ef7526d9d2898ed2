"""Everything that is measured of one method on one data set."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import NamedTuple

import numpy as np

import vibzip
from bench.ae_dcst import classifier
from bench.ae_dcst.classifier import Classifier, Labelled
from bench.ae_dcst.coders import Coder, Returned
from bench.ae_dcst.methods import ABLATIONS, BITS, PLOTTED, Method
from bench.labelled import Dataset
from bench.recordings import split
from vibzip.model.metrics import PAPER_SAMPLE_BITS

JUDGES = 3
"""Classifiers of the originals, each from its own seed. An accuracy is their mean."""
RATES = (0.3, 0.6, 1, 1.5, 2.2, BITS, 4.5)


class Score(NamedTuple):
    """The paper's metrics, as the means over some recordings."""

    cr: float
    prd: float
    prdn: float
    rms: float
    qs: float
    kept: float
    accuracy: float = np.nan
    """By the classifiers of the originals."""

    @property
    def bits(self) -> float:
        return PAPER_SAMPLE_BITS / self.cr


@dataclass
class Results:
    same: Score
    """Each recording of the first condition, by a model of its own."""
    example: np.ndarray
    """What came back of the first of them."""
    rates: list[Score] = field(default_factory=list)
    """`same` at each of RATES."""
    other: Score | None = None
    """Those models on the same faults in the other conditions."""
    healthy: Score | None = None
    """The healthy run's model on every recording."""
    shared: Score | None = None
    """One model of all the recordings, on all of them."""
    shared_rates: list[Score] = field(default_factory=list)
    retrained: float | None = None
    """The accuracy of a classifier that learned from what that model returns."""


class _Parts(NamedTuple):
    """A run, divided by the maximum of its training part as in the paper's Section 4.2."""

    number: int
    """Of its label."""
    training: np.ndarray
    test: np.ndarray


_Passage = tuple[_Parts, Returned]


def parts(dataset: Dataset) -> list[_Parts]:
    return [
        _Parts(dataset.labels.index(label), *split(samples / np.abs(split(samples)[0]).max()))
        for label, _, samples in dataset.runs
    ]


def originals(dataset: Dataset) -> list[Labelled]:
    """What no codec is trained on."""
    return [Labelled(run.test, run.number) for run in parts(dataset)]


def judge(dataset: Dataset, seed: int) -> Classifier:
    return classifier.train(originals(dataset), seed)


def _labelled(passages: Sequence[_Passage]) -> list[Labelled]:
    return [Labelled(returned.samples, run.number) for run, returned in passages]


def _score(passages: Sequence[_Passage]) -> Score:
    each = [
        (*astuple(vibzip.metrics(run.test, returned.samples, returned.size, peak=1)), returned.kept)
        for run, returned in passages
    ]
    return Score(*np.mean(each, axis=0).tolist())


def measure(dataset: Dataset, method: Method, judges: Sequence[Classifier], seed: int) -> Results:
    """A data set with one label has no `judges`."""

    def judged(passages: Sequence[_Passage]) -> Score:
        accuracies = [each.accuracy(_labelled(passages)) for each in judges]
        return _score(passages)._replace(accuracy=float(np.mean(accuracies)))

    def by_own(chosen: Sequence[_Parts], bits: float | None = method.bits) -> list[_Passage]:
        return [(run, own[run.number](run.test, bits)) for run in chosen if run.number in own]

    def by_one(coder: Coder, bits: float | None = method.bits) -> list[_Passage]:
        return [(run, coder(run.test, bits)) for run in runs]

    runs = parts(dataset)
    first = runs[: sum(run.condition == dataset.runs[0].condition for run in dataset.runs)]
    own = {run.number: method.train([run.training], dataset.rate, seed) for run in first}
    passages = by_own(first)
    results = Results(_score(passages), example=passages[0][1].samples)
    if method in ABLATIONS:
        return results

    rates = RATES if method in PLOTTED else ()
    results.rates = [_score(by_own(first, bits)) for bits in rates]
    if others := by_own(runs[len(first) :]):
        results.other = _score(others)
    if judges:
        results.healthy = judged(by_one(own[first[0].number]))
        shared = method.train([run.training for run in runs], dataset.rate, seed)
        results.shared, returned = judged(passages := by_one(shared)), _labelled(passages)
        results.retrained = classifier.train(returned, seed).accuracy(returned)
        results.shared_rates = [judged(by_one(shared, bits)) for bits in rates]
    return results
