"""Somewhere to keep caches when neither the install nor the home folder can be written to."""

import os
import stat
from pathlib import Path


def private_folder(name: str) -> str | None:
    """A place among the temporary files that lasts between runs, or None if there is no safe one.

    A cache holds code, so nobody else may be able to write there.
    """
    import tempfile

    if not hasattr(os, "getuid"):
        return None
    try:
        parent = Path(tempfile.gettempdir(), f"ghostgrid-{os.getuid()}")
        parent.mkdir(mode=0o700, exist_ok=True)
        found = parent.lstat()
    except OSError:
        return None
    private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077
    return str(parent / name) if private else None
