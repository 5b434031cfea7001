"""Fig. 9 of Cochrane et al. (2023): counts in four ALMA bands at 1.5 < z < 4.

The paper gives fluxes to the galaxies of the EAGLE simulation. Ours are a mock light cone of `fiducial`.
"""

from typing import Any

import numpy as np
import xarray as xr

import ghostgrid as gg
from ghostgrid.plotting.style import BLUE, GREEN, INK, RED
from scripts.papers.common import Results, Rows, Surveys, draw_points, subplots

WAVELENGTHS = (345, 462, 652, 870)  # um
REDSHIFTS = (1.5, 4.0)
FLUXES = np.geomspace(0.1, 100, 31)  # mJy
_QUOTED = 10  # the place of 1 mJy


def reproduce(surveys: Surveys, area: float = 2.0) -> Results:
    """With a light cone of `area` square degrees."""
    model, literature = gg.Model.from_preset(), gg.Model.from_preset("literature")
    halos = gg.draw_halos(model, area=area, z=REDSHIFTS, min_log_mhalo=11)
    galaxies = gg.populate(model, halos, columns=["log_mstar", "log_sfr", "log_mdust"])
    figure, axes = subplots(12, 3.7, 1, 4, sharey=True)
    rows: Rows = [("sources per deg² above 1 mJy", "`fiducial`", "its painted mock", "`literature`")]
    for wavelength, ax in zip(WAVELENGTHS, axes, strict=True):
        counts = gg.NumberCounts(wavelength, at=FLUXES, cumulative=True, z=REDSHIFTS)
        exact, untuned = (model.predict(counts).values, literature.predict(counts).values)
        mock = _count(galaxies, counts, wavelength, area)
        limits = mock.values - mock.error_low, mock.values + mock.error_high
        ax.fill_between(FLUXES, *limits, where=mock.counts > 0, color=GREEN, alpha=0.5, label="painted mock")
        ax.plot(FLUXES, exact, color=INK, lw=1.2, label="fiducial")
        ax.plot(FLUXES, untuned, "--", color="0.5", lw=1.2, label="literature")
        ax.set(xscale="log", yscale="log", ylim=(0.3, 2e5), xlabel="S [mJy]", title=f"{wavelength} µm")
        ax.xaxis.set_major_formatter("{x:g}")
        rows.append((f"{wavelength} µm", f"{exact[_QUOTED]:.0f}", _quoted(mock), f"{untuned[_QUOTED]:.0f}"))

    hayward = _count(galaxies, counts, 870, area, relation="hayward11")
    ax.plot(FLUXES, np.ma.masked_equal(hayward.values, 0), color=BLUE, lw=1.2, label="Hayward et al. (2011)")
    rows.append(("870 µm, by Hayward et al. (2011)", "", _quoted(hayward), ""))
    ax.plot(FLUXES, model.predict(counts.replace(z=(0.2, 6))), ":", color=RED, label="fiducial, all z")
    if (alma := surveys.get("stach-870-cumulative")) is not None:
        draw_points(ax, alma, color=RED, label="ALMA, all z")
    ax.legend(fontsize=8, frameon=False)
    axes[0].set_ylabel("N(>S) [deg⁻²]")
    return Results({"fig9": figure}, [rows])


def _count(
    galaxies: xr.Dataset, counts: gg.NumberCounts, wavelength: int, area: float, **relation: Any
) -> gg.Histogram:
    painted = gg.paint(galaxies, [wavelength], scatter=True, **relation)
    return gg.histogram(painted, counts, area=area, covers=REDSHIFTS)


def _quoted(mock: gg.Histogram) -> str:
    return f"{mock.values[_QUOTED]:.0f} ± {mock.error_high[_QUOTED]:.0f}"
