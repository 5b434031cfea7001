from typing import Annotated

from typer import Argument

import ghostgrid as gg
from ghostgrid.errors import GhostgridError

_PROBLEMS_SHOWN = 20


def verify(
    store: Annotated[str, Argument(metavar="STORE", help="A table, an emulator, or a recipe for its table.")],
) -> None:
    """Check every file of a table or an emulator, and name any damage."""
    from ghostgrid.cli.inputs.sources import store_location

    verdict = gg.verify(*store_location(store))
    if verdict.ok:
        print(verdict)
        return
    print(*verdict.problems[:_PROBLEMS_SHOWN], sep="\n")
    if len(verdict.problems) > _PROBLEMS_SHOWN:
        print(f"... and {len(verdict.problems) - _PROBLEMS_SHOWN:,} more")
    raise GhostgridError(f"The {verdict.kind} {verdict.path} cannot be used. {verdict.remedy}")
