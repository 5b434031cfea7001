from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import ReportFolder, image

if TYPE_CHECKING:
    from ghostgrid.inference.chains import Chains
    from ghostgrid.inference.posterior import Posterior

_FILES = ("summary.csv", "corner.png", "trace.png", "data.png")
_BAND_DRAWS = 200


def fit(
    path: Annotated[Path, Argument(metavar="RECIPE", help="A TOML file; `ghostgrid init --fit` writes one.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="[default: RECIPE-results]")
    ] = None,
    budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop after this long; running again goes on.")
    ] = None,
) -> None:
    """Sample a posterior through an emulator, and correct it with exact quadrature."""
    from ghostgrid.cli.inputs.samples import CHAINS
    from ghostgrid.cli.recipes.fit import read_fit_recipe
    from ghostgrid.inference import fitting
    from ghostgrid.inference.chains import NotConverged

    recipe = read_fit_recipe(path)
    folder, posterior = ReportFolder(output or recipe.output), recipe.posterior
    folder.check(_FILES)
    options: dict[str, Any] = recipe.options | ({} if budget is None else {"budget": budget})
    try:
        with console.progress(
            f"Fitting {len(posterior.names)} parameters to {posterior.size} values"
        ) as update:
            chains = fitting.fit(posterior, folder.path / CHAINS, progress=update, **options)
    except NotConverged as stopped:
        if stopped.chains is not None:
            _report(stopped.chains, posterior, folder)
        raise
    _report(chains, posterior, folder)
    print(
        f"The chains are in {folder.path / CHAINS}. Next: ghostgrid check {folder.path if output else path}"
    )


def _report(chains: "Chains", posterior: "Posterior", folder: ReportFolder) -> None:
    from ghostgrid import plotting
    from ghostgrid.inference.checks import check
    from ghostgrid.plotting.posteriors import MAX_CORNER

    summary = chains.summary().to_pandas()
    rows = [
        (
            row.Index,
            *(f"{value:.5g}" for value in (row.best, row.median)),
            f"-{row.median - row.low:.2g} +{row.high - row.median:.2g}",
            f"{row.r_hat:.3f}",
            f"{row.effective_size:,.0f}",
            f"{row.shift:+.3f}",
        )
        for row in summary.itertuples()  # type: ignore[operator]
    ]
    console.print_table([("parameter", "best", "median", "68%", "R-hat", "effective", "shift/sigma"), *rows])
    print("", *chains.describe(), sep="\n")
    shown = posterior.likelihoods[: plotting.MAX_PANELS]
    figures = (
        plotting.plot_corner(chains, chains.names[:MAX_CORNER]),
        plotting.plot_trace(chains),
        plotting.plot_predictive([check(chains, term, posterior.source, n=_BAND_DRAWS) for term in shown]),
    )
    folder.write(dict(zip(_FILES, (summary.to_csv().encode(), *map(image, figures)), strict=True)))
    first = (
        f" (the corner plot has the first {MAX_CORNER} parameters)" if len(chains.names) > MAX_CORNER else ""
    )
    print(f"Wrote {', '.join(_FILES)} to {folder.path}{first}.")
