"""Errors that reach a person as one line, without a traceback."""

from collections.abc import Iterable


class VislocoError(Exception):
    """A run or a request failed. `faults` has the names of the robot's faults that caused it, if any did."""

    exit_status = 1

    def __init__(self, *reason: object, faults: Iterable[str] = ()) -> None:
        super().__init__(*reason)
        self.faults = list(faults)


class InputError(VislocoError):
    """Bad usage, settings or input file. Nothing was started."""

    exit_status = 2


def check_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Return `name` in lower case, or refuse it and list the valid ones."""
    choices = list(valid)
    if name.lower() not in choices:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")
    return name.lower()
