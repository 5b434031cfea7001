"""A folder of files that appear whole or not at all, on disk or behind fsspec."""

import contextlib
import os
import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ghostgrid.errors import GhostgridError

Location = str | os.PathLike[str]
StorageOptions = Mapping[str, Any] | None

_PARTIAL = re.compile(r"(^|/)\.[0-9a-f]{32}\.partial$")


class Folder(ABC):
    """Files by key, such as "r/c.0.0". Pickles, so that workers can write to it."""

    name: str  # for messages; holds no password
    shared = True  # whether other processes see the same files
    _failures: type[Exception] = OSError

    @abstractmethod
    def _read(self, key: str) -> bytes: ...

    @abstractmethod
    def _write(self, key: str, data: bytes, exclusive: bool) -> None: ...

    @abstractmethod
    def _delete(self, key: str) -> None: ...

    @abstractmethod
    def _walk(self) -> Iterator[tuple[str, int]]: ...

    def read(self, key: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""
        with self._explained("read"), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return self._read(key)
        return None

    def write(self, key: str, data: bytes) -> None:
        with self._explained("write to"):
            self._write(key, data, exclusive=False)

    def claim(self, key: str, data: bytes) -> bool:
        """Write a file unless it exists. Of several callers at once, one gets True."""
        with self._explained("write to"), contextlib.suppress(FileExistsError):
            self._write(key, data, exclusive=True)
            return True
        return False

    def delete(self, key: str) -> None:
        with self._explained("tidy"), contextlib.suppress(FileNotFoundError):
            self._delete(key)

    def sizes(self) -> dict[str, int]:
        """The length of every file."""
        with self._explained("list"):
            return dict(self._walk())

    def is_vacant(self) -> bool:
        """Whether there is nothing here, apart from what an interrupted write left."""
        with self._explained("list"):
            return all(is_partial(key) for key, _ in self._walk())

    def free_bytes(self) -> int | None:
        return None

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            reason = getattr(error, "strerror", None) or error
            raise GhostgridError(
                f"Cannot {action} {self.name}: {reason}. Put that right and run again; finished work is kept."
            ) from error


class LocalFolder(Folder):
    def __init__(self, path: Path) -> None:
        self.path = expand_home(path).resolve()  # workers have another working directory
        self.name = str(self.path)

    def _read(self, key: str) -> bytes:
        return (self.path / key).read_bytes()

    def _write(self, key: str, data: bytes, exclusive: bool) -> None:
        try:
            self._place(self.path / key, data, exclusive)
        except FileNotFoundError:  # a new subfolder, or another builder swept up the partial file
            (self.path / key).parent.mkdir(parents=True, exist_ok=True)
            self._place(self.path / key, data, exclusive)

    @staticmethod
    def _place(target: Path, data: bytes, exclusive: bool) -> None:
        partial = target.with_name(partial_name())
        try:
            partial.write_bytes(data)
            if not exclusive:
                partial.replace(target)
                return
            try:
                target.hardlink_to(partial)
            except OSError:  # it exists, which "x" finds too, or this file system has no links
                with target.open("xb") as file:
                    file.write(data)
        finally:
            partial.unlink(missing_ok=True)

    def _delete(self, key: str) -> None:
        (self.path / key).unlink()
        with contextlib.suppress(OSError):
            for parent in list(Path(key).parents)[:-1]:
                (self.path / parent).rmdir()  # fails at the first that is not empty

    def _walk(self, prefix: str = "") -> Iterator[tuple[str, int]]:
        if not prefix and self.path.is_file():
            yield "", self.path.stat().st_size
            return
        with contextlib.suppress(FileNotFoundError), os.scandir(self.path / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    yield from self._walk(f"{prefix}{entry.name}/")
                else:
                    with contextlib.suppress(FileNotFoundError):  # renamed by another builder
                        yield prefix + entry.name, entry.stat().st_size

    def is_vacant(self) -> bool:
        with self._explained("list"):
            if not self.path.is_dir():
                return not self.path.exists()
            return all(is_partial(entry.name) for entry in self.path.iterdir())

    def free_bytes(self) -> int:
        with self._explained("write to"):
            return shutil.disk_usage(_nearest(self.path)).free


class RemoteFolder(Folder):
    """Object stores make each upload visible at once and whole."""

    _failures = Exception  # each backend has its own

    def __init__(self, url: str, storage_options: StorageOptions) -> None:
        import fsspec

        self.name = re.sub(r"(?<=://)[^/]*@", "", url)
        try:
            # Listings are never cached: other processes are writing.
            options = {"use_listings_cache": False, **(storage_options or {})}
            self._files, root = fsspec.url_to_fs(url, **options)
        except (ImportError, ValueError, TypeError, OSError) as error:
            extra = (
                " Install ghostgrid[s3]." if url.startswith("s3") and isinstance(error, ImportError) else ""
            )
            raise GhostgridError(f"Cannot reach {self.name}: {error}.{extra}") from error
        self._root = root.rstrip("/") + "/"
        self.shared = not url.startswith("memory:")

    def _read(self, key: str) -> bytes:
        return self._files.cat_file(self._root + key)

    def _write(self, key: str, data: bytes, exclusive: bool) -> None:
        self._files.pipe_file(self._root + key, data, mode="create" if exclusive else "overwrite")

    def _delete(self, key: str) -> None:
        self._files.rm_file(self._root + key)

    def _walk(self) -> Iterator[tuple[str, int]]:
        for path, details in self._files.find(self._root.rstrip("/"), detail=True).items():
            if not path.endswith("/"):  # the marker of an empty folder
                yield path.removeprefix(self._root), details["size"]


def folder_at(path: Location, storage_options: StorageOptions = None) -> Folder:
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise GhostgridError(f"path must name a folder or a URL, such as 'table.zarr', not {path!r}.")
    text = text.removeprefix("file://")
    return RemoteFolder(text, storage_options) if "://" in text else LocalFolder(Path(text))


def expand_home(path: Location) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError as error:
        raise GhostgridError(f"{path} starts from a home folder that is unknown. Give it in full.") from error


def require_writable(path: Path) -> None:
    """Refuse, before any work, a folder that could not be made or written to."""
    nearest = _nearest(path.absolute())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        problem = "is read-only" if nearest.is_dir() else "is not a folder"
        culprit = "it" if nearest == path.absolute() else nearest
        raise GhostgridError(f"Cannot write to {path}: {culprit} {problem}. Choose another place.")


def _nearest(path: Path) -> Path:
    """`path`, or the nearest folder above it that exists."""
    return next(filter(os.path.exists, (path, *path.parents)))


def partial_name() -> str:
    return f".{uuid.uuid4().hex}.partial"


def is_partial(key: str) -> bool:
    return _PARTIAL.search(key) is not None
