"""Models as bytes: a line of JSON, then the arrays that it lists. Data only: no code runs."""

import hashlib
import json
import math
import re
from weakref import WeakKeyDictionary

import numpy as np

from vibzip.model.codecs.aedcst import AeDcst
from vibzip.model.codecs.base import Model
from vibzip.model.codecs.cs import Projection
from vibzip.model.codecs.lapped import models as lapped
from vibzip.model.codecs.raw import Raw
from vibzip.model.errors import InputError
from vibzip.model.format1.models import Folded, Mdct

_CLASSES: dict[str, type[Model]] = {
    "aedcst": AeDcst,
    "cs": Projection,
    "raw": Raw,
    "mdct": Mdct,
    "folded": Folded,
    "mdct2": lapped.Mdct,
    "aedcst2": lapped.Aedcst,
}
"""By the name that a file gives each. One codec may have several."""
BUILT_IN: dict[str, Model] = {"mdct": lapped.Mdct(), "aedcst": lapped.Aedcst(), "raw": Raw()}
"""The model of each codec that needs no training."""
_ORIGINALS: WeakKeyDictionary[Model, bytes] = WeakKeyDictionary()
"""The bytes that each model was read from. Streams name it by those, and another release might
write the same model differently."""
_NUMBER_TYPE = re.compile(r"[<|][iuf][1248]")


def to_bytes(model: Model) -> bytes:
    if model in _ORIGINALS:
        return _ORIGINALS[model]
    values = model.values()
    arrays = {
        name: value.astype(value.dtype.newbyteorder("<"))
        for name, value in values.items()
        if isinstance(value, np.ndarray)
    }
    header = {
        "codec": next(name for name, kind in _CLASSES.items() if type(model) is kind),
        "scalars": {name: value for name, value in values.items() if name not in arrays},
        "arrays": [[name, array.dtype.str, array.shape] for name, array in arrays.items()],
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    return b"".join([text, b"\n", *(array.tobytes() for array in arrays.values())])


def from_bytes(content: bytes) -> Model:
    text, _, data = content.partition(b"\n")
    try:
        header = json.loads(text)
        if header["codec"] not in _CLASSES:
            raise InputError("the model is of a codec that this vibzip does not know; upgrade it")
        values, offset = dict(header["scalars"]), 0
        for name, dtype, shape in header["arrays"]:
            # numpy would parse any text as a type, and a product would repeat a text or a list.
            if not (_NUMBER_TYPE.fullmatch(dtype) and all(type(side) is int for side in shape)):
                raise ValueError
            values[name] = (
                np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape).copy()
            )
            offset += values[name].nbytes
        model = _CLASSES[header["codec"]](**values)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise InputError("the model is malformed; train it again") from None
    _ORIGINALS[model] = content
    return model


def fingerprint(content: bytes) -> bytes:
    """What a stream names its model by."""
    return hashlib.sha256(content).digest()[:8]


def fingerprint_of(model: Model) -> bytes:
    return fingerprint(to_bytes(model))
