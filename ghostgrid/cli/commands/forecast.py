from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli.options import Overwrite, Plot, Settings
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import PLOT_SUFFIXES, check_output, save_figure, sibling, write_file
from ghostgrid.errors import GhostgridError


def forecast(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A recipe with a [forecast] section.")],
    source: Annotated[
        str | None, Option("--source", metavar="SOURCE", help="A table or emulator in place of its model.")
    ] = None,
    samples: Annotated[
        str | None, Option(metavar="FILE", help="Give 68% bands over a fit's chains, or a CSV of parameters.")
    ] = None,
    draws: Annotated[int, Option(help="How many sets to draw from chains.")] = 500,
    settings: Settings = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Save CSV, or print it if FILE is -.")] = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
) -> None:
    """Forecast what surveys see in bins of redshift, alone and in common."""
    from ghostgrid.cli.outputs import forecast as listing
    from ghostgrid.cli.recipes.job import read_forecast

    wanted, csv_file = read_forecast(recipe), None if csv == Path("-") else csv
    check_output(csv_file, [".csv"], overwrite)
    check_output(plot, PLOT_SUFFIXES, overwrite)
    check_output(sibling(plot, "fisher") if plot and wanted.fisher else None, PLOT_SUFFIXES, overwrite)
    answering, params, drawn = _inputs(recipe, source, samples, draws, settings)
    for name in (name for name, value in params.items() if not isinstance(value, float)):
        raise GhostgridError(f"--set takes one value of {name} here. For many, use --samples.")
    for name in params.keys() & (drawn or {}).keys():
        raise GhostgridError(f"{name} is in both --set and {samples}. Give it once.")

    errors = None
    if options := wanted.fisher:
        priors, floor = options.get("priors"), options.get("floor", 0.0)
        errors = gg.fisher(
            answering, wanted.campaign, options["vary"], priors=priors, floor_dex=floor, **params
        )
    result: Any
    if drawn is None:
        result = gg.forecast(answering, wanted.campaign, **params)
    else:
        with console.progress("Propagating the samples") as update:
            result = gg.bands(answering, wanted.campaign, drawn | params, (0.16, 0.5, 0.84), progress=update)

    if csv_file:
        write_file(csv_file, listing.as_csv(result).encode())
    if csv and not csv_file:
        sys.stdout.write(listing.as_csv(result))
    else:
        listing.print_forecast(result, errors)
    if plot:
        from ghostgrid.plotting import plot_fisher, plot_forecast

        save_figure(plot_forecast(result), plot)
        if errors is not None:
            save_figure(plot_fisher(errors), sibling(plot, "fisher"))


def _inputs(
    recipe: Path, name: str | None, samples: str | None, draws: int, settings: list[str] | None
) -> tuple[gg.Source, dict[str, Any], dict[str, Any] | None]:
    """The source, the parameters that are set, and those that are sampled."""
    from ghostgrid.cli.inputs.sources import is_store, open_source, parse_settings
    from ghostgrid.cli.recipes.job import SECTIONS, read_model
    from ghostgrid.cli.recipes.sections import read_sections

    source = read_model(recipe) if name is None else open_source(name).source
    if samples is None:
        return source, parse_settings(settings, source), None
    from ghostgrid.cli.inputs.samples import chains_path, read_sets, require_fitted_model

    if not is_store(samples) and not Path(samples).is_dir():
        return source, parse_settings(settings, source), read_sets(samples)
    chains = gg.Chains.load(samples if "://" in samples else chains_path(Path(samples)))
    if name is None and not read_sections(recipe, SECTIONS)["model"]:
        source = chains.model()
    params = parse_settings(settings, source)
    require_fitted_model(chains, source, params)
    drawn = chains.draw(draws)
    return source, params, {name: drawn[name] for name in chains.source_names}
