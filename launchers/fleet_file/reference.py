"""Fills in the reference page's tables from the model.

Run `python -m rlfleet.launchers.fleet_file.reference docs/fleet-file.md` after changing a key.
"""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, TypeGuard, get_args, get_origin

from pydantic.fields import FieldInfo

from ..agent.placeholders import MEANINGS
from ..ignoring import DEFAULT_IGNORE
from .clients import ClientGroup
from .companion import Companion
from .hosts import CopySettings, HostSettings, VmSettings
from .model import SERVER_TABLES, Fleet
from .tables import ProcessTable, ServerTable, Table

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "text", dict: "table"}


def refreshed(page: str) -> str:
    """The page, with what stands between its markers written anew."""
    blocks = {
        "fleet": _keys(Fleet),
        "process": _keys(ProcessTable),
        "server": _keys(ServerTable, without=ProcessTable),
        "kinds": "\n".join(_kind(name, table) for name, table in SERVER_TABLES.items()),
        "clients": _keys(ClientGroup, without=ProcessTable),
        "companion": _keys(Companion, without=ProcessTable),
        "hosts": _keys(HostSettings),
        "vm": _keys(VmSettings),
        "copy": _keys(CopySettings),
        "ignored": ", ".join(f"`{pattern}`" for pattern in DEFAULT_IGNORE) + "\n",
        "placeholders": _markdown(
            ("Placeholder", "Stands for"), ((f"`{{{k}}}`", v) for k, v in MEANINGS.items())
        ),
    }
    return _BLOCK.sub(lambda match: f"{match[1]}\n{blocks[match[2]]}\n{match[3]}", page)


def _kind(name: str, table: type[ServerTable]) -> str:
    sections = [f'### `kind = "{name}"`\n\n{table.__doc__}\n\n{_keys(table, without=ServerTable)}']
    inner: dict[type[Table], list[str]] = {}
    for key, field in table.model_fields.items():
        for option in (field.annotation, *get_args(field.annotation)):
            if _is_table(option):
                each = ".NAME" if get_origin(field.annotation) is dict else ""
                inner.setdefault(option, []).append(f"`[server.{key}{each}]`")
    sections += (
        f"#### {', '.join(keys)}\n\n{model.__doc__}\n\n{_keys(model)}"
        for model, keys in inner.items()
    )
    return "\n".join(sections)


def _keys(table: type[Table], without: type[Table] = Table) -> str:
    rows = (
        (f"`{field.alias or key}`", _type_of(key, field), _default(field), field.description or "")
        for key, field in table.model_fields.items()
        if key not in without.model_fields
    )
    return _markdown(("Key", "Type", "Default", "Meaning"), rows)


def _type_of(key: str, field: FieldInfo) -> str:
    return "text or list" if key in ("command", "before_restart") else _type(field.annotation)


def _type(annotation: Any) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(inner[0])
    if origin is Literal:
        return _type(type(inner[0]))
    if origin is list:
        return "list"
    if _is_table(annotation):
        return "table"
    if (origin or annotation) in _TYPES:
        return _TYPES[origin or annotation]
    return " or ".join(_type(option) for option in inner if option is not NoneType)


def _is_table(annotation: Any) -> TypeGuard[type[Table]]:
    return isinstance(annotation, type) and issubclass(annotation, Table)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return (
        "" if default is None or isinstance(default, dict | Table) else f"`{json.dumps(default)}`"
    )


def _markdown(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (heads, ("---",) * len(heads), *rows)
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in row)} |\n" for row in lines)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
