"""Files that commands write: checked before the work, written whole, and never over a user's own."""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ghostgrid.cli.outputs.console import note
from ghostgrid.errors import GhostgridError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ghostgrid.cli.outputs.listing import Listing

PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def check_output(path: Path | None, suffixes: Collection[str], overwrite: bool) -> None:
    """Refuse now a file that could not be written once the work is done."""
    from ghostgrid.storage.folder import require_writable

    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise GhostgridError(f"The name {path} must end in {' or '.join(suffixes)}.")
    if os.path.lexists(path) and not overwrite:
        raise GhostgridError(f"{path} exists. Choose another name, or pass --overwrite.")
    require_writable(path.parent)


def write_file(path: Path, content: bytes) -> None:
    """It appears whole or not at all."""
    from ghostgrid.storage.folder import LocalFolder

    LocalFolder(path.absolute().parent).write(path.name, content)


def image(figure: Figure, suffix: str = ".png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix[1:].lower())
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    write_file(path, image(figure, path.suffix))
    note(f"Wrote {path}")


def save_listings(listings: Sequence[Listing], path: Path) -> None:
    from ghostgrid.cli.outputs.listing import write_csv

    text = io.StringIO()
    write_csv(listings, text)
    write_file(path, text.getvalue().encode())
    note(f"Wrote {path}")


def sibling(path: Path, tag: str) -> Path:
    """errors.png as errors-`tag`.png."""
    return path.with_stem(f"{path.stem}-{tag}")


class ReportFolder:
    """Where `run` and `fit` write their reports. It replaces only files that it wrote and nobody changed."""

    def __init__(self, path: Path) -> None:
        from ghostgrid.storage.folder import expand_home

        self.path = expand_home(path)
        self._record = self.path / ".written.json"

    def check(self, names: Collection[str]) -> None:
        """Refuse now what `write` would refuse later."""
        from ghostgrid.storage.folder import require_writable

        require_writable(self.path)
        hashes = self._hashes()
        for name in names:
            if os.path.lexists(self.path / name) and self._hash_of(name) not in hashes.get(name, ()):
                raise GhostgridError(
                    f"{self.path / name} was not written by ghostgrid, or has been edited since. "
                    "Move it, or choose another --output."
                )

    def write(self, files: dict[str, bytes]) -> None:
        self.check(files)
        # The old and the new are both recorded first, so that a run killed midway still knows its own.
        both = {name: [self._hash_of(name), hashlib.sha256(files[name]).hexdigest()] for name in files}
        write_file(self._record, json.dumps(self._hashes() | both).encode())
        for name, content in files.items():
            write_file(self.path / name, content)

    def holds(self, names: Collection[str]) -> bool:
        """Whether these files are all there, each as it was last written."""
        hashes = self._hashes()
        return all(name in hashes and self._hash_of(name) == hashes[name][-1] for name in names)

    def _hashes(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads(self._record.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _hash_of(self, name: str) -> str | None:
        try:
            return hashlib.sha256((self.path / name).read_bytes()).hexdigest()
        except OSError:
            return None
