"""Other people's data files: found on disk or downloaded once, and always checked by hash."""

import dataclasses
import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

from ghostgrid.errors import GhostgridError

FOLDER_VARIABLE = "GHOSTGRID_DATA"
_TIMEOUT_SECONDS = 20


@dataclasses.dataclass(frozen=True)
class DataFile:
    """A file at `url`, kept at `path` under $GHOSTGRID_DATA or the user's cache."""

    path: str
    url: str
    sha256: str

    def find(self) -> Path | None:
        """Where it is on this machine, if anywhere. Never touches the network."""
        folder = os.environ.get(FOLDER_VARIABLE)
        if folder and (given := Path(folder).expanduser() / self.path).is_file():
            if not self._is_intact(given):
                raise GhostgridError(
                    f"{given} is not the published file: its SHA-256 differs from {self.sha256}. "
                    f"Replace it with {self.url}, byte for byte."
                )
            return given
        cached = cache_folder() / self.path
        return cached if cached.is_file() and self._is_intact(cached) else None

    def fetch(self) -> Path:
        """Where it is, after downloading it if need be. Setting $GHOSTGRID_DATA forbids downloads."""
        if found := self.find():
            return found
        if folder := os.environ.get(FOLDER_VARIABLE):
            raise GhostgridError(
                f"{FOLDER_VARIABLE} is {folder}, which has no {self.path}. Save {self.url} there, "
                f"or unset {FOLDER_VARIABLE} to let ghostgrid download it."
            )
        return self._download()

    def _download(self) -> Path:
        import pooch

        target = cache_folder() / self.path
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        try:
            pooch.retrieve(
                self.url, f"sha256:{self.sha256}", target.name, target.parent, downloader=downloader
            )
        except (OSError, ValueError) as error:  # pooch reports a wrong hash as a ValueError
            raise GhostgridError(
                f"Could not download {self.url} to {target.parent}: {str(error).rstrip('.')}. Try again, "
                f"or save it as {self.path} under a folder and set {FOLDER_VARIABLE} to that folder."
            ) from error
        return target

    def _is_intact(self, path: Path) -> bool:
        try:
            return hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256
        except OSError as error:
            raise GhostgridError(f"Cannot read {path}: {error.strerror}.") from error


def cache_folder() -> Path:
    return user_cache_path("ghostgrid") / "data"
