"""Errors that reach a person as one line, without a traceback."""

from collections.abc import Iterable


class VislocoError(Exception):
    """A run or a request failed."""

    exit_status = 1


class InputError(VislocoError):
    """Bad usage, settings or input file. Nothing was started."""

    exit_status = 2


def check_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Return `name` in lower case, or refuse it and list the valid ones."""
    choices = list(valid)
    if name.lower() not in choices:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")
    return name.lower()
