"""The encoder of `mdct` and `aedcst`: it chooses each channel's setting, checks it, and codes."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from vibzip.constraints import boards
from vibzip.host import threads
from vibzip.host.container.info import Info
from vibzip.host.container.summary import percent
from vibzip.host.diagnosis import sampling
from vibzip.host.encoding import search
from vibzip.host.encoding.encoders import Checked, Conclusion, Encoder, Task, warn
from vibzip.host.encoding.options import Options
from vibzip.host.encoding.scan import Channel
from vibzip.host.encoding.search import Checker, Outcome
from vibzip.host.encoding.trials import Setting
from vibzip.model.codecs.lapped import config
from vibzip.model.codecs.lapped.cap import Cap
from vibzip.model.codecs.lapped.config import Config
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.errors import InputError
from vibzip.model.stream.description import Description

_CHECKED_VALUES, _FEWEST_CHECKED = 1 << 17, 1 << 16
"""Of a long recording: the samples that are checked in all, and the least for each channel."""
_CAPPED_FRAMES = 6
"""In a second. A cap allows for one frame more than that, so longer ones would waste much of it."""
_PRD_TOLERANCE = 1.05


class _Plan(NamedTuple):
    outcome: Outcome
    checked: int = 0
    """Samples."""


class LappedEncoder(Encoder):
    model: Lapped

    def __init__(self, model: Lapped, description: Description, options: Options) -> None:
        super().__init__(model, description, options)
        self._prd = None if options.snr else options.prd or model.prd
        if options.snr and options.snr > (most := model.scope.depth_db):
            raise InputError(f"{model.geometry.codec} reaches an --snr of {most:g} dB at most")
        if options.snr and options.snr > (most := self._datapath.best_snr):
            raise InputError(f"the {options.board} reaches an --snr of {most:g} dB at most")
        self._candidates = [self._setting(block) for block in self._blocks()]
        self._plans: list[_Plan] = []

    def _blocks(self) -> list[int]:
        options, rate, every = self.options, self.description.rate, self.model.blocks
        if options.block not in (None, *every):
            sizes = ", ".join(map(str, every))
            raise InputError(f"--block for {self.model.geometry.codec} is one of {sizes}")
        limits = {"a segment": max(self.asked_length(), 0 if options.segment else every[0])}
        if self._prd or options.bitrate:
            limits["a second, under --prd or --bitrate"] = max(int(rate), every[0])
        if options.board:
            limits[f"what the {options.board} holds"] = self._datapath.longest_frame
        what, longest = min(limits.items(), key=lambda limit: limit[1])
        if (block := int(options.block or every[0])) > longest:
            raise InputError(f"a block of {block} samples is longer than {what}")
        if options.block:
            return [block]
        if options.board:
            own = self.model.geometry.block if self._prd else every[-1]
            return [min(own, 1 << longest.bit_length() - 1)]
        if options.bitrate:
            longest = min(longest, max(int(rate / _CAPPED_FRAMES), every[0]))
        return [block for block in every if block <= longest]

    @property
    def _datapath(self) -> config.Datapath:
        if not self.options.board:
            return config.HOST
        return config.ICE40 if boards.board(self.options.board).is_ice40 else config.ECP5

    def _setting(self, block: int) -> Setting:
        rate, options, longest = (
            self.description.rate,
            self.options,
            max(self.asked_length(), block),
        )
        seconds = 1 / _CAPPED_FRAMES if options.bitrate else 1 / 2 if self._prd else np.inf
        usual = config.PRD_FRAME if self._prd else config.USUAL_FRAME
        frame = int(min(usual, seconds * rate, longest, self._datapath.longest_frame))
        chosen = Config(
            model=self.model,
            rate=rate,
            block=block,
            frame=max(1 << frame.bit_length() >> 1, block),
            datapath=self._datapath,
            prd=self._prd,
            snr=options.snr,
            noise=config.NODE_NOISE if options.board else config.SAFE_NOISE,
            prior=self.model.is_trained,
        )
        return Setting(chosen, longest, adapts=not options.board)

    def prepare(self, channels: Sequence[Channel]) -> None:
        super().prepare(channels)
        # A cap that is too low is refused before the search, and applied after it.
        self._capped(self._candidates[-1])
        with closing(threads.in_order(self._plan, channels, _shortened)) as plans:
            self._plans = [
                plan._replace(
                    outcome=plan.outcome._replace(setting=self._capped(plan.outcome.setting))
                )
                for plan in plans
            ]

    def _capped(self, setting: Setting) -> Setting:
        if not (bitrate := self.options.bitrate):
            return setting
        rate, description = self.description.rate, self.description.to_bytes()
        starts = np.sort([run.start for each in self.channels for run in each.runs if run.start])
        restarts = (starts.searchsorted(starts + rate) - np.arange(len(starts))).max(initial=0)
        cap = Cap(bitrate, len(self.channels), self.options.packet, len(description), int(restarts))
        budget = cap.budget(rate, setting.config.frame, setting.segment_length)
        return setting.changed(budget=budget)._replace(adapts=False)

    def _plan(self, channel: Channel) -> _Plan:
        if self.options.board or not channel.runs:
            return _Plan(Outcome(self._candidates[0], [], 0))
        stretches, sample = self._stretches(channel)
        longest, covered = max(map(len, channel.runs)), sum(map(len, stretches))
        candidates = [each for each in self._candidates if each.config.block < 2 * longest]
        if self.options.bitrate:
            candidates = [
                each._replace(adapts=False) for each in self._candidates if self._fits(each)
            ]
        if whole := covered == channel.present:
            candidates = [each.changed(noise=config.CHECKED_NOISE) for each in candidates]

        def size(setting: Setting) -> int:
            return setting.size(channel.samples, sample)

        candidates = candidates or self._candidates[:1]
        if len(candidates) == 1 and not self.model.is_trained:
            ranked = [Outcome(candidates[0], [], 0)]
        else:
            ranked = search.sizes(candidates, size)
        if self.model.is_trained:
            # A model of another machine would cost bits.
            plain = search.sizes([each.changed(prior=False) for each in candidates], size)
            ranked = min(ranked, plain, key=lambda outcomes: outcomes[0].size)
        if self._prd:
            return _Plan(Outcome(search.within_prd(ranked[0].setting, channel), [], 0))
        checker = Checker(channel, stretches, ranked[0].setting)
        best = checker.best(ranked)
        if not self.options.bitrate and (best.share > 1 or (whole and best.size > 2 * covered)):
            counts = checker.attempt(best.setting._replace(as_counts=True))[0]
            best = min(best, counts, key=lambda each: (max(each.share, 1), each.size))
        return _Plan(best, covered)

    def _fits(self, setting: Setting) -> bool:
        try:
            return bool(self._capped(setting))
        except InputError:
            return False

    def _stretches(self, channel: Channel) -> tuple[list[range], list[range]]:
        """Those that are checked, and those on which the blocks are compared."""
        count, length = len(self.channels), len(channel.samples)
        if sampling.is_short(length, count):
            stretches = sampling.stretches(channel.runs, sampling.blocks(length, count), count)
            return stretches, stretches
        size, run = max(_CHECKED_VALUES // count, _FEWEST_CHECKED), max(channel.runs, key=len)
        middle, chosen = run[len(run) // 2], list[range]()
        for place in channel.most_impulsive, channel.highest, middle:
            stretch = _about(place, size // 2, next((r for r in channel.runs if place in r), run))
            if all(abs(stretch.start - other.start) >= size // 2 for other in chosen):
                chosen.append(stretch)
        return chosen[:2], [_about(middle, size, run)]

    def segment_length(self, channel: int) -> int:
        return self._plans[channel].outcome.setting.segment_length

    def code(self, task: Task) -> bytes:
        setting = self._plans[task.channel].outcome.setting
        return setting.code(self.channels[task.channel].samples, task)

    def conclude(self, info: Info) -> Conclusion:
        blocks = tuple(plan.outcome.setting.config.block for plan in self._plans)
        asked = f"SNR {self.options.snr:g} dB" if self.options.snr else "default"
        if self._prd:
            asked = prd_in_words(self._prd)
        if warn_if_limited(info):
            return Conclusion(f"{asked}, lowered by --bitrate; not checked", None, blocks)
        if self._prd:
            warn_of_prd(info, self._prd)
            return Conclusion(asked, None, blocks)
        if self.options.board:
            return Conclusion(
                f"{asked}, as the {self.options.board} would; not checked", None, blocks
            )
        checked = self._checked()
        total = sum(channel.present for channel in self.channels)
        scope = f"on {percent(checked.samples / total)} of the samples"
        if checked.passed:
            keeps = "keeps the diagnosis" + " where checked" * (checked.samples < total)
            verdict = f"{keeps}: all {checked.checks} checks pass, {scope}"
            return Conclusion(f"{asked}; {verdict}", checked, blocks)
        verdict = f"does not pass {', '.join(checked.failed)}"
        warn(f"even at its finest, the codec {verdict}; keep the original")
        return Conclusion(f"{asked}; {verdict}, {scope}", checked, blocks)

    def _checked(self) -> Checked:
        failed = tuple(
            f"{check.name} on channel {name}"
            for name, plan in zip(self.description.names, self._plans, strict=True)
            for check in plan.outcome.checks
            if not check.passed
        )
        count = sum(len(plan.outcome.checks) for plan in self._plans)
        return Checked(not failed, count, sum(plan.checked for plan in self._plans), failed)


def prd_in_words(prd: float) -> str:
    return f"PRD {prd:g} with the fewest bits; weak bands may be dropped, velocity among them"


def warn_if_limited(info: Info) -> bool:
    if info.limited:
        share = sum(stop - start for _, start, stop in info.limited) / info.samples / info.channels
        warn(f"--bitrate lowered the quality in {share:.0%} of the recording; info says where")
    return bool(info.limited)


def warn_of_prd(info: Info, prd: float) -> None:
    if (worst := max(each or 0 for each in info.channel_prd)) > _PRD_TOLERANCE * prd:
        warn(
            f"PRD {prd:g} is beyond this codec's arithmetic on this signal, which gave {worst:.2f}"
        )


def _about(middle: int, size: int, run: range) -> range:
    first = max(min(middle - size // 2, run.stop - size), run.start)
    return range(first, min(first + size, run.stop))


def _shortened(channel: Channel) -> Channel:
    """Enough to have everything compiled."""
    run = max(channel.runs, key=len, default=range(0))[:256]
    return Channel(channel.samples[run.start : run.stop], [range(len(run))] * bool(run), 0, 0)
