"""Records: NumPy structs that kernels, rings and recordings share, each declared once as a typed class.

    class Foot(Record):
        loaded: bool
        position_odom_m: Annotated[Floats, 3]

`Foot.layout` is the NumPy dtype, and `blank(Foot)` is a zeroed record. Fields are attributes, in kernels
and outside them, so mypy checks every use. A size may be a name, which `layout_of` fills in.
"""

import inspect
from collections.abc import Iterator
from operator import itemgetter
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    TypeAlias,
    TypeVar,
    cast,
    get_args,
    overload,
)

import numpy as np
from numpy.typing import NDArray

Layout: TypeAlias = np.dtype[np.void]

# The types of array fields. In a record, the shape follows: `Annotated[Floats, 4, 3]`.
Floats: TypeAlias = Annotated[NDArray[np.float64], np.float64]
Floats32: TypeAlias = Annotated[NDArray[np.float32], np.float32]
Integers: TypeAlias = Annotated[NDArray[np.int64], np.int64]
Integers32: TypeAlias = Annotated[NDArray[np.int32], np.int32]
Integers16: TypeAlias = Annotated[NDArray[np.int16], np.int16]
Integers8: TypeAlias = Annotated[NDArray[np.int8], np.int8]
Flags: TypeAlias = Annotated[NDArray[np.uint8], np.uint8]  # Numba cannot nest booleans in a record.

SomeRecord = TypeVar("SomeRecord", bound="Record")

if TYPE_CHECKING:
    # NumPy's own stubs would let any name through, as an attribute or in brackets.
    class _Struct:
        dtype: Layout

        def tobytes(self) -> bytes: ...

else:
    _Struct = np.void


class Record(_Struct):
    """One element of a structured array. Writing to a field writes to that array."""

    layout: ClassVar[Layout]

    def __init_subclass__(cls) -> None:
        fields = {name: _field(annotation) for name, annotation in inspect.get_annotations(cls).items()}
        _FIELDS[cls] = fields
        for name in fields:
            setattr(cls, name, _field_property(name))
        if not _has_named_size(cls):
            cls.layout = layout_of(cls)

    def copy(self: SomeRecord) -> SomeRecord:
        """NumPy's own copies field by field, which takes several times as long."""
        return cast(SomeRecord, np.frombuffer(bytearray(self.tobytes()), self.dtype)[0])


class Records(np.ndarray[Any, Layout], Generic[SomeRecord]):
    """For annotations only: an array of records. A field's name picks that column, and mypy checks it."""

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __getitem__(self, index: int | np.integer[Any] | tuple[int, int]) -> SomeRecord: ...
        @overload
        def __getitem__(self, index: slice | NDArray[Any] | list[int]) -> "Records[SomeRecord]": ...
        @overload
        def __getitem__(self, index: str) -> Any: ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __iter__(self) -> Iterator[SomeRecord]: ...  # type: ignore[override]


_Field: TypeAlias = tuple[Any, tuple[int | str, ...]]  # The type of an element, and the shape.
_FIELDS: dict[type, dict[str, _Field]] = {}


def blanks(kind: type[SomeRecord], count: int, **sizes: int) -> Records[SomeRecord]:
    """An array of zeroed records."""
    return cast(Records[SomeRecord], np.zeros(count, layout_of(kind, **sizes) if sizes else kind.layout))


def blank(kind: type[SomeRecord], **sizes: int) -> SomeRecord:
    """A zeroed record that can be written in place."""
    return blanks(kind, 1, **sizes)[0]


def layout_of(kind: type[Record], **sizes: int) -> Layout:
    """The dtype of a record whose named sizes have these values. It is aligned like a C struct."""
    aligned, names = _aligned(kind, sizes), list(_FIELDS[kind])
    # A dtype that carries a class loses its alignment, so the offsets come from one that carries none.
    formats = [
        (layout_of(element, **sizes) if element in _FIELDS else element, aligned[name].shape)
        for name, (element, _) in _FIELDS[kind].items()
    ]
    offsets = [offset for _, offset, *_ in (aligned.fields or {}).values()]
    struct: Any = {"names": names, "formats": formats, "offsets": offsets, "itemsize": aligned.itemsize}
    return np.dtype((kind, np.dtype(struct, align=True)))


def _aligned(kind: type, sizes: dict[str, int]) -> Layout:
    fields = [
        (
            name,
            _aligned(element, sizes) if element in _FIELDS else element,
            tuple(sizes[size] if isinstance(size, str) else size for size in shape),
        )
        for name, (element, shape) in _FIELDS[kind].items()
    ]
    return np.dtype(fields, align=True)


def _field(annotation: Any) -> _Field:
    """Read `float`, `Other`, `Annotated[Floats, 4, 3]`, `Annotated[Records[Other], 4]` and the like."""
    if not hasattr(annotation, "__metadata__"):
        return annotation, ()
    base, first, *rest = get_args(annotation)
    if isinstance(first, int | str):
        return get_args(base)[0], (first, *rest)
    return first, tuple(rest)


def _has_named_size(kind: type) -> bool:
    return any(
        any(isinstance(size, str) for size in shape) or (element in _FIELDS and _has_named_size(element))
        for element, shape in _FIELDS[kind].values()
    )


def _field_property(name: str) -> property:
    def write(record: np.void, value: Any) -> None:
        record[name] = value

    return property(itemgetter(name), write)
