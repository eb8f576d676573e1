"""Numba kernels, cached on disk under a digest of their source and of all they import.

Numba's own cache looks only at the file that defines a function, so it would keep the old code and
constants of every other file that the function uses. It also trusts its files, and machine code that a
power cut has damaged would crash every start. Here each file has a checksum.
"""

import hashlib
import os
import pickle
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from llvmlite import ir
from numba.core import boxing, cgutils, pythonapi, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.core.serialize import dumps

Function = TypeVar("Function", bound=Callable[..., Any])

MAX_UNUSED_S = 30 * 86_400
_CHECKSUM_BYTES = 4
_IMPORT = re.compile(r"^from (visloco[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def cache_root() -> Path:
    """The cache folder that systemd gives, or else the user's, or else one that lasts for this process."""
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


@cache
def _cache_folder(module_name: str) -> Path:
    """The folder for one version of one module. Its time of change says when it was last used."""
    folder = cache_root() / "kernels" / f"{module_name}-{_digest(module_name)}"
    with suppress(OSError):
        os.utime(folder)
    return folder


@cache
def _drop_unused_folders() -> None:
    """Each upgrade leaves folders behind. This runs once in a process, and only if it compiles."""
    for folder in (cache_root() / "kernels").iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - MAX_UNUSED_S:
                shutil.rmtree(folder)


def _checksum(contents: bytes) -> bytes:
    return crc32(contents, 1).to_bytes(_CHECKSUM_BYTES, "little")  # From 1, so that zeros do not pass.


class _CheckedFiles:
    """Keeps one file for each signature of a kernel. A damaged file counts as absent, and is replaced."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def load(self, key: object) -> object:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(contents):
            return None
        stored_key, compiled = pickle.loads(contents)
        return compiled if stored_key == key else None

    def save(self, key: object, compiled: object) -> None:
        contents, draft = dumps((key, compiled)), Path(f"{self._stem}.{secrets.token_hex(8)}.tmp")
        try:
            draft.write_bytes(_checksum(contents) + contents)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(f"{numba.__version__} {key!r}".encode()).hexdigest()[:16]
        return Path(f"{self._stem}.{name}.nbc")


class _SourceLocator(UserProvidedCacheLocator):  # type: ignore[misc]
    """Tells Numba in which folder a kernel's machine code lives."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._module = function.__module__

    def get_cache_path(self) -> str:
        return str(_cache_folder(self._module))

    def get_source_stamp(self) -> str:
        return _digest(self._module)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_SourceLocator":
        return cls(function, file)


class _LocatedCacheImpl(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_SourceLocator,)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _LocatedCacheImpl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(_cache_folder(function.__module__) / self._impl.filename_base)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # A full disk only makes the next start slower.
            super().save_overload(signature, compiled)
            _drop_unused_folders()


def _unbox_record(kind: Any, record: Any, call: Any) -> Any:
    """Find a record's bytes. Numba's own way has NumPy describe every field in text, on every call."""
    view, integer = call.pyapi.alloca_buffer(), cgutils.int32_t
    signature = ir.FunctionType(integer, [record.type, view.type, integer])
    get_buffer = cgutils.get_or_insert_function(call.builder.module, signature, "PyObject_GetBuffer")
    status = call.builder.call(get_buffer, [record, view, integer(0)])  # 0 asks for the bytes alone.
    # A Py_buffer starts with the address of the bytes.
    address = call.builder.load(call.builder.bitcast(view, call.context.get_value_type(kind).as_pointer()))
    failed = cgutils.is_not_null(call.builder, status)
    return pythonapi.NativeValue(address, failed, cleanup=lambda: call.pyapi.release_buffer(view))


assert pythonapi._unboxers.functions[types.Record] is boxing.unbox_record  # Importing `boxing` put it there.
pythonapi._unboxers.functions[types.Record] = _unbox_record


def _compile(function: Function, **options: Any) -> Function:
    # Without Numba's runtime a kernel cannot allocate, and spends nothing on reference counts.
    dispatcher = numba.njit(error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = _KernelCache(function)  # `cache=True` would put Numba's own cache here.
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It cannot allocate, and division by zero gives inf or NaN."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and fused, so that its loops vectorise. NaN still spreads."""
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz"})
