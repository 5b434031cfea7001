"""The page that `run` writes: one HTML file that needs nothing else, and its plots beside it."""

import base64
import dataclasses
from pathlib import Path

import jinja2
import xarray as xr

import ghostgrid as gg
from ghostgrid import plotting
from ghostgrid.cli import stages
from ghostgrid.cli.inputs.sources import hubble_constant
from ghostgrid.cli.outputs.console import Progress
from ghostgrid.cli.outputs.files import image
from ghostgrid.cli.recipes.job import Recipe
from ghostgrid.data import DATASETS, Comparison, compare, is_available, load_data
from ghostgrid.emulation.report import describe, percent

PAGE = "report.html"
_PLOTS = ("comparison", "predictions", "errors", "worst-points", "sensitivity")
FILES = (PAGE, *(f"plots/{name}.png" for name in _PLOTS))


@dataclasses.dataclass(frozen=True)
class Evidence:
    """The recipe's model against its data, and what was done about the data that are not on this machine."""

    comparisons: list[Comparison]
    fitted: list[str]
    skipped: list[str]

    @classmethod
    def gather(cls, recipe: Recipe) -> "Evidence":
        """Never downloads: a published fit stands in for a missing file, where the package has one."""
        evidence, h = cls([], [], []), hubble_constant(recipe.model.params)
        for name in recipe.data:
            if is_available(name):
                used = name
            elif (used := f"{name}-fit") in DATASETS:
                evidence.fitted.append(name)
            else:
                evidence.skipped.append(name)
                continue
            evidence.comparisons.append(compare(recipe.model, load_data(used, h)))
        return evidence

    def notes(self) -> list[str]:
        notes = []
        if self.fitted:
            notes.append(f"Published fits stand in for the binned data of {', '.join(self.fitted)}.")
        if self.skipped:
            notes.append(f"Left out: {', '.join(self.skipped)}.")
        if missing := " ".join(self.fitted + self.skipped):
            notes.append(f"Their files are not on this machine: `ghostgrid data {missing}` downloads them.")
        return notes


def render(
    title: str,
    recipe: Recipe,
    evidence: Evidence,
    emulator: gg.Emulator,
    errors: xr.Dataset,
    progress: Progress,
) -> dict[str, bytes]:
    """The content of each file, by its name in `FILES`."""
    # A figure has a limit to its panels; the tables list every output.
    drawn = dict(list(recipe.observables.items())[: plotting.MAX_PANELS])
    figures = {
        "comparison": lambda: plotting.plot_comparisons(evidence.comparisons, "model"),
        "predictions": lambda: plotting.plot_predictions(recipe.model, drawn),
        "errors": lambda: plotting.plot_errors(errors, drawn, recipe.tolerance),
        "worst-points": lambda: plotting.plot_worst_points(errors),
        "sensitivity": lambda: plotting.plot_sensitivity(
            gg.sensitivity(emulator, drawn, n=1024, log=True), drawn
        ),
    }
    if not evidence.comparisons:
        del figures["comparison"]
    images = {}
    for done, (name, draw) in enumerate(figures.items()):
        progress(name, done / len(figures))
        images[name] = image(draw())
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(template).render(
        title=title,
        version=gg.__version__,
        recipe=recipe,
        passed=errors.attrs["p95"] <= recipe.tolerance,
        p95=percent(errors.attrs["p95"]),
        images={name: base64.b64encode(content).decode() for name, content in images.items()},
        comparisons=stages.comparison_rows(evidence.comparisons),
        data_notes=evidence.notes(),
        findings=describe(errors),
        errors=stages.error_rows(errors),
        emulator=emulator.summary(),
        middle=sum(recipe.design.limits[recipe.design.names[0]]) / 2,
        parameters=stages.parameter_rows(emulator.parameters, recipe.design.names),
        held=stages.parameter_rows(
            emulator.parameters, [n for n in emulator.parameters if n not in recipe.design.names]
        ),
    )
    return {f"plots/{name}.png": content for name, content in images.items()} | {PAGE: page.encode()}
