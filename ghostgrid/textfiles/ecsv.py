"""The YAML header of astropy's ECSV, which its HDF5 and Parquet files hold too."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from typing import Any

from ghostgrid.errors import GhostgridError


@dataclasses.dataclass(frozen=True)
class Header:
    """`columns` maps each name to its `datatype` and, where given, `unit` and `description`."""

    columns: Mapping[str, Mapping[str, str]]
    meta: Mapping[str, Any]
    separator: str

    @classmethod
    def from_lines(cls, lines: Iterable[str]) -> "Header | None":
        """From the top of a file; None unless it is ECSV."""
        first, *rest = [line for line in lines if line.startswith("#")] or [""]
        if not first.lstrip("# ").startswith("%ECSV"):
            return None
        return cls.from_yaml("".join(line[2:] for line in rest if not line.startswith("##")))

    @classmethod
    def from_yaml(cls, text: str) -> "Header":
        import yaml

        try:
            header = yaml.load(text, yaml.BaseLoader)  # plain strings, lists and dicts, whatever the tags
            meta = header.get("meta") or {}
            if not isinstance(meta, dict):  # an ordered map is a list of pairs
                meta = {key: value for pair in meta for key, value in pair.items()}
            columns = {column["name"]: column for column in header["datatype"]}
            return cls(columns, meta, header.get("delimiter", " "))
        except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
            raise GhostgridError(f"its ECSV header is damaged ({' '.join(str(error).split())}).") from error

    def __str__(self) -> str:
        """As the comment lines of a file. JSON is also YAML."""
        columns = [f"- {json.dumps({'name': name, **column})}" for name, column in self.columns.items()]
        lines = ["%ECSV 1.0", "---", f"delimiter: '{self.separator}'", "datatype:", *columns]
        return "".join(f"# {line}\n" for line in [*lines, f"meta: {json.dumps(self.meta)}"])
