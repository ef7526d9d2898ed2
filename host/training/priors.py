"""Trains `mdct` and `aedcst`: a machine's spectrum, and the block that suits it on a node."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vibzip.host import progress
from vibzip.host.diagnosis import spectra
from vibzip.host.encoding.trials import Setting
from vibzip.host.recording import Recording, release
from vibzip.host.training.blocks import UNKNOWN_RATE
from vibzip.host.training.rotations import train_basis
from vibzip.model.codecs.lapped import config, learned
from vibzip.model.codecs.lapped.config import Config
from vibzip.model.codecs.lapped.models import Aedcst, Lapped, Mdct, prior_of
from vibzip.model.dsp import mdct
from vibzip.model.errors import InputError
from vibzip.model.stream.segments import LONGEST_SEGMENT

FEWEST_SAMPLES = 2048
"""Of a channel."""
_MOST_SAMPLES = 400_000
_PIECE = 50_000
_GLANCE = 64
_MANY_BURSTS, _SHORTEST_BURST = 24, 256
"""So many stretches of such a length count as one long one."""
_SMOOTHED_BINS = 33
_USUAL_PRD = 17


class Stretch(NamedTuple):
    """Successive samples of one channel."""

    samples: np.ndarray
    rate: float


def train(
    recordings: Sequence[Recording],
    codec: str | None,
    blocks: Sequence[int],
    prd: float | None,
    seed: int,
    show_progress: bool,
) -> Lapped:
    """`blocks` are the sizes that the model may have."""
    stretches = _stretches(recordings)
    model: Lapped = Mdct()
    longest = max(len(stretch.samples) for stretch in stretches)
    # A window is two blocks long.
    unit = max((block for block in blocks if 2 * block <= longest), default=blocks[0])
    least = min(blocks[0] if prd else config.SAFE_BLOCK, blocks[-1])
    blocks = [block for block in blocks if least <= block <= max(unit, least)]
    if codec == "aedcst":
        basis = train_basis([each.samples for each in stretches], prd or _USUAL_PRD, seed)
        model = Aedcst(**learned.matrix_fields(basis))
    bits = {}
    with progress.bar("Training", len(blocks), "block", show_progress) as advance:
        for block in blocks:
            bits[block] = _bits(model, block, stretches, unit, prd)
            advance(1)
    ranked, quality = sorted(bits, key=bits.__getitem__), f"PRD {prd:g}" if prd else "the default"
    ranking = ", ".join(f"{block} {bits[block]:.2f}" for block in ranked)
    reason = f"that block took the fewest bits a sample at {quality}: {ranking}" * (len(bits) > 1)
    prior = _prior(stretches, min(blocks[-1], 1 << (longest // 2).bit_length() - 1))
    return replace(model, prior=prior, block=ranked[0], prd=prd and float(prd), reason=reason)


def _bits(
    model: Lapped, block: int, stretches: Sequence[Stretch], unit: int, prd: float | None
) -> float:
    """With no prior, which would flatter the data that it came from. None pays for padding."""
    size = count = 0
    for samples, rate in stretches:
        frame = max(block, config.USUAL_FRAME)
        setting = Setting(
            Config(model=model, rate=rate, block=block, frame=frame, prd=prd), LONGEST_SEGMENT
        )
        length = len(samples) // unit * unit or len(samples)
        size, count = size + setting.size(samples, [range(length)]), count + length
    return 8 * size / count


def _prior(stretches: Sequence[Stretch], block: int) -> np.ndarray:
    """The mean spectrum under the codec's own window, less the detail that chance could explain."""
    rising = mdct.window(block)
    window, total, count = np.concatenate([rising, rising[::-1]]), np.zeros(block), 0.0
    # Half a bin's shift puts the FFT's bins where the MDCT has them.
    shifted = window * np.exp(-0.5j * np.pi * np.arange(2 * block) / block)
    for samples, _ in stretches:
        if len(samples) >= 2 * block:
            values = samples.astype(np.float64) - samples[0]
            values /= np.abs(values).max() or 1
            rows = np.lib.stride_tricks.sliding_window_view(values, 2 * block)[:: block // 2]
            rows = (rows - rows.mean(axis=1, keepdims=True)) * shifted
            powers = (np.abs(np.fft.fft(rows)[:, :block]) ** 2).mean(axis=0)
            windows = len(samples) / block - 1
            total += windows * powers / (powers.mean() or 1)
            count += windows
    logarithms = np.log(total / (total.max() or 1) + 1e-12)
    smooth = spectra.running_median(logarithms, min(_SMOOTHED_BINS, block // 16 | 1))
    # The logarithm of a mean of n powers varies by 1/n. Wiener's rule keeps what exceeds that.
    detail = logarithms - smooth
    local = np.convolve(detail**2, np.ones(5) / 5, "same")
    return prior_of(np.exp((smooth + detail * (1 - 1 / (count * local).clip(1))) / 2))


def _stretches(recordings: Sequence[Recording]) -> list[Stretch]:
    """The channels that vary; of much data, pieces from all over every one of them."""
    whole = [
        Stretch(channel, recording.rate or UNKNOWN_RATE)
        for recording in recordings
        for channel in recording.samples.T
    ]
    lengths = [len(stretch.samples) for stretch in whole]
    if max(lengths) < FEWEST_SAMPLES and sum(n >= _SHORTEST_BURST for n in lengths) < _MANY_BURSTS:
        raise InputError(
            f"too little data to train on: {max(lengths)} samples a channel, and at least "
            f"{FEWEST_SAMPLES} are needed; give a longer recording, or encode with no model"
        )
    if sum(lengths) > _MOST_SAMPLES:
        whole = [
            Stretch(piece, rate)
            for samples, rate in whole
            for piece in np.array_split(samples, -(-len(samples) // _PIECE))
        ]
    varied = [
        each for each in whole if len(each.samples) >= _SHORTEST_BURST and _varies(each.samples)
    ]
    if not varied:
        raise InputError("too little data to train on: give a recording that is not constant")
    share = _MOST_SAMPLES / sum(len(stretch.samples) for stretch in varied)
    if share >= 1:
        return varied
    # At random, since an even spacing could meet the same channel every time.
    count = max(round(share * len(varied)), 1)
    return [varied[n] for n in np.sort(np.random.default_rng(0).permutation(len(varied))[:count])]


def _varies(samples: np.ndarray) -> bool:
    """Nearly every signal shows it at once, so that a long file need not be read."""
    found = any(part.min() < part.max() for part in (samples[:_GLANCE], samples))
    release(samples)
    return found
