"""A mypy plugin: in `records["name"]`, the name must be a field of that array's record type."""

from collections.abc import Callable

from mypy.nodes import StrExpr
from mypy.plugin import MethodContext, Plugin
from mypy.types import Instance, Type, get_proper_type

RECORD, RECORDS = "visloco.runtime.record_types.Record", "visloco.runtime.record_types.Records"


def check_column(context: MethodContext) -> Type:
    """A column that holds records is itself an array of records, so nested names are checked too."""
    index, array = context.args[0][0], context.type
    if not (isinstance(index, StrExpr) and isinstance(array, Instance)):
        return context.default_return_type
    record = get_proper_type(array.args[0])
    if not isinstance(record, Instance) or record.type.fullname == RECORD:
        return context.default_return_type
    field = record.type.get(index.value)
    if field is None:
        context.api.fail(f'"{record.type.name}" has no field "{index.value}"', context.context)
        return context.default_return_type
    column = get_proper_type(field.type)
    is_read = len(context.args) == 1
    if is_read and isinstance(column, Instance) and column.type.has_base(RECORD):
        return array.copy_modified(args=[column])
    return context.default_return_type


class ColumnPlugin(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        return check_column if fullname in (f"{RECORDS}.__getitem__", f"{RECORDS}.__setitem__") else None


def plugin(version: str) -> type[Plugin]:
    return ColumnPlugin
