"""The planted-tone check, which has to encode again as the file was encoded."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from vibzip.host.decoding.reader import decode
from vibzip.host.diagnosis import Check, planted_tones
from vibzip.host.encoding import encode
from vibzip.host.report.source import Quality
from vibzip.host.report.survey import Survey
from vibzip.model.codecs.base import Model
from vibzip.model.errors import VibzipWarning
from vibzip.model.metrics import prdn
from vibzip.model.tuned.setup import PRDS

_SHORTEST = 1 << 14
"""In fewer samples, the codec's own noise moves the measured tone by much of the limit."""
_TRIES = 4
_TOLERANCE = 0.05


def planted_tone(survey: Survey, model: Model | None, quality: Quality) -> Check | str:
    """The check, or the reason why it cannot be made."""
    if model is None or quality not in (Quality.DEFAULT, Quality.PRD):
        return "only for the tuned codecs"
    if survey.limited:
        return "the file does not record its --bitrate"
    (original, decoded), rate = survey.specimen, survey.info.rate
    if len(original) < _SHORTEST:
        return f"needs {_SHORTEST:,} samples without a gap"

    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=VibzipWarning),
    ):

        def round_trip(signal: np.ndarray, prd: float | None) -> np.ndarray:
            path = Path(folder, "tone.vibz")
            encode(signal, path, model=model, prd=prd, rate=rate)
            return decode(path).samples[:, 0]

        if quality == Quality.DEFAULT:
            return planted_tones(original, rate, partial(round_trip, prd=None))
        # Under drift, a file's PRD is far below the one asked for, and would flatter the codec.
        # So look for the setting that gives the file's own error on this stretch.
        prd = measured = prdn(original, decoded)
        for _ in range(_TRIES):
            prd = float(np.clip(prd, *PRDS))
            reached = prdn(original, round_trip(original, prd))
            if abs(reached - measured) <= _TOLERANCE * measured:
                return planted_tones(original, rate, partial(round_trip, prd=prd))
            prd *= measured / reached if reached else 2
    return "the file's --prd cannot be told"
