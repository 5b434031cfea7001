"""A Griffe extension that fits the package's docstrings to the API reference."""

import dataclasses
import pkgutil
import re
from typing import Any

import griffe

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
_HEADING = "\n\n| parameter | default | range | unit | meaning |\n|---|---|---|---|---|\n"


class Reference(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        """Markdown would take an example's prompts for a quotation."""
        if obj.docstring:
            obj.docstring.value = _EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        """A component's parameters go in a table, and its signature shows their values alone."""
        if not cls.docstring or not cls.path.startswith("ghostgrid.physics") or "dataclass" not in cls.labels:
            return
        rows = ""
        for field in dataclasses.fields(pkgutil.resolve_name(cls.path)):
            if p := field.metadata.get("parameter"):
                rows += f"| `{field.name}` | {p.value:g} | {p.low:g} to {p.high:g} | {p.unit} | {p.help} |\n"
                cls.parameters[field.name].default = f"{p.value:g}"
        if rows:
            cls.docstring.value += _HEADING + rows
