"""What a command gives back."""

from typing import Any, NamedTuple


class Result(NamedTuple):
    facts: dict[str, Any]
    """For --json."""
    text: str
    exit_code: int = 0
