"""The `ghostgrid` command: `commands` take `inputs` and `recipes`, call the library, and give `outputs`."""

import sys

from ghostgrid.cli import process
from ghostgrid.errors import GhostgridError


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0, with 1 after an error or a missed tolerance, 2 for wrong usage, and 130 on Ctrl-C.

    Without `arguments` it is the whole program, and takes over the process's signals and streams.
    """
    if arguments is not None:
        return _execute(arguments)
    with process.taken_over():
        _execute(sys.argv[1:])


def _execute(arguments: list[str]) -> None:
    from ghostgrid.cli.app import app  # slow enough for a Ctrl-C to fall in it

    try:
        app(arguments, prog_name="ghostgrid")
    except GhostgridError as error:
        if not process.interrupted.is_set():  # Ctrl-C in a compiler can look like a model's failure
            print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
