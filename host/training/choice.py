"""Trains a tuned codec, and picks the one that takes the fewest bits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vibzip.host import progress
from vibzip.host.recording import Recording, release
from vibzip.host.training.blocks import UNKNOWN_RATE
from vibzip.host.training.fitting import Stretch, encoded, fit
from vibzip.host.training.rotations import train_basis
from vibzip.model.errors import InputError
from vibzip.model.format1 import generic
from vibzip.model.format1.models import Tuned, matrix_fields
from vibzip.model.format1.parsing import statistics
from vibzip.model.stream.geometry import Geometry, Transform

FEWEST_SAMPLES = 2048
"""Of a channel."""
_MOST_SAMPLES = 400_000
_PIECE = 50_000
_GLANCE = 64
_HELD_BACK = 1 / 3
_FEWEST_BLOCKS = 2
_MANY_BURSTS, _BURST_SAMPLES = 24, range(256, 12_288)
"""So many stretches of such a length count as one long one, and are held back whole."""
_USUAL_MARGIN = 0.1
"""In octaves of PRD. More than that is the signal's doing."""
_SLOPE = 0.7
"""Halving the PRD costs about this share of the bits again, and at most one a sample."""
_LADDER = (2, 6, generic.USUAL_PRD)
"""Every model also gets tables for these, so that it serves any `--prd` later."""


def train(
    recordings: Sequence[Recording],
    candidates: Sequence[Geometry],
    prd: float | None,
    seed: int,
    show_progress: bool,
) -> Tuned:
    stretches = _stretches(recordings)
    longest = max(len(stretch.samples) for stretch in stretches)
    # A block that the data cannot fill cannot be judged on it.
    room = longest if _are_bursts(stretches) else longest * _HELD_BACK
    judged = [each for each in candidates if each.block * _FEWEST_BLOCKS <= room]
    with progress.bar("Training", len(judged) + 1, "model", show_progress) as advance:
        bits = {}
        for geometry in judged if len(judged) > 1 else ():
            bits[geometry] = _held_back_bits(geometry, stretches, judged, prd, seed)
            advance(1)
        chosen = min(bits, key=bits.__getitem__) if bits else (judged or candidates)[0]
        prds = {prd, *(each for each in _LADDER if not prd or not 2 / 3 < each / prd < 3 / 2), None}
        model = fit(_start(chosen, stretches, prd, seed), stretches, list(prds))
    return replace(model, prd=prd and float(prd), reason=_reason(bits, prd))


def _are_bursts(stretches: Sequence[Stretch]) -> bool:
    lengths = [len(each.samples) for each in stretches if len(each.samples) >= _BURST_SAMPLES.start]
    return len(lengths) >= _MANY_BURSTS and max(lengths) in _BURST_SAMPLES


def _stretches(recordings: Sequence[Recording]) -> list[Stretch]:
    """The channels that vary; of much data, pieces from all over every one of them."""
    whole = [
        Stretch(channel, recording.rate or UNKNOWN_RATE)
        for recording in recordings
        for channel in recording.samples.T
    ]
    longest = max(len(stretch.samples) for stretch in whole)
    if longest < FEWEST_SAMPLES and not _are_bursts(whole):
        raise InputError(
            f"too little data to train on: {longest} samples a channel, and at least "
            f"{FEWEST_SAMPLES} are needed; give a longer recording, or encode with no model"
        )
    total = sum(len(stretch.samples) for stretch in whole)
    if total > _MOST_SAMPLES:
        whole = [
            Stretch(piece, rate)
            for samples, rate in whole
            for piece in np.array_split(samples, -(-len(samples) // _PIECE))
        ]
    varied = [each for each in whole if _varies(each.samples)]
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


def _start(geometry: Geometry, stretches: Sequence[Stretch], prd: float | None, seed: int) -> Tuned:
    if geometry.transform == Transform.MDCT:
        return generic.mdct(geometry.block)
    basis = train_basis(stretches, prd or generic.USUAL_PRD, seed)
    return replace(generic.folded(), **matrix_fields(basis))


def _held_back_bits(
    geometry: Geometry,
    stretches: Sequence[Stretch],
    rivals: Sequence[Geometry],
    prd: float | None,
    seed: int,
) -> float:
    """Both parts are whole blocks of every rival, so that none pays for padding."""
    unit = max(rival.block for rival in rivals)
    seen, unseen = [], []
    bursts = _are_bursts(stretches)
    stretches = [each for each in stretches if len(each.samples) >= unit]
    for number, (samples, rate) in enumerate(stretches):
        blocks = len(samples) // unit
        kept = (blocks - round(blocks * _HELD_BACK)) * unit
        if bursts and len(stretches) > 2:
            kept = blocks * unit * (number < len(stretches) * (1 - _HELD_BACK) - 0.5)
        seen.append(Stretch(samples[:kept], rate))
        unseen.append(Stretch(samples[kept : blocks * unit], rate))
    model = fit(_start(geometry, seen, prd, seed), seen, [prd])
    segments = list(encoded(model, unseen, prd))
    bits = 8 * sum(len(packed) for packed, _ in segments) / sum(length for _, length in segments)
    if prd:
        # On little data the control stays a varying way under its target. Credit what that cost.
        said = [statistics(*segment) for segment in segments]
        shares = [each.error / each.variation for each in said if each.error and each.variation]
        margin = np.mean(np.log2(shares)) / 2 - np.log2(prd / 100) if shares else 0
        bits += float(np.clip(margin, -_USUAL_MARGIN, _USUAL_MARGIN)) * min(bits * _SLOPE, 1)
    return bits


def _reason(bits: dict[Geometry, float], prd: float | None) -> str:
    if not bits:
        return ""
    quality = f"PRD {prd:g}" if prd else "the default quality"
    ranking = ", ".join(f"{each} {bits[each]:.2f}" for each in sorted(bits, key=bits.__getitem__))
    return f"it took the fewest bits a sample at {quality}, on data held back: {ranking}"
