"""Reads a mesh or a point cloud, in its own units and axes."""

import logging
import re
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from visloco.runtime.errors import InputError
from visloco.runtime.extras import install_command
from visloco.runtime.record_types import Floats, Integers

MAX_SCAN_BYTES = 1 << 30
MAX_POINTS = 30_000_000
MESH_TYPES = (".ply", ".obj", ".stl", ".off", ".glb")
TEXT_TYPES = (".xyz", ".pts", ".csv", ".txt", ".asc")
_STARTS_WITH_POINT = re.compile(r'\s*"?([-+]?[\d.][^\s,;]*|nan)[\s,;]+\S', re.IGNORECASE)


class Scan(NamedTuple):
    points: Floats
    triangles: Integers  # Rows of three indices into `points`. A point cloud has none.


def read_scan(path: Path) -> Scan:
    """An InputError gives the cause, but not the file."""
    suffix = path.suffix.lower()
    if suffix not in MESH_TYPES + TEXT_TYPES:
        raise InputError(f"the name must end in one of {', '.join(MESH_TYPES + TEXT_TYPES)}")
    try:
        if path.stat().st_size > MAX_SCAN_BYTES:
            raise InputError(f"larger than the limit of {MAX_SCAN_BYTES >> 30} GB")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            scan = _read_text(path) if suffix in TEXT_TYPES else _read_mesh(path)
    except OSError as error:
        raise InputError(error.strerror) from None
    if len(scan.points) > MAX_POINTS:
        raise InputError(f"it has more than the limit of {MAX_POINTS:,} points")
    if not np.isfinite(scan.points).all(axis=1).any():
        raise InputError("it holds no points")
    return scan


def _read_text(path: Path) -> Scan:
    """Each line is a point. Its first three numbers are x, y and z, unless a heading names the columns."""
    with path.open(encoding="utf-8-sig") as file:
        try:
            first, columns = _first_point(file)
            if re.search(r'\d,\d+"?[ \t;]+"?[-+]?\d', first):
                raise InputError("its numbers have decimal commas; write them with decimal points")
            points = np.loadtxt(
                chain([first], filter(str.strip, file)),
                delimiter=next((mark for mark in ";," if mark in first), None),
                quotechar='"',
                usecols=columns,
                ndmin=2,
                max_rows=MAX_POINTS + 1,
            )
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text; save it as UTF-8") from None
        except ValueError as error:
            raise InputError(f"each line must have three numbers, x, y and z: {error!s:.120}") from None
    return Scan(points, np.zeros((0, 3), np.int64))


def _first_point(lines: Iterator[str]) -> tuple[str, list[int]]:
    """Read through the heading. Return the line after it, and the columns of x, y and z."""
    columns = [0, 1, 2]
    for line in lines:
        if _STARTS_WITH_POINT.match(line):
            return line, columns
        cells = re.split("[,;]", line) if re.search("[,;]", line) else line.lstrip("#/ ").split()
        names = [cell.strip('#/" \t\n').lower() for cell in cells]
        if {"x", "y", "z"} <= set(names):
            columns = [names.index(axis) for axis in "xyz"]
    return "", columns


def _read_mesh(path: Path) -> Scan:
    try:
        import trimesh
    except ModuleNotFoundError:
        raise InputError(f"reading it needs trimesh; run {install_command('scan')}") from None
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    points, triangles, count = [np.zeros((0, 3))], [np.zeros((0, 3), np.int64)], 0
    with path.open("rb") as file:
        try:
            scene = trimesh.load_scene(file, path.suffix[1:].lower(), process=False, skip_materials=True)
            for node in scene.graph.nodes_geometry:
                transform, name = scene.graph[node]
                geometry = scene.geometry[name]
                faces = np.asarray(getattr(geometry, "faces", ()), np.int64).reshape(-1, 3)
                if len(faces) and not 0 <= faces.min() <= faces.max() < len(geometry.vertices):
                    raise IndexError
                points.append(trimesh.transform_points(geometry.vertices, transform))
                is_mirrored = np.linalg.det(transform) < 0
                triangles.append(count + (faces[:, ::-1] if is_mirrored else faces))
                count += len(geometry.vertices)
                if count > MAX_POINTS:
                    break
        except Exception:  # The readers raise a dozen kinds, by which byte is wrong.
            raise InputError(f"it is damaged, or is not a {path.suffix[1:].upper()} file") from None
    return Scan(np.concatenate(points), np.concatenate(triangles))
