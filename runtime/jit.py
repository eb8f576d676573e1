"""Numba kernels, cached on disk under a digest of their source and of all they import.

Numba's own cache looks only at the file that defines a function, so it would keep the old code and
constants of every other file that the function uses.
"""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import UserProvidedCacheLocator

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (visloco[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def cache_root() -> Path:
    """systemd's cache folder, else the user's, else a temporary one that lasts for this process."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    root = Path(os.environ.get("CACHE_DIRECTORY") or Path(user_cache, "visloco"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return Path(_scratch().name)
    return root


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="visloco-")


@cache
def _digest(module_name: str) -> str:
    source = Path(sys.modules[module_name].__file__ or "").read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for parent, names in _IMPORT.findall(source):
        for imported in (parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))):
            if getattr(sys.modules.get(imported), "__file__", None) and imported != module_name:
                digest.update(_digest(imported).encode())
    return digest.hexdigest()[:16]


class SourceLocator(UserProvidedCacheLocator):  # type: ignore[misc]
    """Tells Numba where a kernel's machine code lives, and when it is out of date."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._module = function.__module__

    def get_cache_path(self) -> str:
        return str(cache_root() / "kernels" / f"{self._module}-{_digest(self._module)}")

    def get_source_stamp(self) -> str:
        return _digest(self._module)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "SourceLocator":
        return cls(function, file)


def _compile(function: Function, **options: Any) -> Function:
    others, numba.config.CACHE_LOCATOR_CLASSES = (
        numba.config.CACHE_LOCATOR_CLASSES,
        f"{__name__}.SourceLocator",
    )
    try:
        # Without Numba's runtime a kernel cannot allocate, and spends nothing on reference counts.
        compiler = numba.njit(cache=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = others


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It cannot allocate, and division by zero gives inf or NaN."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and fused, so that its loops vectorise. NaN still spreads."""
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz"})
