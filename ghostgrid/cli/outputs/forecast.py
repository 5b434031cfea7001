"""A forecast as text for people, or as CSV."""

import numpy as np
import pandas as pd
import xarray as xr

from ghostgrid.cli.outputs.console import print_table
from ghostgrid.cli.outputs.listing import inert

_AREAS = {"survey": "area", "pair": "common_area"}


def print_forecast(result: xr.Dataset, errors: xr.Dataset | None) -> None:
    """A table for each survey and pair, then the Fisher `errors`. Bands show as a median and a half-width."""
    for dim, area in _AREAS.items():
        names = [name for name in result if dim in result[name].dims]
        for index in range(result.sizes.get(dim, 0)):
            one = result.isel({dim: index})
            print(f"# {one[dim].item()}, over {one[area].item():,g} deg2")
            spans = [
                f"{low:g}-{high:g}"
                for low, high in zip(one.redshift_low.values, one.redshift_high.values, strict=True)
            ]
            if dim == "survey":
                spans = [
                    span + (" (part)" if 0 < share < 1 - 1e-9 else "")
                    for span, share in zip(spans, one.covered.values, strict=True)
                ]
            units = [one[name].units and f"[{one[name].units}]" for name in names]
            cells = [_cells(one[name]) for name in names]
            print_table([("redshift", *names), ("", *units), *zip(spans, *cells, strict=True)])
            print()
    if errors is not None:
        print("# Fisher forecast, from each survey's counts")
        columns = ("value", "sigma", "conditional_sigma")
        cells = [_cells(errors[name]) for name in columns]
        print_table([("parameter", *columns), *zip(errors.parameter.values, *cells, strict=True)])


def as_csv(result: xr.Dataset) -> str:
    """A row for each survey or pair, bin and quantile. What does not apply is blank."""
    frames = []
    for dim, area in _AREAS.items():
        if dim in result.dims:
            part = result.drop_dims([other for other in _AREAS if other != dim], errors="ignore")
            order = [name for name in (dim, "redshift", "quantile") if name in part.dims]
            frame = part.to_dataframe(order).reset_index()
            first = [dim, *(name for name in part.coords if name != dim)]
            frames.append(frame[[*first, *part]].rename(columns={dim: "sample", area: "area"}))
    table = pd.concat(frames)
    return table.assign(sample=table["sample"].map(inert)).to_csv(index=False, lineterminator="\n")


def _cells(values: xr.DataArray) -> list[str]:
    if "quantile" not in values.dims:
        return ["-" if np.isnan(value) else f"{value:.4g}" for value in values.values]
    return [
        "-" if np.isnan(median) else f"{median:.4g} ±{(high - low) / (2 * median or 1):.1%}"
        for low, median, high in values.values.T
    ]
