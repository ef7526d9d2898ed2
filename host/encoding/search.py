"""Finds a channel's setting: the block with the fewest bytes, and steps that pass every check."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vibzip.host import threads
from vibzip.host.diagnosis.checks import ENVELOPE_BANDS, Check, Deviations, Reference
from vibzip.host.encoding.scan import Channel
from vibzip.host.encoding.trials import Setting
from vibzip.model.codecs.lapped.bitstream.layout import band_edges
from vibzip.model.codecs.lapped.config import Noise
from vibzip.model.metrics import prdn
from vibzip.model.stream.segments import LONGEST_SEGMENT

MARGIN = 0.8
"""The share of each limit that a setting may use. The rest is for other ways of measuring."""
_AIM = 0.65
_LEAST_DB, _MOST_DB = 1.5, 15
_ROUNDS = 14
_STUBBORN = 3
"""A check that has failed so often is taken to depend on every band."""
_FIRST_BLOCKS = 64, 1024, 4096
_OTHER_BLOCKS = 2
_WORTH_TRYING = 1.12
"""Another block will need finer steps too, so it must start with a lead."""

_Part = tuple[range, range, Reference]
"""A stretch, the run that it lies in, and its measures."""


class Outcome(NamedTuple):
    setting: Setting
    checks: list[Check]
    """The worst case of each."""
    size: int
    """The bytes of the segments that were tried."""

    @property
    def share(self) -> float:
        return max((check.share for check in self.checks), default=0)


def sizes(settings: Sequence[Setting], size: Callable[[Setting], int]) -> list[Outcome]:
    """Some of these with their bytes, the fewest first. They come in the order of their blocks.

    Tones favour long blocks and impacts short ones, so both ends are tried, and then the
    neighbours of the best until it has none better.
    """
    last = len(settings) - 1
    untried = {n for n, each in enumerate(settings) if each.config.block in _FIRST_BLOCKS} or {last}
    found: dict[int, int] = {}
    while untried:
        tried = sorted(untried)
        found |= zip(tried, threads.in_order(size, [settings[n] for n in tried]), strict=True)
        best = min(found, key=found.__getitem__)
        untried = {max(best - 1, 0), min(best + 1, last)} - found.keys()
    return [Outcome(settings[n], [], found[n]) for n in sorted(found, key=found.__getitem__)]


def within_prd(setting: Setting, channel: Channel) -> Setting:
    """Lower the encoder's target if a short channel misses it.

    The encoder counts the padding of its last frame as signal, which matters only if there are few.
    """
    asked = setting.config.prd
    if not asked or channel.present > LONGEST_SEGMENT or len(channel.runs) > _ROUNDS:
        return setting
    original = np.concatenate([channel.samples[run.start : run.stop] for run in channel.runs])
    target = asked
    for _ in range(_ROUNDS):
        parts = [setting.round_trip(channel.samples, run, run)[0] for run in channel.runs]
        if not asked < (reached := prdn(original, np.concatenate(parts))) < math.inf:
            break
        target *= 0.995 * asked / reached
        setting = setting.changed(prd=target)
    return setting


class Checker:
    """Makes the diagnostic checks on some stretches of one channel, with any setting."""

    def __init__(self, channel: Channel, stretches: Sequence[range], setting: Setting) -> None:
        self._samples, config = channel.samples, setting.config

        def measured(stretch: range) -> _Part:
            run = next(run for run in channel.runs if stretch.start in run)
            original = self._samples[stretch.start : stretch.stop]
            return stretch, run, Reference(original, config.rate, config.model.scope, config.snr)

        self._parts = list(threads.in_order(measured, stretches))

    def attempt(self, setting: Setting) -> tuple[Outcome, list[Deviations]]:
        def compared(part: _Part) -> tuple[list[Deviations], int]:
            decoded, size = setting.round_trip(self._samples, *part[:2])
            return part[2].deviations(decoded), size

        results = list(threads.in_order(compared, self._parts))
        found, total = [each for own, _ in results for each in own], sum(n for _, n in results)
        checks = sorted((each.worst() for each in found), key=lambda check: check.share)
        return Outcome(setting, [*{check.name: check for check in checks}.values()], total), found

    def best(self, ranked: Sequence[Outcome]) -> Outcome:
        """Refine the setting with the fewest bytes, and any other that might then beat it.

        The checks can cost one block size far more than another. Short blocks look cheap beside a
        strong tone, whose leakage they take for a noise floor, so a longer one is tried next.
        """
        first, best = self._refine(ranked[0].setting)
        others, scale = list(ranked[1:]), first / max(ranked[0].size, 1)
        for turn in range(_OTHER_BLOCKS):
            if best.share <= MARGIN:
                others = [each for each in others if scale * each.size * _WORTH_TRYING < best.size]
            if not others:
                break
            other = others[0] if turn else max(others, key=lambda each: each.setting.config.block)
            others = [each for each in others if each is not other]
            limit = best.size if best.share <= MARGIN else math.inf
            best = min(best, self._refine(other.setting, limit)[1], key=_merit)
        return best

    def _refine(self, setting: Setting, limit: float = math.inf) -> tuple[int, Outcome]:
        """Use finer steps where a check needs them, until all pass within the MARGIN.

        It gives up at `limit` bytes. Returns the bytes of the first attempt, and the best outcome.
        """
        outcomes, failures = [], Counter[str]()
        for _ in range(_ROUNDS):
            outcome, found = self.attempt(setting)
            outcomes.append(outcome)
            if outcome.share <= MARGIN or outcome.size >= limit:
                break
            failing = [each for each in found if each.shares.max() > MARGIN]
            setting = setting.changed(noise=_finer(setting, failing, failures))
            failures.update({each.name for each in failing})
        return outcomes[0].size, min(outcomes, key=_merit)


def _merit(outcome: Outcome) -> tuple[float, int]:
    return max(outcome.share, MARGIN), outcome.size


def _finer(setting: Setting, failing: Sequence[Deviations], failures: Counter[str]) -> Noise:
    block, noise = setting.config.block, setting.config.noise
    edges = band_edges(block) / (2 * block)
    level, envelopes, bands = 0.0, dict.fromkeys(ENVELOPE_BANDS, 0.0), np.zeros(len(edges) - 1)
    for each in failing:
        for case in np.flatnonzero(each.shares > MARGIN):
            # A deviation falls with the noise's power if it is a bias, and with its root if not.
            excess = 15 * math.log10(min(each.shares[case], 1e6) / _AIM)
            change = min(max(excess, _LEAST_DB) * (1 + failures[each.name] / 2), _MOST_DB)
            if failures[each.name] >= _STUBBORN:
                bands = np.maximum(bands, change / 2)
            if each.bands is None:
                level = max(level, change)
            elif (band := tuple(each.bands[case])) in envelopes:
                envelopes[band] = max(envelopes[band], change)
            else:
                # The window spreads a bin's noise over two bins on either side.
                near = (edges[1:] > band[0] - 1 / block) & (edges[:-1] < band[1] + 1 / block)
                bands[near] = np.maximum(bands[near], change)
    low, high = envelopes.values()
    changed = noise.level - level, noise.low_envelope - low, noise.high_envelope - high
    return Noise(noise.floor, *changed, noise.bands - bands)
