"""Draw `fiducial` beside the further tracers' data: `python -m scripts.compare_tracers`.

It prints the residuals. With --write it replaces docs/tracers.png and the table in docs/tracers.md.
"""

import argparse
from pathlib import Path

import numpy as np

import ghostgrid as gg
from ghostgrid.data import Comparison
from ghostgrid.plotting import plot_comparisons
from scripts.manual.figures import small_png
from scripts.manual.tables import markdown, replace_table

PAGE = Path(__file__).parents[1] / "docs" / "tracers.md"
NAMES = (
    *("gama-K", "henriques-K", "zwaan-hi", "gunawardhana-halpha", "sanders-ir", "driver-sfr-density"),
    *(f"driver-{band}-counts" for band in "ugriK"),
    *("as2uds-redshifts", "rhee-hi-density"),
)
_HEADING = ("data", "bins", "median size", "lowest", "highest", "within 2\N{GREEK SMALL LETTER SIGMA}")


def table(comparisons: list[Comparison]) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = [_HEADING]
    for comparison in comparisons:
        data, prediction = comparison.data, comparison.prediction
        offsets, (axis,) = data.offsets(prediction), data.observable.axes
        ends = (f"{offsets[i]:+.2f} at {axis.values[i]:.3g}" for i in (offsets.argmin(), offsets.argmax()))
        close = np.count_nonzero(np.abs(data.residuals(prediction)) < 2)
        rows.append((f"`{data.name}`", len(data), f"{comparison.median_offset:.2f}", *ends, close))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.compare_tracers", description=__doc__)
    parser.add_argument("--write", action="store_true")
    write, model = parser.parse_args().write, gg.Model.from_preset()
    comparisons = [gg.compare(model, gg.load_data(name)) for name in NAMES]
    print(markdown(rows := table(comparisons)), end="")
    if write:
        replace_table(PAGE, rows)
        curves = [comparison for comparison in comparisons if len(comparison.data) > 1]
        PAGE.with_suffix(".png").write_bytes(small_png(plot_comparisons(curves, "fiducial"), dpi=80))


if __name__ == "__main__":
    main()
