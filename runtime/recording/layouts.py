"""Record layouts as a file holds them: without padding, described by name, and as ROS 1 messages.

A ROS 1 message of fixed arrays is a packed little-endian struct, so the same bytes are a NumPy record for
us and a message with a schema for Foxglove.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import cache, reduce
from operator import getitem
from typing import Any, cast

import numpy as np

from visloco.runtime.record_types import Layout, Records

FieldPath = tuple[str, ...]

MAX_RECORD_BYTES = 16 << 20
ROS_DIVIDER = "=" * 80


def describe(layout: Layout) -> list[Any]:
    """JSON for each field: its name, its type or its own fields, and its shape."""
    fields = [(name, layout[name].base, layout[name].shape) for name in layout.names or ()]
    return [[name, describe(base) if base.names else base.name, list(shape)] for name, base, shape in fields]


def from_description(fields: list[Any]) -> Layout:
    """The packed layout. Raises ValueError or TypeError unless it is a record of plain numbers."""
    layout = np.dtype([(name, _field_type(kind), tuple(shape)) for name, kind, shape in fields])
    if not 0 < layout.itemsize <= MAX_RECORD_BYTES:
        raise ValueError(f"a record of {layout.itemsize} bytes")
    return layout


def _field_type(kind: Any) -> Layout:
    if isinstance(kind, list):
        return from_description(kind)
    number: Layout = np.dtype(kind)
    if number.kind not in "biuf":
        raise ValueError(f"a field of type {kind}")
    return number.newbyteorder("<")


def packed(layout: Layout, narrowed: Collection[FieldPath] = ()) -> Layout:
    """The layout without padding. It keeps its record classes, and the `narrowed` floats get 32 bits."""
    fields = []
    for name in layout.names or ():
        base, inner = layout[name].base, [path[1:] for path in narrowed if path[0] == name]
        fields.append(
            (name, packed(base, inner) if base.names else "f4" if inner else base, layout[name].shape)
        )
    return np.dtype((layout.type, fields))


def from_leaves(
    types: Mapping[FieldPath, np.dtype[Any]], shapes: Mapping[FieldPath, tuple[int, ...]]
) -> Layout:
    """The packed layout that has these fields of numbers. An array of records becomes a record of arrays."""

    def members(group: FieldPath) -> list[Any]:
        paths = dict.fromkeys(path[: len(group) + 1] for path in shapes if path[: len(group)] == group)
        return [
            [path[-1], types[path].name, shapes[path]] if path in shapes else [path[-1], members(path), []]
            for path in paths
        ]

    return from_description(members(()))


@cache
def leaves(layout: Layout) -> dict[FieldPath, tuple[int, ...]]:
    """Each field of numbers, however deep, with its shape in one record."""
    return dict(_leaves(layout, (), ()))


def _leaves(layout: Layout, path: FieldPath, shape: tuple[int, ...]) -> Iterator[tuple[FieldPath, Any]]:
    if not layout.names:
        yield path, shape
    for name in layout.names or ():
        yield from _leaves(layout[name].base, (*path, name), shape + layout[name].shape)


def field(records: Any, path: FieldPath) -> Any:
    """A nested field of one record, or of an array of them."""
    return reduce(getitem, path, records)


def missing(given: Layout, wanted: Layout) -> list[FieldPath]:
    """The fields of `wanted` that `given` lacks, or has in another shape."""
    return [path for path, shape in leaves(wanted).items() if leaves(given).get(path) != shape]


def copy_by_name(source: Records[Any], target: Records[Any]) -> None:
    """Copy the fields that both have. Those that `source` lacks keep their values."""
    given = leaves(source.dtype)
    with np.errstate(all="ignore"):  # What does not fit 32 bits becomes infinite.
        for path, shape in leaves(target.dtype).items():
            if given.get(path) == shape:
                field(target, path)[...] = field(source, path)


def convert(records: Records[Any], layout: Layout) -> Records[Any]:
    """The records in another layout. Fields that they lack are zero."""
    if records.dtype == layout:
        # Equal layouts may differ in their record classes.
        return cast(Records[Any], records.view(layout))
    converted = cast(Records[Any], np.zeros(len(records), layout))
    copy_by_name(records, converted)
    return converted


def ros_schema(name: str, layout: Layout) -> str:
    """The message definition. ROS arrays have one dimension, so a comment gives the shape."""
    return f"\n{ROS_DIVIDER}\n".join(_ros_types(name, layout)).removeprefix(f"MSG: {name}\n") + "\n"


def _ros_types(name: str, layout: Layout) -> list[str]:
    lines, nested = [f"MSG: {name}"], []
    for member in layout.names or ():
        base, shape = layout[member].base, layout[member].shape
        kind = name + member.title().replace("_", "") if base.names else base.name
        nested += _ros_types(kind, base) if base.names else []
        count = f"[{math.prod(shape)}]" if shape else ""
        comment = f"  # {' x '.join(map(str, shape))}" if len(shape) > 1 else ""
        lines.append(f"{kind}{count} {member}{comment}")
    return ["\n".join(lines), *nested]
