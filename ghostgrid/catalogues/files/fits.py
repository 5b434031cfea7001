"""FITS tables."""

import contextlib
import functools
import warnings
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.catalogues.files.common import (
    Contents,
    Schema,
    chosen,
    from_json,
    in_chunks,
    native,
    one_table,
    optional,
    to_json,
)
from ghostgrid.catalogues.rows import Columns, even_chunks
from ghostgrid.errors import GhostgridError

_ATTRS_CARD = "GGATTRS"
_BLOCK_BYTES = 2880
_MAX_COLUMNS = 999
_STORED = {  # FITS has few types, so some are widened
    "b1": ("L", "S1"),
    "u1": ("B", "u1"),
    **dict.fromkeys(("i1", "i2"), ("I", ">i2")),
    **dict.fromkeys(("u2", "i4"), ("J", ">i4")),
    **dict.fromkeys(("u4", "i8", "u8"), ("K", ">i8")),
    **dict.fromkeys(("f2", "f4"), ("E", ">f4")),
    "f8": ("D", ">f8"),
}


def read(path: Path, wanted: Collection[str] | None, table: str | None = None) -> Contents:
    fits = optional("astropy.io.fits", "FITS files")
    with _opened(path) as file:
        tables = {i: hdu for i, hdu in enumerate(file) if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)}
        names = [hdu.name for hdu in tables.values()]
        index = {
            hdu.name if hdu.name and names.count(hdu.name) == 1 else str(i): i for i, hdu in tables.items()
        }
        by_number = table is not None and table.isdigit() and int(table) in tables
        number = int(str(table)) if by_number else index[one_table(index, table)]
        hdu = tables[number]
        column_attrs = {column.name: _attrs(column) for column in hdu.columns}
        rows, attrs = hdu.header["NAXIS2"], from_json(hdu.header.get(_ATTRS_CARD))
    read_rows = functools.partial(_read_rows, path, number, chosen(column_attrs, wanted))
    whole = path.suffix.lower() == ".gz"  # which cannot be read in parts
    return Contents(
        read_rows(0, rows) if whole else in_chunks(path, read_rows, even_chunks(rows)), column_attrs, attrs
    )


def _attrs(column: Any) -> dict[str, Any]:
    """astropy scales the values, but not the one that marks a gap."""
    attrs = {"units": column.unit} if column.unit else {}
    if isinstance(null := column.null, int):
        scale, zero = column.bscale or 1, column.bzero or 0
        # For unsigned numbers, astropy's own files have a mark that is shifted already.
        is_shifted = scale == 1 and zero in (2**15, 2**31, 2**63) and null >= 0 and null != zero - 1
        attrs["null"] = null if is_shifted else null * scale + zero
    return attrs


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "File may have been truncated")
        try:
            with path.open("rb") as raw, optional("astropy.io.fits", "FITS files").open(raw) as file:
                yield file
        except Warning as error:
            raise GhostgridError(str(error)) from error


def _read_rows(path: Path, number: int, names: list[str], start: int, stop: int) -> Columns:
    with optional("astropy.io.fits", "FITS files").open(path) as file:
        records = file[number].data[start : max(stop, 1)]  # astropy cannot convert an empty slice
        return {name: native(np.asarray(_stripped(records[name])))[: stop - start] for name in names}


def _stripped(values: NDArray[Any]) -> NDArray[Any]:
    return np.strings.rstrip(np.asarray(values)) if values.dtype.kind in "SU" else values


def write(path: Path, schema: Schema, blocks: Iterable[Columns]) -> None:
    """astropy writes the header, and the rows follow as they come."""
    fits = optional("astropy.io.fits", "FITS files")
    if len(schema.blanks) > _MAX_COLUMNS:
        raise GhostgridError(f"FITS holds at most {_MAX_COLUMNS} columns. Write Parquet or zarr.")
    stored = {name: _stored(name, schema) for name in schema.blanks}
    record = np.dtype([(name, dtype) for name, (_, dtype) in stored.items()])
    header = fits.BinTableHDU(name="CATALOGUE").header
    header.update(NAXIS1=record.itemsize, NAXIS2=schema.rows, TFIELDS=len(stored))
    for i, (name, (code, _)) in enumerate(stored.items(), 1):
        header.update({f"TTYPE{i}": _ascii(name, name), f"TFORM{i}": code})
        if schema.unit(name):
            header[f"TUNIT{i}"] = _ascii(name, schema.unit(name))
        if schema.blanks[name].dtype == np.uint64:
            header[f"TZERO{i}"] = 2**63
        if (null := schema.column_attrs[name].get("null")) is not None:
            header[f"TNULL{i}"] = int(null) - header.get(f"TZERO{i}", 0)
    header[_ATTRS_CARD] = to_json(schema.attrs)
    with path.open("wb") as file:
        file.write((fits.PrimaryHDU().header.tostring() + header.tostring()).encode("ascii"))
        for block in blocks:
            rows = len(next(iter(block.values())))
            for start in range(0, rows, 4096):  # so many records stay in the cache while they are filled
                records = np.empty(min(4096, rows - start), record)
                for name, values in block.items():
                    records[name] = _encoded(name, values[start : start + 4096])
                file.write(records.data)
        file.write(bytes(-file.tell() % _BLOCK_BYTES))


def _stored(name: str, schema: Schema) -> tuple[str, str]:
    if name in schema.text_widths:
        return f"{schema.text_widths[name]}A", f"S{schema.text_widths[name]}"
    dtype = schema.blanks[name].dtype
    if dtype.str[1:] not in _STORED:
        raise GhostgridError(f"FITS cannot hold the column {name!r}, of {dtype}. Write Parquet or zarr.")
    return _STORED[dtype.str[1:]]


def _encoded(name: str, values: NDArray[Any]) -> Any:
    if values.dtype == object:
        return [_ascii(name, text) for text in values]
    if values.dtype == bool:
        return np.where(values, b"T", b"F")
    return (values ^ np.uint64(2**63)).view(np.int64) if values.dtype == np.uint64 else values


def _ascii(name: str, text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise GhostgridError(
            f"FITS holds only plain ASCII, but the column {name!r} has {text!r}. Write Parquet, zarr or CSV."
        )
    return text
