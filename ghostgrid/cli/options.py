"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_RECIPE = Path(__file__).parent / "recipes" / "default.toml"
GOALS = (1e-8, 0.999)  # the range of a tolerance on the 95th-percentile error

SourceName = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A preset (fiducial, fiducial-emulator, literature, bull2017), recipe, table or emulator.",
    ),
]
Settings = Annotated[
    list[str] | None, Option("--set", "-s", metavar="NAME=VALUE", help="Set a parameter; repeat for more.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Save a plot as .png, .pdf or .svg.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace plots and CSV files that exist.")]
Workers = Annotated[int | None, Option(help="Local processes.  [default: one for each core]")]
