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
from bench.labelled import Dataset, Run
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


class _Passage(NamedTuple):
    """The test part of `run`, through a coder whose training maximum was `peak`."""

    run: Run
    returned: Returned
    peak: float


class _Model(NamedTuple):
    coder: Coder
    peak: float

    def passage(self, run: Run, bits: float | None) -> _Passage:
        return _Passage(run, self.coder(split(run.samples)[1], bits), self.peak)


def originals(dataset: Dataset) -> list[Labelled]:
    """The parts that no codec is trained on."""
    return [
        Labelled(split(run.samples)[1], dataset.labels.index(run.label)) for run in dataset.runs
    ]


def judge(dataset: Dataset, seed: int) -> Classifier:
    return classifier.train(originals(dataset), seed)


def _labelled(dataset: Dataset, passages: Sequence[_Passage]) -> list[Labelled]:
    return [Labelled(p.returned.samples, dataset.labels.index(p.run.label)) for p in passages]


def _score(passages: Sequence[_Passage]) -> Score:
    each = [
        (*astuple(vibzip.metrics(split(run.samples)[1], back.samples, back.size, peak)), back.kept)
        for run, back, peak in passages
    ]
    return Score(*np.mean(each, axis=0).tolist())


def measure(dataset: Dataset, method: Method, judges: Sequence[Classifier], seed: int) -> Results:
    """A data set with one label has no `judges`."""

    def model_of(runs: Sequence[Run]) -> _Model:
        signals = [split(run.samples)[0] for run in runs]
        peak = max(float(np.abs(signal).max()) for signal in signals)
        return _Model(method.train(signals, dataset.rate, seed), peak)

    def judged(passages: Sequence[_Passage]) -> Score:
        accuracies = [each.accuracy(_labelled(dataset, passages)) for each in judges]
        return _score(passages)._replace(accuracy=float(np.mean(accuracies)))

    def by_own(runs: Sequence[Run], bits: float | None = method.bits) -> list[_Passage]:
        return [own[run.label].passage(run, bits) for run in runs if run.label in own]

    def by_one(model: _Model, bits: float | None = method.bits) -> list[_Passage]:
        return [model.passage(run, bits) for run in dataset.runs]

    first = [run for run in dataset.runs if run.condition == dataset.runs[0].condition]
    own = {run.label: model_of([run]) for run in first}
    passages = by_own(first)
    results = Results(_score(passages), example=passages[0].returned.samples)
    if method in ABLATIONS:
        return results

    rates = RATES if method in PLOTTED else ()
    results.rates = [_score(by_own(first, bits)) for bits in rates]
    if others := by_own(dataset.runs[len(first) :]):
        results.other = _score(others)
    if judges:
        results.healthy = judged(by_one(own[first[0].label]))
        passages = by_one(shared := model_of(dataset.runs))
        results.shared, returned = judged(passages), _labelled(dataset, passages)
        results.retrained = classifier.train(returned, seed).accuracy(returned)
        results.shared_rates = [judged(by_one(shared, bits)) for bits in rates]
    return results
