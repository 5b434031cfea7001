"""The sections of a TOML file, and errors that say which one is at fault."""

import contextlib
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ghostgrid.arguments import as_choice
from ghostgrid.errors import GhostgridError
from ghostgrid.storage.folder import expand_home

_BACKSLASHES = "In double quotes a backslash starts an escape: write a path with /, or in single quotes."


def read_sections(
    path: Path, known: Mapping[str, Collection[str] | None], example: str = "ghostgrid init"
) -> dict[str, dict[str, Any]]:
    """Each of the `known` sections, empty if it is absent. `known` gives its keys, or None to allow any."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = tomllib.loads(text)
    except OSError as error:
        raise GhostgridError(
            f"Cannot read the recipe {path}: {error.strerror}. `{example}` writes an example."
        ) from error
    except UnicodeDecodeError as error:
        raise GhostgridError(f"{path} is not text in UTF-8. Save it with that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise GhostgridError(f"{path} is not valid TOML: {error}. {_advice(text, error)}") from error
    if "priors" in content and "priors" not in known:
        raise GhostgridError(f"{path} has [priors], so it is a recipe for `ghostgrid fit` and `check` alone.")
    for name in content:
        with within(path, name):
            as_choice("section", name, known)
            subtable(content, name, known[name])
    return {name: content.get(name, {}) for name in known}


def _advice(text: str, error: tomllib.TOMLDecodeError) -> str:
    """What is likely wrong where the parser stopped. The line is not quoted, since it may hold a password."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    found = line[int(place[2]) - 1 :][:1] if place else ""
    if not found.isascii():
        return f"The character there is a {unicodedata.name(found, ascii(found))}: type a plain one."
    if "\\" in line:
        return _BACKSLASHES
    if found == "`":
        return "Remove the line of backticks."
    if "twice" in str(error) or "overwrite" in str(error):
        return "Give each section and each key once."
    return 'Write values as in name = "text", x = 0.5, n = 4096, at = [1, 2] or cumulative = true.'


def subtable(parent: Mapping[str, Any], name: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    table = parent.get(name, {})
    if not isinstance(table, dict):
        raise GhostgridError(f"{name} must be a table of keys and values, not {table!r}.")
    for key in table if keys is not None else ():
        as_choice("parameter" if name == "parameters" else "key", key, keys or ())
    return table


def location(value: Any, name: str, folder: Path) -> str:
    """A URL, or a path that starts from the recipe's `folder`."""
    if not isinstance(value, str) or not value:
        raise GhostgridError(f"{name} must be a path in quotes, not {value!r}.")
    if any(character < " " for character in value):  # "out\table.zarr" holds a tab
        raise GhostgridError(f"{name} holds a control character. {_BACKSLASHES}")
    return value if "://" in value else str(folder / expand_home(value))


@contextlib.contextmanager
def within(path: Path, section: str) -> Iterator[None]:
    try:
        yield
    except GhostgridError as error:
        raise GhostgridError(f"{path}, [{section}]: {error}") from None
