"""Failures that a user can cure. Each message names the cause and, where there is one, the cure."""


class VibzipError(Exception):
    """The base of every failure that vibzip reports on purpose."""

    exit_code = 1


class InputError(VibzipError, ValueError):
    """A recording, model, file or option that cannot be used as given."""

    exit_code = 2


class DeviceError(VibzipError):
    """A node that does not answer, or answers wrongly."""

    exit_code = 3


class ToolError(VibzipError):
    """A tool that is missing or that failed, a missed clock included."""

    exit_code = 4


class VibzipWarning(UserWarning):
    """A result that is usable, but worse than the caller may assume."""
