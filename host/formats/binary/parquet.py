"""Parquet tables, with the rate in the table's metadata and each unit in its column's."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from vibzip.host.formats.binary import variables
from vibzip.host.formats.binary.tree import Tree, Variable
from vibzip.host.formats.contents import Contents
from vibzip.host.formats.extra import library
from vibzip.host.formats.outline import TIME_HEADING, Outline
from vibzip.host.formats.spool import VALUES_PER_BLOCK
from vibzip.host.formats.text.layout import split_headings
from vibzip.model.errors import InputError


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    parquet, tree = library("pyarrow.parquet"), Tree()
    # By default, whole row groups would be held, and all of them at once.
    buffering = {"pre_buffer": False, "buffer_size": 1 << 16}
    with path.open("rb") as raw, parquet.ParquetFile(raw, **buffering) as file:
        schema = file.schema_arrow
        _require_distinct(schema.names, "rename one")
        metadata = _metadata(schema)
        tree.add_attributes((), metadata | json.loads(metadata.get("PANDAS_ATTRS", "{}")))
        for field, name, unit in zip(schema, *split_headings(schema.names), strict=True):
            attributes = _metadata(field)
            if {"unit", "units"} & attributes.keys():
                name = field.name
            tree.add_attributes(
                (name,), attributes | ({"unit": unit} if name != field.name else {})
            )
            shape, blocks = (file.metadata.num_rows,), partial(_blocks, file, field.name)
            tree.add_variable(Variable((name,), shape, _dtype(field.type), blocks))
        yield variables.contents(tree)


def write(file: BinaryIO, chunks: Iterable[np.ndarray], outline: Outline) -> None:
    arrow, parquet = library("pyarrow"), library("pyarrow.parquet")
    _, rate, names, units, position = outline
    _require_distinct([TIME_HEADING, *names], "write .mat or .csv instead")
    fields = [
        arrow.field(name, arrow.float64(), metadata={"unit": unit})
        for name, unit in zip(names, units, strict=True)
    ]
    schema = arrow.schema([(TIME_HEADING, arrow.float64()), *fields], {"sample_rate": repr(rate)})
    # Samples neither repeat nor compress, and trying takes most of the time.
    with parquet.ParquetWriter(file, schema, use_dictionary=False, compression="none") as writer:
        for group in _row_groups(chunks):
            times = (position + np.arange(group.shape[1])) / rate
            writer.write_table(arrow.table([times, *group], schema=schema))
            position += len(times)


def _row_groups(chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """As (channels, n). Each write makes a row group, and small ones are slow to read."""
    parts, count = [], 0
    for chunk in chunks:
        parts.append(chunk.T)
        count += chunk.size
        if count >= VALUES_PER_BLOCK:
            yield np.hstack(parts)
            parts, count = [], 0
    if count:
        yield np.hstack(parts)


def _require_distinct(names: list[str], cure: str) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Parquet cannot tell two columns named {name} apart; {cure}")


def _metadata(owner: Any) -> dict[str, Any]:
    return {key.decode(errors="replace"): value for key, value in (owner.metadata or {}).items()}


def _dtype(kind: Any) -> np.dtype:
    types = library("pyarrow").types
    if types.is_timestamp(kind) or types.is_duration(kind):
        return np.dtype(f"m8[{kind.unit}]")
    if types.is_decimal(kind):
        return np.dtype(float)
    numeric = types.is_integer(kind) or types.is_floating(kind)
    return np.dtype(kind.to_pandas_dtype() if numeric else object)


def _blocks(file: Any, name: str) -> Iterator[np.ndarray]:
    row = 0
    for batch in file.iter_batches(VALUES_PER_BLOCK, columns=[name]):
        column = batch.column(name)
        if column.null_count:
            raise InputError(
                f"column {name} has no value in row {row + column.is_null().index(True).as_py()} "
                "(counted from 0); repair it, or choose other channels with --channel"
            )
        yield column.to_numpy(zero_copy_only=False).astype(_dtype(column.type), copy=False)
        row += len(column)
