"""`open`: a stored table or emulator, whichever is there."""

from typing import Any

from ghostgrid.errors import GhostgridError
from ghostgrid.storage import Location, StorageOptions, read_header


def open(path: Location, storage_options: StorageOptions = None) -> Any:
    """The `Table` or `Emulator` in a folder or at an fsspec URL. An unfinished or damaged one is refused."""
    options = {} if storage_options is None else {"storage_options": storage_options}
    kind = read_header(path, storage_options).kind
    if kind == "chains":
        raise GhostgridError(
            "This store holds a fit's chains. Read it with Chains.load, or `ghostgrid check`."
        )
    if kind == "emulator":
        from ghostgrid.emulation.emulator import Emulator

        return Emulator.load(path, **options)
    from ghostgrid.tabulation.table import Table

    return Table(path, storage_options)
