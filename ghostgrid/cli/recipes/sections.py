"""The sections of a TOML file, and errors that say which one is at fault."""

import contextlib
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ghostgrid.arguments import as_choice
from ghostgrid.errors import GhostgridError


def read_sections(
    path: Path, known: Mapping[str, Collection[str] | None], example: str = "ghostgrid init"
) -> dict[str, dict[str, Any]]:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GhostgridError(
            f"Cannot read the recipe {path}: {error.strerror}. `{example}` writes an example."
        ) from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise GhostgridError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    for name in content:
        with within(path, name):
            as_choice("section", name, known)
            subtable(content, name, known[name])
    return {name: content.get(name, {}) for name in known}


def subtable(parent: Mapping[str, Any], name: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    table = parent.get(name, {})
    if not isinstance(table, dict):
        raise GhostgridError(f"{name} must be a table of keys and values, not {table!r}.")
    for key in table if keys is not None else ():
        as_choice("parameter" if name == "parameters" else "key", key, keys or ())
    return table


def location(value: Any, name: str, folder: Path) -> str:
    if not isinstance(value, str) or not value:
        raise GhostgridError(f"{name} must be a path in quotes, not {value!r}.")
    return value if "://" in value else str(folder / Path(value).expanduser())


@contextlib.contextmanager
def within(path: Path, section: str) -> Iterator[None]:
    try:
        yield
    except GhostgridError as error:
        raise GhostgridError(f"{path}, [{section}]: {error}") from None
