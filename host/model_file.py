"""Models in files, and the one that a caller's options name."""

import os

from vibzip.host.container import container
from vibzip.host.container.container import MODEL_MAGIC, RECORDING_MAGIC, Entry
from vibzip.host.output import PathLike, replacing, require_no_recording
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.serialised import BUILT_IN, from_bytes, to_bytes
from vibzip.model.errors import InputError


def save_model(model: Model, path: PathLike) -> None:
    """Write `model` to a file."""
    require_no_recording(path)
    with replacing(path) as file:
        file.write(container.signature(MODEL_MAGIC) + container.entry(Entry.MODEL, to_bytes(model)))


def load_model(source: Model | PathLike) -> Model:
    """The model in a model file or inside a .vibz file. A model is returned as it is."""
    if isinstance(source, Model):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError("give a model from vibzip.train, or the path of one")
    with container.map_file(source) as data:
        if not any(
            container.has_signature(data, m, source) for m in (MODEL_MAGIC, RECORDING_MAGIC)
        ):
            raise InputError(f"{source} is not a vibzip model; make one with vibzip train")
        found = next(container.entries(data), None)
        if not found or found.kind != Entry.MODEL:
            raise InputError(f"the model in {source} is cut or damaged; copy or train it again")
        return from_bytes(data[found.start : found.stop])


def choose_model(model: Model | PathLike | None, codec: str | None) -> Model:
    """What `encode` runs."""
    if model is None and (make := BUILT_IN.get(codec or "mdct")):
        return make()
    if model is not None and codec is None:
        return load_model(model)
    raise InputError(f"give either --model, or --codec {', '.join(BUILT_IN)}")
