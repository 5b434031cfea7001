"""A user's input file: its path, its size, and its name in every error."""

import contextlib
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ghostgrid.errors import GhostgridError

MAX_BYTES = 2**29


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "://" in str(path) or "\0" in str(path):
        raise GhostgridError(f"{path!r} is not a path to a local file.")
    try:
        return Path(path).expanduser()
    except RuntimeError:  # no user has that name, so the ~ is the file's own
        return Path(path)


def check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise GhostgridError(f"it is larger than {limit >> 20:,} MiB, the limit for such a table.")


@contextlib.contextmanager
def reading(path: Path, formats: str = "UTF-8 text") -> Iterator[None]:
    """Names the file in whatever goes wrong while it is read."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise GhostgridError(f"Cannot read {path}: it is not {formats}. Save it as that.") from error
    except (OSError, ValueError, EOFError, zlib.error) as error:  # GhostgridError is a ValueError
        if str(error).startswith("Cannot read"):
            raise
        reason = str(getattr(error, "strerror", None) or error)
        raise GhostgridError(f"Cannot read {path}: {reason.rstrip('.')}.") from error
