from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ghostgrid.cli.options import DEFAULT_RECIPE
from ghostgrid.cli.outputs.files import write_file
from ghostgrid.errors import GhostgridError


def init(
    path: Annotated[Path, Argument(metavar="RECIPE")] = Path("recipe.toml"),
    fit: Annotated[bool, Option("--fit", help="Write a recipe for `ghostgrid fit` instead.")] = False,
) -> None:
    """Write the default recipe, with comments, for you to edit."""
    if path.suffix.lower() != ".toml":
        raise GhostgridError(f"The name of a recipe must end in .toml, unlike {path}.")
    if path.exists():
        raise GhostgridError(f"{path} exists. Choose another name.")
    write_file(path, (DEFAULT_RECIPE.with_name("fit.toml") if fit else DEFAULT_RECIPE).read_bytes())
    print(f"Wrote {path}. Edit it, then: ghostgrid {'fit' if fit else 'run'} {path}")
