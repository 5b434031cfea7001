"""`open`: a stored table or emulator, whichever is there."""

from typing import Any

from ghostgrid.errors import GhostgridError
from ghostgrid.storage import Location, StorageOptions, read_header


def open(path: Location, storage_options: StorageOptions = None) -> Any:
    """Open a stored table or emulator. One that is unfinished or damaged is refused.

    Args:
        path: A folder, or an fsspec URL such as "s3://bucket/table.zarr".
        storage_options: Passed to fsspec for a URL.

    Returns:
        A `Table` or an `Emulator`, with the same `predict` and `evaluator` as a `Model`.
    """
    kind = read_header(path, storage_options).kind
    if kind == "chains":
        raise GhostgridError(
            "This store holds a fit's chains. Read it with Chains.load, or `ghostgrid check`."
        )
    if kind == "emulator":
        from ghostgrid.emulation.emulator import Emulator

        return Emulator.load(path, storage_options)
    from ghostgrid.tabulation.table import Table

    return Table(path, storage_options)
