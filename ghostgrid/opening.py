"""`open`: a stored table or emulator, whichever is there."""

from typing import Any

from ghostgrid.storage import Location, StorageOptions, read_header


def open(path: Location, storage_options: StorageOptions = None) -> Any:
    """The `Table` or `Emulator` in a folder or at an fsspec URL. An unfinished or damaged one is refused."""
    options = {} if storage_options is None else {"storage_options": storage_options}
    if read_header(path, storage_options).kind == "emulator":
        from ghostgrid.emulation.emulator import Emulator

        return Emulator.load(path, **options)
    from ghostgrid.tabulation.table import Table

    return Table(path, storage_options)
