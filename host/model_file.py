"""Models in files, and the one that a caller's options name."""

import os

from vibzip.host.codecs.versions import codec_of, read_record
from vibzip.host.container import container
from vibzip.host.container.container import MODEL_MAGIC, RECORDING_MAGIC, Entry
from vibzip.host.output import PathLike, replacing, require_no_recording
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.serialised import BUILT_IN, from_bytes, to_bytes
from vibzip.model.errors import InputError
from vibzip.model.tuned.stand_in import for_gateware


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
        if found and (stored := container.model_in(found)):
            return from_bytes(stored)
        if found and found.kind == Entry.DESCRIPTION:
            description = read_record(found.content).description
            if model := codec_of(description).built_in(description.model):
                return model
        raise InputError(f"the model in {source} is cut or damaged; copy or train it again")


def choose_model(model: Model | PathLike | None, codec: str | None) -> Model:
    """What `encode` runs."""
    if model is None and (codec or "mdct") in BUILT_IN:
        return BUILT_IN[codec or "mdct"]
    if model is not None and codec is None:
        return load_model(model)
    raise InputError(f"give either --model, or --codec {', '.join(BUILT_IN)}")


def gateware_model(model: Model | PathLike | None, codec: str | None) -> Model:
    """What a node runs."""
    return for_gateware(choose_model(model, codec))
