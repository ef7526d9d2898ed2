"""Gathers the decoder's verdicts on `cs` segments, and notices a signal that has changed."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from vibzip.host.codecs.reconstruction import Verdict, is_unlike_training, novelty
from vibzip.host.container.info import Estimate
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.cs import Projection
from vibzip.model.codecs.interface import Stored
from vibzip.model.errors import VibzipWarning
from vibzip.model.metrics import percent_rms

_POOLED_BLOCKS = 128
"""Verdicts on fewer blocks are rough, so successive segments are pooled up to this."""
_FEWEST_BLOCKS = 16
_NOVELTY_MARGIN = 2


@dataclass
class _Pool:
    """Successive segments of one channel."""

    position: int
    blocks: int = 0
    error: float = 0.0
    energy: float = 0.0
    novelty: float = 0.0
    rows: list[np.ndarray] = field(default_factory=list)
    """Kept only until the pool is full."""

    def add(self, verdict: Verdict) -> None:
        self.blocks += len(verdict.white)
        self.error += verdict.error
        self.energy += verdict.energy
        self.rows.append(verdict.white)
        if self.is_full:
            self.close()

    def close(self) -> None:
        if self.rows:
            self.novelty, self.rows = novelty(np.concatenate(self.rows)), []

    @property
    def is_full(self) -> bool:
        return self.blocks >= _POOLED_BLOCKS


class Monitor:
    def __init__(self, span: range) -> None:
        self.estimates: list[Estimate] = []
        """One for each group of blocks that reaches into the span."""
        self._span = span
        self._pools: dict[int, list[_Pool]] = defaultdict(list)

    def add(self, segment: Stored, verdict: Verdict, block: int) -> None:
        start = segment.position
        for blocks, prd in verdict.groups:
            stop = min(start + blocks * block, segment.stop)
            if start < self._span.stop and stop > self._span.start:
                self.estimates.append(Estimate(segment.channel + 1, start, stop, prd))
            start = stop
        if verdict.energy:
            pools = self._pools[segment.channel]
            if not pools or pools[-1].is_full:
                pools.append(_Pool(max(segment.position, self._span.start)))
            pools[-1].add(verdict)

    @property
    def prd(self) -> float | None:
        """Over all the segments seen, each at the level at which it was encoded."""
        pools = [pool for channel in self._pools.values() for pool in channel]
        error, energy = sum(pool.error for pool in pools), sum(pool.energy for pool in pools)
        return percent_rms(error, energy) if self.estimates else None

    def warn(self, model: Model, rate: float) -> None:
        if not isinstance(model, Projection):
            return
        strange = []
        for channel, pools in self._pools.items():
            pools[-1].close()
            for earlier, pool in zip([None, *pools], pools, strict=False):
                # A short tail's estimate is steadied by what came before it.
                steadied = [pool, earlier] if earlier and not pool.is_full else [pool]
                prd = percent_rms(sum(p.error for p in steadied), sum(p.energy for p in steadied))
                novel = pool.novelty > _NOVELTY_MARGIN * model.worst_novelty
                if pool.blocks >= _FEWEST_BLOCKS and (novel or is_unlike_training(prd, model)):
                    strange.append((pool.position, channel, prd))
        if strange:
            (position, channel, _), worst = min(strange), max(prd for _, _, prd in strange)
            warnings.warn(
                f"the signal has moved away from what the model was trained on, first at "
                f"{position / rate:.1f} s in channel {channel + 1}: its PRD may be {worst:.0f} or "
                f"more, against {model.prd:.0f} in training; train again on a recording like it",
                VibzipWarning,
                stacklevel=4,
            )
