"""The fault classifier: a residual convolutional network whose first kernel is wide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from bench.ae_dcst.network import tensor

WINDOW = 1024
STEPS = 600
_TRAINING_SHARE = 0.7
_TEST_HOP = 256
_BATCH = 64
_LEARNING_RATE = 0.01
_WIDE_KERNEL, _STRIDE = 64, 8
_WIDTHS = 16, 16, 32, 32


class Labelled(NamedTuple):
    """A signal of one class. It is split in time, so no sample is both learned and tested."""

    samples: np.ndarray
    number: int

    @property
    def _cut(self) -> int:
        return int(_TRAINING_SHARE * len(self.samples))

    @property
    def training(self) -> np.ndarray:
        return sliding_window_view(self.samples[: self._cut], WINDOW)

    @property
    def test(self) -> np.ndarray:
        return sliding_window_view(self.samples[self._cut :], WINDOW)[::_TEST_HOP]


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv1d(inputs, outputs, kernel, stride, (kernel - stride) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm1d(outputs))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        layers = _convolution(inputs, outputs, 3), nn.ReLU(), _convolution(outputs, outputs, 3)
        self.body = nn.Sequential(*layers)
        self.bypass = nn.Identity() if inputs == outputs else _convolution(inputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = nn.functional.max_pool1d(features, 2)
        return (self.body(features) + self.bypass(features)).relu()


class Classifier(nn.Module):
    """Each window loses its mean and its level, which alone would tell some classes apart."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.InstanceNorm1d(1, eps=1e-20),
            _convolution(1, _WIDTHS[0], _WIDE_KERNEL, _STRIDE),
            nn.ReLU(),
            *map(_Residual, _WIDTHS[:-1], _WIDTHS[1:]),
        )
        self.verdict = nn.Linear(_WIDTHS[-1], classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.verdict(self.features(windows[:, None]).mean(dim=2))

    @torch.no_grad()
    def accuracy(self, signals: Sequence[Labelled]) -> float:
        """The percentage of their test windows that it gets right."""
        right = [self(tensor(each.test)).argmax(dim=1) == each.number for each in signals]
        return 100 * float(torch.cat(right).double().mean())


def train(signals: Sequence[Labelled], seed: int) -> Classifier:
    torch.manual_seed(seed)
    random, windows = np.random.default_rng(seed), [each.training for each in signals]
    numbers = torch.tensor([each.number for each in signals])
    classifier = Classifier(int(numbers.max()) + 1)
    optimiser = torch.optim.AdamW(classifier.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=STEPS)
    for _ in range(STEPS):
        chosen = random.integers(len(signals), size=_BATCH)
        batch = np.stack([windows[n][random.integers(len(windows[n]))] for n in chosen])
        optimiser.zero_grad()
        nn.functional.cross_entropy(classifier(tensor(batch)), numbers[chosen]).backward()
        optimiser.step()
        schedule.step()
    return classifier.eval()
