"""Named arrays, numbers and texts in nested groups, as most binary formats hold them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vibzip.host.formats.contents import Rates
from vibzip.host.formats.spool import blocks_of

Place = tuple[str, ...]


class Variable(NamedTuple):
    place: Place
    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Callable[[], Iterable[np.ndarray]]
    """Consecutive rows, read only when called."""
    whole: Callable[[], np.ndarray | None] = lambda: None
    """All of it, where that takes no copy."""


@dataclass
class Tree:
    """An attribute is kept as a number or a text at a place inside its owner's."""

    separator: str = "."
    variables: list[Variable] = field(default_factory=list)
    numbers: dict[Place, float] = field(default_factory=dict)
    texts: dict[Place, list[str]] = field(default_factory=dict)
    rates: dict[Place, Rates] = field(default_factory=dict)
    """Of the variables whose rate the format itself defines."""
    left_out: dict[str, str] = field(default_factory=dict)

    def name(self, place: Place) -> str:
        return self.separator.join(place)

    def leave_out(self, place: Place, why: str) -> None:
        self.left_out[self.name(place)] = why

    def add_variable(self, variable: Variable) -> None:
        place, shape, dtype, *_ = variable
        if 0 in shape:
            self.leave_out(place, "empty")
        elif dtype.kind in "iufMm":
            self.variables.append(variable)
        else:
            self.leave_out(place, "complex" if dtype.kind == "c" else "not numbers")

    def add(self, place: Place, value: Any) -> None:
        """Flatten a value in memory. Structs and cells give `bearing.gs` and `runs.2.x`."""
        if (texts := _texts(value)) is not None:
            self.texts[place] = texts
            self.leave_out(place, "text")
        elif isinstance(value, dict):
            for key, inner in value.items():
                self.add((*place, key), inner)
        elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            for number, inner in enumerate(value if isinstance(value, list) else value.flat, 1):
                self.add((*place, str(number)), inner)
        elif not isinstance(value, np.ndarray | np.generic | int | float):
            self.leave_out(place, "not a plain array")
        elif fields := np.asarray(value).dtype.names:
            self.add(place, {name: np.asarray(value)[name] for name in fields})
        else:
            array = np.atleast_1d(np.squeeze(value))
            blocks = partial(blocks_of, array)
            self.add_variable(Variable(place, array.shape, array.dtype, blocks, lambda: array))

    def add_attributes(self, place: Place, attributes: Mapping[str, Any]) -> None:
        for key, value in attributes.items():
            if (texts := _texts(value)) is not None:
                self.texts[*place, key] = texts
                value = texts[0] if len(texts) == 1 else None
            try:
                self.numbers[*place, key] = float(np.asarray(value).item())
            except (TypeError, ValueError):
                continue


def _texts(value: Any) -> list[str] | None:
    """The strings of a string or of an array of them; None for anything else."""
    if isinstance(value, str | bytes):
        return [(value.decode(errors="replace") if isinstance(value, bytes) else value).strip()]
    if isinstance(value, np.ndarray) and value.dtype.kind in "USO":
        value = value.ravel().tolist() or [""]  # MATLAB's '' is an empty array
    if not isinstance(value, list) or not value:
        return None
    parts = [_texts(inner) for inner in value]
    return [text for part in parts for text in part or ()] if all(parts) else None
