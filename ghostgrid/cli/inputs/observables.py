"""The observables that `predict` knows by a short name."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import ghostgrid as gg
from ghostgrid.cli.inputs.sources import Named
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.observables import SURVEYS, Observable
from ghostgrid.physics.domain import OPTICAL_BANDS


def requested(named: Named, keys: Sequence[str], options: Mapping[str, Any]) -> dict[str, Observable]:
    """The observables `keys`, or all that the source lists, with `options` changed."""
    known = dict(named.observables)
    if not named.source.observables:  # a model answers anything
        known = _standard(keys) | known
    if not keys and not named.observables:
        raise GhostgridError(f"Name what to predict. Choose from: {', '.join(known)}.")
    wanted = {}
    for key in keys or named.observables:
        if key not in known:
            raise unknown_name("observable", key, known)
        wanted[key] = known[key].replace(**options)
    return wanted


def _standard(keys: Sequence[str]) -> dict[str, Observable]:
    wavelengths = {870, *(int(key[1:]) for key in keys if re.fullmatch(r"s[0-9]{1,6}", key))}
    observables = [
        *(gg.LuminosityFunction(band, at=np.arange(-24, -14.9, 0.5)) for band in OPTICAL_BANDS),
        gg.LuminosityFunction("radio", at=np.arange(20, 24.1, 0.25)),
        gg.LuminosityFunction("K", at=np.arange(-25, -15.9, 0.5)),
        gg.LuminosityFunction("fuv", at=np.arange(-22, -12.9, 0.5)),
        gg.LuminosityFunction("halpha", at=np.arange(39, 43.6, 0.25)),
        gg.LuminosityFunction("ir", at=np.arange(8, 13.1, 0.25)),
        *(gg.MassFunction(gas, at=np.arange(7, 11.1, 0.25)) for gas in ("hi", "molecular")),
        gg.MassFunction("stellar", at=np.arange(8, 12.1, 0.25)),
        gg.MassFunction("dust", at=np.arange(5, 9.6, 0.25)),
        gg.SFRFunction(at=np.arange(-2, 3.1, 0.25)),
        *(
            gg.CosmicDensity(quantity, z=np.arange(0, 6.1, 0.5))
            for quantity in ("sfr", "stellar", "molecular", "dust")
        ),
        gg.CosmicDensity("hi"),
        *(trend(at=np.arange(9, 11.6, 0.25)) for trend in (gg.PassiveFraction, gg.TullyFisher)),
        gg.MassSFRPlane(log_mstar=np.linspace(8.5, 12, 36), log_sfr=np.linspace(-3, 3, 61)),
        gg.ColourMagnitude("g", "r", magnitude=np.linspace(-24, -17, 29), colour=np.linspace(0, 1.2, 25)),
        *(
            gg.NumberCounts(band, at=np.arange(14, 26.1), z=SURVEYS[f"lsst_{band}"].z)
            for band in OPTICAL_BANDS
        ),
        gg.NumberCounts("K", at=np.arange(12, 25.1)),
        gg.NumberCounts("radio", at=np.geomspace(0.01, 10, 13)),
        gg.NumberCounts("halpha", at=np.geomspace(1e-17, 1e-14, 13), z=SURVEYS["euclid"].z),
        *(
            kind(name, bins=np.linspace(*SURVEYS[name].z, 11))
            for name in ("lsst", "euclid", "emu", "mightee", "s2cls")
            for kind in (gg.RedshiftDistribution, gg.NumberDensity, gg.Bias)
        ),
        *(gg.NumberCounts(um, at=[0.5, 0.7, 1, 1.5, 2, 3, 4, 5, 7, 10, 15]) for um in wavelengths),
    ]
    return {observable.key: observable for observable in observables}
