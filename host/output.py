"""Output files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vibzip.model.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block ends without an exception."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file; give a file's name")
    draft = target.with_name(f".vibzip-{secrets.token_hex(6)}.part")
    try:
        with draft.open("x+b") as file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def require_distinct(*paths: PathLike | None) -> None:
    """Refuse a call in which an output would take the place of an input or of another output."""
    seen = set()
    for path in filter(None, paths):
        if (resolved := Path(path).resolve()) in seen:
            raise InputError(f"{path} is named twice and would be overwritten; choose another name")
        seen.add(resolved)
