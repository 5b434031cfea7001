from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ghostgrid.cli.options import Overwrite, Plot
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import PLOT_SUFFIXES, check_output, save_figure, sibling
from ghostgrid.errors import GhostgridError

if TYPE_CHECKING:
    from ghostgrid.inference.chains import Chains
    from ghostgrid.inference.checks import Check

_REJECTED = 0.01
_STATISTICS = {"chi_squared": "p (bins)", "pca": "p (PCA)", "schechter": "p (Schechter)"}


def check(
    name: Annotated[
        str, Argument(metavar="FIT", help="A recipe that has been fitted, its folder or its chains.")
    ],
    datasets: Annotated[
        list[str] | None, Argument(metavar="[DATA]...", help="Names of data sets.  [default: the fit's]")
    ] = None,
    floor: Annotated[float, Option(metavar="DEX", help="An error floor for DATA that the fit lacks.")] = 0.0,
    draws: Annotated[int, Option(help="Samples of the posterior.")] = 1000,
    noise: Annotated[bool, Option(help="Add the measurements' errors to the predictions.")] = True,
    plot: Plot = None,
    overwrite: Overwrite = False,
) -> None:
    """Posterior predictive checks: Bayesian p-values for any data, fitted or not."""
    from ghostgrid import plotting
    from ghostgrid.arguments import as_count
    from ghostgrid.inference import checks
    from ghostgrid.inference.likelihood import Likelihood
    from ghostgrid.inference.posterior import loaded

    for path in (plot, sibling(plot, "schechter")) if plot else ():
        check_output(path, PLOT_SUFFIXES, overwrite)
    chains, model, known = _open_fit(name)
    params = {**model.params, **chains.fixed}
    wanted = [known.get(key) or Likelihood(loaded(key, params), floor=floor) for key in datasets or known]
    if not datasets and (lacking := [e["name"] for e in chains.setup["data"] if e["name"] not in known]):
        raise GhostgridError(
            f"Chains hold no data, and {lacking[0]} was cut or read from a file. Give the recipe, or "
            "name the data sets to check."
        )
    if plot:
        as_count("The number of data sets in a plot", len(wanted), 1, plotting.MAX_PANELS // 3)
    with console.progress("Predicting") as update:
        results = []
        for done, data in enumerate(wanted):
            update(f"{done} of {len(wanted)} data sets", done / len(wanted))
            results.append(checks.check(chains, data, model, n=draws, noise=noise))
    _print(results)
    if plot:
        save_figure(plotting.plot_checks(results), plot)
        if any(result.schechter is not None for result in results):
            save_figure(plotting.plot_schechter(results), sibling(plot, "schechter"))


def _open_fit(name: str) -> tuple["Chains", Any, dict[str, Any]]:
    """The chains, the source that predicts, and by name the data that the fit knows."""
    from ghostgrid.cli.inputs.samples import chains_path
    from ghostgrid.cli.inputs.sources import is_recipe
    from ghostgrid.cli.recipes.fit import read_fit_recipe
    from ghostgrid.data import DATASETS
    from ghostgrid.inference.chains import Chains
    from ghostgrid.inference.checks import fit_entry
    from ghostgrid.inference.fitting import require_fit_of
    from ghostgrid.inference.posterior import loaded

    recipe = read_fit_recipe(name) if is_recipe(name) else None
    path = chains_path(Path(name) if recipe is None else recipe.output)
    chains = Chains.load(path)
    if recipe is None:
        # Only the published sets that were fitted whole can be brought back by their names.
        rebuilt = chains.model()
        named = [loaded(e["name"], rebuilt.params) for e in chains.setup["data"] if e["name"] in DATASETS]
        return chains, rebuilt, {data.name: data for data in named if fit_entry(chains, data)}
    require_fit_of(recipe.posterior, chains, path)
    model = chains.model() if "components" in chains.setup["model"] else recipe.posterior.source
    return chains, model, {t.data.name: t for t in (*recipe.posterior.likelihoods, *recipe.unfitted)}


def _print(results: "list[Check]") -> None:
    rows = [("data", "", "bins", "median offset", *_STATISTICS.values(), "")]
    for result in results:
        found = result.statistics
        rows.append(
            (
                result.data.name,
                "fitted" if result.fitted else "predicted",
                str(len(result.data)),
                f"{result.median_offset:.3f} dex",
                *(found[key].p_text if key in found else "-" for key in _STATISTICS),
                "rejected" if min(result.p_values.values()) < _REJECTED else "",
            )
        )
    console.print_table(rows)
    print(f"\np is the share of replicas at least as discrepant as the data; under {_REJECTED} is marked.")
    for result in results:
        if result.undefined:
            print(f"{result.data.name}: {result.undefined} samples left out, where the model is undefined.")
