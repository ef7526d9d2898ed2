"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vibzip.host.formats.extensions import is_recording
from vibzip.model.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block ends without an exception."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist")
    if os.path.lexists(target) and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file; give a file's name")
    draft = target.with_name(f".vibzip-{secrets.token_hex(6)}.part")
    try:
        with draft.open("x+b") as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def require_distinct(*paths: PathLike | None) -> None:
    """Refuse a call in which an output would take the place of an input or of another output."""
    seen = set()
    for path in filter(None, paths):
        if (resolved := Path(os.path.realpath(path))) in seen:
            raise InputError(f"{path} is named twice and would be overwritten; choose another name")
        seen.add(resolved)


def require_no_recording(*paths: PathLike | None) -> None:
    """Refuse to put a model or a compressed file in a recording's place, as `-o *.csv` would."""
    for path in filter(None, paths):
        if is_recording(path) and Path(path).exists():
            raise InputError(
                f"{path} looks like a recording and would be lost; choose another name"
            )
