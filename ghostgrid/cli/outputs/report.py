"""The page that `run` writes: one HTML file that needs nothing else, and its plots beside it."""

from __future__ import annotations

import base64
import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import ghostgrid as gg
from ghostgrid.cli.inputs.sources import hubble_constant
from ghostgrid.cli.outputs.console import Progress
from ghostgrid.cli.outputs.files import ReportFolder, image
from ghostgrid.cli.outputs.rows import comparison_rows, error_rows, parameter_rows
from ghostgrid.cli.recipes.job import Recipe
from ghostgrid.data import DATASETS, Comparison, compare, is_available, load_data
from ghostgrid.emulation.report import describe, percent

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

_plot_file = "plots/{}.png".format

PAGE, _SUMMARY = "report.html", "summary.json"
_PLOTS = ("comparison", "predictions", "errors", "worst-points", "sensitivity")
FILES = (PAGE, _SUMMARY, *map(_plot_file, _PLOTS))


@dataclasses.dataclass(frozen=True)
class Evidence:
    """The recipe's model against its data, and what was done about the data that are not on this machine."""

    comparisons: list[Comparison]
    fitted: list[str]
    skipped: list[str]

    @classmethod
    def gather(cls, recipe: Recipe) -> Evidence:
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


@dataclasses.dataclass(frozen=True)
class Summary:
    """The result of the validation, and a digest of all that the report was made from."""

    p95: float
    findings: list[str]
    inputs: str


@dataclasses.dataclass(frozen=True)
class Report:
    title: str
    recipe: Recipe
    evidence: Evidence
    emulator: gg.Emulator

    def written_in(self, folder: ReportFolder) -> Summary | None:
        """The summary of this very report, if all of it is there already."""
        if not folder.holds([PAGE, _SUMMARY, *map(_plot_file, self._plots)]):
            return None
        stored = json.loads((folder.path / _SUMMARY).read_bytes())
        return Summary(**stored) if stored.get("inputs") == self._inputs else None

    def write(self, folder: ReportFolder, errors: xr.Dataset, progress: Progress) -> Summary:
        """Write the page, its plots and its summary, given the result of `validate`."""
        images = {}
        for done, name in enumerate(self._plots):
            progress(name, done / len(self._plots))
            images[name] = image(self._figure(name, errors))
        summary = Summary(float(errors.attrs["p95"]), list(describe(errors)), self._inputs)
        texts = {
            PAGE: self._page(errors, images),
            _SUMMARY: json.dumps(dataclasses.asdict(summary), indent=2),
        }
        plots = {_plot_file(name): content for name, content in images.items()}
        folder.write(plots | {name: text.encode() for name, text in texts.items()})
        return summary

    @property
    def _plots(self) -> list[str]:
        return [name for name in _PLOTS if name != "comparison" or self.evidence.comparisons]

    @property
    def _inputs(self) -> str:
        emulator, evidence = self.emulator, self.evidence
        facts = (
            [gg.__version__, self.title, self.recipe.preset, self.recipe.tolerance],
            [emulator.provenance.to_dict(), emulator.summary(), emulator.checks.percentile(95)],
            [comparison_rows(evidence.comparisons), evidence.notes()],
        )
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def _figure(self, name: str, errors: xr.Dataset) -> Figure:
        from ghostgrid import plotting

        # A figure has a limit to its panels; the tables list every output.
        drawn = dict(list(self.recipe.observables.items())[: plotting.MAX_PANELS])
        match name:
            case "comparison":
                return plotting.plot_comparisons(self.evidence.comparisons, "model")
            case "predictions":
                return plotting.plot_predictions(self.recipe.model, drawn)
            case "errors":
                return plotting.plot_errors(errors, drawn, self.recipe.tolerance)
            case "worst-points":
                return plotting.plot_worst_points(errors)
        return plotting.plot_sensitivity(gg.sensitivity(self.emulator, drawn, n=1024, log=True), drawn)

    def _page(self, errors: xr.Dataset, images: Mapping[str, bytes]) -> str:
        import jinja2

        recipe, parameters, varied = self.recipe, self.emulator.parameters, self.recipe.design.names
        template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        return environment.from_string(template).render(
            title=self.title,
            version=gg.__version__,
            recipe=recipe,
            passed=errors.attrs["p95"] <= recipe.tolerance,
            p95=percent(errors.attrs["p95"]),
            images={name: base64.b64encode(content).decode() for name, content in images.items()},
            comparisons=comparison_rows(self.evidence.comparisons),
            data_notes=self.evidence.notes(),
            findings=describe(errors),
            errors=error_rows(errors),
            emulator=self.emulator.summary(),
            middle=sum(recipe.design.limits[varied[0]]) / 2,
            parameters=parameter_rows(parameters, varied),
            held=parameter_rows(parameters, [name for name in parameters if name not in varied]),
        )
