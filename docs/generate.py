"""Writes the two reference pages from the source: `python docs/generate.py`. A test keeps them current."""

import inspect
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from visloco import client
from visloco.runtime.bus.rings import CameraStep, GroundMap, PolicyStep, ScoreMap, Tick, TraversabilityMap
from visloco.runtime.record_types import Layout, Record
from visloco.runtime.recording import channels

NOTICE = "`python docs/generate.py` writes this page from the source."
RECORDED: dict[str, tuple[str, type[Record]]] = {
    "tick": (channels.TICKS, Tick),
    "policy": (channels.STEPS, PolicyStep),
    "image/NAME": (channels.IMAGES["front"], CameraStep),
    "scores": (channels.SCORE_MAPS, ScoreMap),
    "ground": (channels.GROUND_MAPS, GroundMap),
    "traversability": (channels.TRAVERSABILITY, TraversabilityMap),
}


def declarations(kind: type) -> dict[str, tuple[str, str]]:
    """The type or value of each of a class's fields as it is written, and the comment beside it."""
    pattern = r"^    (\w+)(?::| =) ([^#\n]+?)(?:  # (.*))?$"
    return {
        name: (
            written.split(" = ")[0],
            "" if comment.startswith("noqa") else comment[:1].upper() + comment[1:],
        )
        for name, written, comment in re.findall(pattern, inspect.getsource(kind), re.MULTILINE)
    }


def table(*rows: tuple[str, str, str]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---|---|---|", *lines[1:]])


def call(name: str, function: Any) -> str:
    signature = re.sub(r"\b(?:\w+\.)+(?=[A-Z])", "", str(inspect.signature(function)))
    return name + re.sub(r"self(, )?", "", signature, count=1)


def describe_class(name: str, kind: Any) -> Iterator[str]:
    yield f"## {name}"
    if kind.__doc__ and not kind.__doc__.startswith(f"{name}("):  # A named tuple makes one up.
        yield inspect.cleandoc(kind.__doc__)
    if issubclass(kind, tuple | Enum):
        rows = [(f"`{field}`", f"`{written}`", note) for field, (written, note) in declarations(kind).items()]
        yield table(
            ("Field", "Type", "Note") if issubclass(kind, tuple) else ("Name", "Value", "Note"), *rows
        )
    elif not issubclass(kind, Exception):
        yield f"    {call(name, kind.__init__).removesuffix(' -> None')}"
        documented = [base for base in kind.__mro__[1:] if base.__name__ in client.__all__]
        for owner in [kind] if documented else kind.__mro__[::-1]:
            for method, function in vars(owner).items():
                if not method.startswith("_"):
                    yield f"### {name}.{method}\n\n    {call(method, function)}\n\n{inspect.getdoc(function)}"


def client_page() -> str:
    parts = ["# The client's reference", f"[The client's page](client.md) shows how to use these. {NOTICE}"]
    parts.append("A `Vector` is a list of floats. A `PerLeg` has a `Vector` for each of FR, FL, RR and RL.")
    classes = {name: kind for name in client.__all__ if inspect.isclass(kind := getattr(client, name))}
    for name in sorted(classes, key=lambda name: issubclass(classes[name], tuple | Enum)):
        parts += describe_class(name, classes[name])
    return "\n\n".join(parts) + "\n"


def recorded_fields(stored: Layout, kind: type[Record], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name in stored.names or ():
        if stored[name].names:
            yield from recorded_fields(stored[name], kind.layout[name].type, f"{prefix}{name}.")
        else:
            shape = "".join(f"[{size}]" for size in stored[name].shape)
            yield (
                f"`{prefix}{name}`",
                f"{stored[name].base}{shape}",
                declarations(kind).get(name, ("", ""))[1],
            )


def recording_page() -> str:
    parts = ["# A recording's fields", f"[Recording](recording.md#format) describes the format. {NOTICE}"]
    parts.append(
        "Every record has the `tick` of the run that it belongs to. Names end in their frame and unit,\n"
        "and [the client's conventions](client.md#conventions) hold here too. Modes, verbs, gaits and\n"
        "faults are numbers, and the metadata's `names` gives their words."
    )
    for title, (topic, kind) in RECORDED.items():
        parts += [
            f"## {title}",
            table(("Field", "Type", "Note"), *recorded_fields(channels.LAYOUTS[topic], kind)),
        ]
    return "\n\n".join(parts) + "\n"


PAGES = {"client-reference.md": client_page, "recording-fields.md": recording_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        Path(__file__).with_name(file_name).write_text(page(), encoding="utf-8")
