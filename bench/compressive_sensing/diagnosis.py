"""Fault classification, trained on originals and tested on reconstructions (Section 6)."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bench import output
from bench.compressive_sensing.methods import PAPER, PROPOSED, Method
from bench.compressive_sensing.signals import BLOCK, Training, matrices
from bench.labelled import Dataset, cwru, spectraquest
from vibzip.host.codecs.sparse.bases import wavelet_packet

_EXAMPLE = 6 * BLOCK
"""Samples that make one example: whole blocks, near the paper's 200."""

_BANDS = 8
_TRAINING_EXAMPLES = 540
_TEST_EXAMPLES = 60
"""For each class, shared equally among its recordings."""

_RATIOS = (0.1, 0.3, 0.5, 0.7, 0.9)
_METHODS = (*PAPER, Method("Lap-CBCS", "wavelet-packet"))


@dataclass(frozen=True)
class Task:
    training: Training
    classifiers: dict[str, ClassifierMixin]
    tests: list[np.ndarray]
    """Consecutive blocks of each recording, later than any that were trained on."""
    truth: list[str]

    def predict(self, recordings: list[np.ndarray]) -> dict[str, np.ndarray]:
        features = _features(np.vstack(recordings))
        return {name: model.predict(features) for name, model in self.classifiers.items()}

    def recover(self, method: Method, ratio: float) -> list[np.ndarray]:
        """With another matrix for each recording, so that no one draw decides the result."""
        pairs = zip(matrices(ratio, len(self.tests)), self.tests, strict=True)
        return [method.prepare(self.training, phi)(blocks @ phi.T) for phi, blocks in pairs]

    def accuracy(self, predicted: np.ndarray) -> float:
        return 100 * float(np.mean(predicted == self.truth))


def classify(folder: Path) -> None:
    tasks = {dataset.name: _task(_classes(dataset)) for dataset in (cwru(), spectraquest())}
    figure, panels = output.panels(len(tasks), 2)
    confusion, squares = output.panels(len(tasks), 3)
    for (name, task), row, square_row in zip(tasks.items(), panels, squares, strict=True):
        original = task.predict(task.tests)
        found = {m: [task.predict(task.recover(m, ratio)) for ratio in _RATIOS] for m in _METHODS}
        for classifier, axes in zip(task.classifiers, row, strict=True):
            scores = {
                method.name: np.array([[task.accuracy(p[classifier])] for p in predictions])
                for method, predictions in found.items()
            }
            output.curves(
                axes, _RATIOS, scores, title=f"{name}, {classifier}", xlabel="CR", ylim=(15, 102)
            )
            axes.axhline(task.accuracy(original[classifier]), color="k", ls=":", label="Original")
        row[0].set_ylabel("Accuracy, %")

        rows = [["Original", *[_both(task, original)] * len(_RATIOS)]]
        rows += [[m.name, *(_both(task, p) for p in ps)] for m, ps in found.items()]
        output.table([f"{name}: SVM / forest, %", *(f"CR {ratio}" for ratio in _RATIOS)], rows)
        for index, axes in zip((0, 2, 4), square_row, strict=True):
            _confusion(axes, task, found[PROPOSED][index]["SVM"], f"{name}, CR {_RATIOS[index]}")
    output.save(output.legend_below(figure), folder / "cs-diagnosis.png")
    output.save(output.legend_below(confusion), folder / "cs-confusion.png")


def _both(task: Task, predictions: dict[str, np.ndarray]) -> str:
    return " / ".join(f"{task.accuracy(predicted):.0f}" for predicted in predictions.values())


def _confusion(axes: Axes, task: Task, predicted: np.ndarray, title: str) -> None:
    ConfusionMatrixDisplay.from_predictions(
        task.truth,
        predicted,
        labels=list(dict.fromkeys(task.truth)),
        normalize="true",
        values_format=".2f",
        cmap="Blues",
        im_kw={"vmin": 0, "vmax": 1},
        colorbar=False,
        ax=axes,
    )
    axes.set_title(title)


def _classes(dataset: Dataset) -> dict[str, list[np.ndarray]]:
    """By the kind of fault, whatever its size or the load."""
    classes = defaultdict(list)
    for run in dataset.runs:
        classes[run.label.split()[0]].append(run.samples)
    return classes


def _task(classes: Mapping[str, list[np.ndarray]]) -> Task:
    """Train on the start of every recording and test on its end."""
    earlier, windows, tests = [], [], []
    for recordings in classes.values():
        cut, tail = (n // len(recordings) * _EXAMPLE for n in (_TRAINING_EXAMPLES, _TEST_EXAMPLES))
        for signal in recordings:
            assert cut + tail <= len(signal), "the test examples would have been trained on"
            signal = signal - signal[:cut].mean()
            earlier.append(signal[:cut])
            # One dictionary serves all classes, since the decoder does not know which it has.
            # At equal levels, the loud ones do not take all of its atoms.
            windows.append(sliding_window_view(signal[:cut] / signal[:cut].std(), BLOCK)[::29])
            tests.append(signal[-tail:].reshape(-1, BLOCK))
    features, labels = (
        _features(np.concatenate(earlier)),
        np.repeat(list(classes), _TRAINING_EXAMPLES),
    )
    classifiers = {
        "SVM": make_pipeline(StandardScaler(), SVC(C=10)).fit(features, labels),
        "random forest": RandomForestClassifier(random_state=0).fit(features, labels),
    }
    truth = np.repeat(list(classes), _TEST_EXAMPLES).tolist()
    return Task(Training(np.vstack(windows)), classifiers, tests, truth)


def _features(signal: np.ndarray) -> np.ndarray:
    """The logarithm of each example's energy in the eight packets of the third level."""
    packets = signal.reshape(-1, _EXAMPLE) @ wavelet_packet(_EXAMPLE)
    return np.log(np.square(packets).reshape(len(packets), _BANDS, -1).sum(axis=2) + 1e-12)
