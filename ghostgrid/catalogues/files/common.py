"""What the readers and writers of every format share."""

import collections
import contextlib
import dataclasses
import functools
import importlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.catalogues.rows import Columns, Maker, generate
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.storage.folder import partial_name
from ghostgrid.textfiles import ecsv
from ghostgrid.textfiles.paths import reading

ATTRS_KEY = "ghostgrid"  # under which a file keeps the catalogue's attributes, as JSON


@dataclasses.dataclass(frozen=True)
class Contents:
    """What a reader found. Columns are NumPy or Dask arrays; text is in arrays of objects."""

    columns: Mapping[str, Any]
    column_attrs: Mapping[str, Mapping[str, Any]]
    attrs: Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Schema:
    """What a writer must know before the first row. `blanks` are the columns with no rows."""

    rows: int
    blanks: Columns
    column_attrs: Mapping[str, Mapping[str, Any]]
    attrs: Mapping[str, Any]
    text_widths: Mapping[str, int]  # in bytes; only for formats that need them

    def unit(self, name: str) -> str:
        return str(self.column_attrs[name].get("units", ""))


def in_chunks(path: Path, read: Maker, chunks: tuple[int, ...]) -> dict[str, Any]:
    """The columns that `read(start, stop)` gives. A long file is read later, and may prove damaged then."""
    return generate(functools.partial(_read_named, path, read), chunks)


def _read_named(path: Path, read: Maker, start: int, stop: int) -> Columns:
    with reading(path):
        return read(start, stop)


def check_unused(path: Path) -> None:
    if os.path.lexists(path):
        raise GhostgridError(f"{path} exists, and results are never overwritten. Choose another name.")


@contextlib.contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """A hidden place to write, which becomes `path` only if the writing ends well."""
    partial = path.with_name(partial_name())
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        check_unused(path)
        partial.rename(path)
    except OSError as error:
        raise GhostgridError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        with contextlib.suppress(OSError):
            partial.unlink()


def optional(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GhostgridError(
            f"{purpose} need {module.partition('.')[0]}: pip install 'ghostgrid[catalogues]'."
        ) from error


def chosen(names: Iterable[str], wanted: Collection[str] | None) -> list[str]:
    names = list(names)
    for name, count in collections.Counter(names).most_common(1):
        if count > 1:
            raise GhostgridError(f"two columns are called {name!r}. Rename one.")
    for name in wanted or ():
        if name not in names:
            raise unknown_name("column", name, names)
    # astropy stores the gaps of a column x as a column x.mask.
    return [name for name in names if wanted is None or {name, name.removesuffix(".mask")} & set(wanted)]


def one_table(found: Collection[str], wanted: str | None) -> str:
    if wanted is None and len(found) == 1:
        return next(iter(found))
    if not found:
        raise GhostgridError("it holds no table.")
    if wanted is None:
        raise GhostgridError(
            f"it holds several tables. Choose with table= (--table) from: {', '.join(found)}."
        )
    if wanted not in found:
        raise unknown_name("table", wanted, found)
    return wanted


def native(values: NDArray[Any]) -> NDArray[Any]:
    """A copy in this machine's byte order, with text as Python strings."""
    if values.dtype.kind not in "OSUT":
        return np.array(values, values.dtype.newbyteorder("="), order="C")
    texts = [_text(value) for value in values.ravel().tolist()]
    return np.array(texts, object).reshape(values.shape)


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray | list | dict):
        raise GhostgridError(
            "A column holds lists or records. Name the columns to read with columns= (--keep)."
        )
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None or value is np.nan or repr(value) in ("nan", "<NA>") else str(value)


def ecsv_attrs(header: ecsv.Header) -> dict[str, dict[str, str]]:
    """Each column's attributes, by xarray's names for them."""
    keys = {"unit": "units", "description": "long_name"}
    return {name: {keys[key]: c[key] for key in keys if key in c} for name, c in header.columns.items()}


def to_json(attrs: Mapping[str, Any]) -> str:
    return json.dumps(dict(attrs), default=lambda value: getattr(value, "tolist", value.__str__)())


def from_json(text: str | bytes | None) -> dict[str, Any]:
    return dict(json.loads(text)) if text else {}
