"""National Instruments' TDMS files."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vibzip.host.formats import clock
from vibzip.host.formats.binary import variables
from vibzip.host.formats.binary.tree import Tree, Variable
from vibzip.host.formats.contents import Contents
from vibzip.host.formats.extra import library
from vibzip.host.formats.spool import VALUES_PER_BLOCK
from vibzip.model.errors import InputError


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    nptdms = library("nptdms")
    # Given a name, npTDMS would trust a .tdms_index beside the file, which may be stale.
    with path.open("rb") as file, _refusing_doubts():
        tdms, tree = nptdms.TdmsFile.open(file), Tree("/")
        if tdms.file_status.incomplete_final_segment:
            raise InputError("it is cut short or was never closed; copy or export it again")
        tree.add_attributes((), tdms.properties)
        for group in tdms.groups():
            tree.add_attributes((group.name,), group.properties)
            for channel in group.channels():
                _add(tree, channel)
        yield _without_groups(variables.contents(tree), tree)


def _add(tree: Tree, channel: Any) -> None:
    place, properties = (channel.group_name, channel.name), channel.properties
    axis = properties.get("wf_xunit_string") or "s"
    if axis.casefold() not in clock.SECONDS_PER:
        tree.leave_out(place, f"a function of {axis}, not of time")
        return
    tree.add_attributes(place, properties)
    step = properties.get("wf_increment", clock.LABVIEW_UNTIMED)
    if step != clock.LABVIEW_UNTIMED and (rate := clock.rate_from_step(f"{step:.11e}", axis)):
        tree.rates[place] = {f"wf_increment of {channel.name}": rate}
    tree.add_variable(Variable(place, (len(channel),), channel.dtype, partial(_blocks, channel)))


def _blocks(channel: Any) -> Iterator[np.ndarray]:
    """By the file's own chunks, since a slice reads each one that it touches in full."""
    parts, count = [], 0
    for chunk in channel.data_chunks():
        parts.append(chunk[:])
        count += len(chunk)
        if count >= VALUES_PER_BLOCK:
            yield np.concatenate(parts) if len(parts) > 1 else parts[0]
            parts, count = [], 0
    if parts:
        yield np.concatenate(parts)


def _without_groups(contents: Contents, tree: Tree) -> Contents:
    """A channel goes by its own name, unless another group has one of that name too."""
    uses = Counter(variable.place[-1] for variable in tree.variables)
    short = {tree.name(v.place): v.place[-1] for v in tree.variables if uses[v.place[-1]] == 1}
    signals = [s._replace(name=short.get(s.name, s.name)) for s in contents.signals]
    return contents._replace(signals=signals)


@contextmanager
def _refusing_doubts() -> Iterator[None]:
    """npTDMS only logs a cut segment or a scaling that it lacks, and goes on without them."""

    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            cause = record.getMessage().partition(",")[0].partition(". ")[0]
            raise InputError(f"it cannot be read in full ({cause}); copy or export it again")
        return True

    loggers = [logging.getLogger(f"nptdms.{x}") for x in ("reader", "tdms_segment", "scaling")]
    for logger in loggers:
        logger.addFilter(refuse)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(refuse)
