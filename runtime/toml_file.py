"""Reads the TOML files that people write: settings, robots, courses and recipes."""

import difflib
import re
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from visloco.runtime.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Model = TypeVar("Model", bound=BaseModel)
Schema = dict[str, Any]
Place = tuple[str | int, ...]

MAX_FILE_BYTES = 4 << 20  # That is about 40,000 boxes.
# The time that tomllib takes grows with the square of the number of dots in a key.
_LONG_KEY = re.compile(r"""^[ \t\[]*(?:[\w "'-]*\.){32}""", re.MULTILINE)
_MAX_HINT_DEPTH = 4
_RANGE_ERRORS = ("greater_than", "greater_than_equal", "less_than", "less_than_equal", "finite_number")


def load_toml(path: Path | str, model: type[Model], **context: Any) -> Model:
    """Read `path` as a `model`, or raise an InputError of one line that names the file and the cause."""
    try:
        return validate(_parse(Path(path)), model, **context)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def validate(table: dict[str, Any], model: type[Model], **context: Any) -> Model:
    """Check what a person wrote against `model`. Keys and choices may be in any letter case."""
    schema = _schemas(model)
    field = schema.root["properties"].get("version", {})
    versions = [field["const"]] if "const" in field else field.get("enum")
    # The version is checked first, since a wrong one explains any unknown keys.
    if versions and table.get("version", versions[0]) not in versions:
        hint = "; write the number without quotes" if isinstance(table["version"], str) else ""
        known = " or ".join(map(str, versions))
        raise InputError(f"version = {table['version']!r:.20}, but this visloco reads version {known}{hint}")
    try:
        return model.model_validate(schema.tidy(table, schema.root, ()), context=context)
    except ValidationError as error:
        raise InputError(schema.explain(error.errors()[0])) from None


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        if _LONG_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(error.strerror) from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError("nested too deeply") from None
    except ValueError as error:
        # Quoting the line shows what is invisible in an editor, such as a no-break space.
        found = re.search(r"at line (\d+)", str(error))
        line = ": " + repr(text.split("\n")[int(found[1]) - 1][:80]) if found else ""
        raise InputError(f"not valid TOML: {error}{line}") from None


def _name(place: Place) -> str:
    """A key's name for a message, such as `box[3].size`. It counts from 1, as people do."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{repr(part)[1:-1][:60]}" for part in place)
    return "".join(parts).lstrip(".")


class _Schemas:
    """A model's JSON schema, which holds each key's name, choices, range and unit."""

    def __init__(self, model: type[BaseModel]) -> None:
        schema = model.model_json_schema()
        self._definitions: dict[str, Schema] = schema.get("$defs", {})
        self.root = self._resolve(schema)

    def tidy(self, value: Any, schema: Schema, place: Place) -> Any:
        """Put keys and choices in the model's own letter case, and refuse unknown keys."""
        if isinstance(value, dict) and "properties" in schema:
            return self._tidy_table(value, schema, place)
        if isinstance(value, list) and schema.get("type") == "array":
            return [self.tidy(item, self._within(schema, i), (*place, i)) for i, item in enumerate(value)]
        if isinstance(value, str):
            choices = (choice for choice in schema.get("enum", ()) if str(choice).lower() == value.lower())
            return next(choices, value)
        if isinstance(value, bool) and schema.get("type") in ("number", "integer"):
            raise InputError(f"{_name(place)} must be a number, not {str(value).lower()}")
        return value

    def explain(self, error: ErrorDetails) -> str:
        place, kind, value = error["loc"], error["type"], error["input"]
        schema = self._at(place)
        given = f"{_name(place)} = {value!r:.60}"
        if kind in ("too_long", "too_short") or (kind == "missing" and isinstance(place[-1], int)):
            place = place[:-1] if kind == "missing" else place
            low, high = self._at(place).get("minItems", 0), self._at(place).get("maxItems")
            wanted = f"at least {low}" if high is None else low if low == high else f"{low} to {high}"
            return f"{_name(place)} must have {wanted} entries, not {len(value)}"
        if kind == "missing":
            return f"{_name(place)} is required"
        if kind in _RANGE_ERRORS and "minimum" in schema and "maximum" in schema:
            span = f"{schema['minimum']:g} to {schema['maximum']:g} {schema.get('unit', '')}"
            return f"{given} is out of range: it must be from {span}".rstrip()
        if kind == "value_error":
            return f"{_name(place)}: {error['ctx']['error']}".removeprefix(": ")
        if kind in ("model_type", "tuple_type", "list_type", "string_type"):
            tables = "properties" in self._within(schema, 0)
            array = f"tables, each headed [[{_name(place)}]]" if tables else "a list in [brackets]"
            shapes = {"model_type": "a table", "string_type": "text in quotes"}
            return f"{_name(place)} must be {shapes.get(kind, array)}"
        return f"{given}: {error['msg'].replace('Input should', 'it must')}"

    def _tidy_table(self, table: dict[str, Any], schema: Schema, place: Place) -> dict[str, Any]:
        names = {name.lower(): name for name in schema["properties"]}
        tidied = {}
        for key, value in table.items():
            name = names.get(key.lower())
            if name is None:
                hint = self._hint(key.lower(), list(names))
                raise InputError(f"unknown key {_name((*place, key))}; {hint}")
            if name in tidied:
                raise InputError(f"{_name((*place, name))} is given twice, in different letter case")
            tidied[name] = self.tidy(value, self._within(schema, name), (*place, name))
        return tidied

    def _hint(self, key: str, names: Sequence[str]) -> str:
        unitless = [name for name in names if name.startswith(f"{key}_")]
        close = (
            self._tables_with(key, self.root, ()) or unitless or difflib.get_close_matches(key[:60], names, 1)
        )
        return f"did you mean {' or '.join(close)}?" if close else f"the keys there are {', '.join(names)}"

    def _tables_with(self, key: str, schema: Schema, place: Place) -> list[str]:
        """The places where this key would be right."""
        tables = []
        for name in schema.get("properties", ()) if len(place) < _MAX_HINT_DEPTH else ():
            if name == key:
                tables.append(_name((*place, name)) if place else f"{name}, above the first table")
            tables += self._tables_with(key, self._within(schema, name), (*place, name))
        return tables

    def _at(self, place: Place) -> Schema:
        schema = self.root
        for part in place:
            schema = self._within(schema, part)
        return schema

    def _within(self, schema: Schema, part: str | int) -> Schema:
        if isinstance(part, str):
            return self._resolve(schema.get("properties", {}).get(part, {}))
        fixed = schema.get("prefixItems", ())
        return self._resolve(fixed[part] if part < len(fixed) else schema.get("items", {}))

    def _resolve(self, schema: Schema) -> Schema:
        if "$ref" in schema:
            return self._definitions[schema["$ref"].rpartition("/")[2]]
        options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
        return schema | self._resolve(options[0]) if len(options) == 1 else schema


_schemas = cache(_Schemas)
