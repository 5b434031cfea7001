"""The chain summed on dense fixed grids, with nothing from the package's quadrature."""

import inspect

import numpy as np
from scipy.integrate import simpson

from ghostgrid.physics.domain import OPTICAL_BANDS


def call(relation, **given):
    return relation.distribution(
        **{name: given[name] for name in inspect.signature(relation.distribution).parameters}
    )


class BruteForce:
    def __init__(self, model, z=0.0, masses=321, rates=401):
        self.chain = chain = model.chain
        self.m, self.s = np.linspace(6, 14, masses)[:, None], np.linspace(-10, 5, rates)
        self.given = {"z": z, "age": chain.cosmology.age(z), "log_mstar": self.m, "log_sfr": self.s}
        h = np.linspace(7, 16, 1801)
        halos = 10 ** chain.halos.log_density(h, z, chain.cosmology)
        self.smf = simpson(halos * call(chain.smhm, log_mhalo=h, **self.given).pdf(self.m), x=h)[:, None]
        passive = call(chain.passive, **self.given).probability
        sfr = call(chain.sfr, **self.given)
        self.shares = {"star_forming": 1 - passive, "passive": passive}
        self.planes = {
            name: self.smf * share * getattr(sfr, name).pdf(self.s) for name, share in self.shares.items()
        }

    def total(self, values):
        return simpson(np.trapezoid(values, self.s), x=self.m[:, 0])

    def link(self, slot, population, band=None, **more):
        labels = {
            "band": band,
            "wavelength": OPTICAL_BANDS.get(band),
            "passive": np.array(population == "passive"),
        }
        return call(getattr(self.chain, slot), **(self.given | labels | more))

    def magnitude(self, band, population, method, at, deviate):
        """The pdf or cdf at `at`, with the attenuation at this normal deviate."""
        dust = self.link("dust", population, band).from_normal(deviate)
        return getattr(self.link("optical", population, band), method)(at - dust)

    def over_latent(self, function, nodes=21):
        deviates = np.linspace(-5.5, 5.5, nodes)
        weights = np.exp(-0.5 * deviates**2)
        return (
            sum(weight * function(deviate) for weight, deviate in zip(weights, deviates, strict=True))
            / weights.sum()
        )

    def optical(self, band, at, method="pdf", populations=("star_forming", "passive")):
        return np.array(
            [
                sum(
                    self.total(
                        self.planes[name]
                        * self.over_latent(lambda v, x=x, name=name: self.magnitude(band, name, method, x, v))
                    )
                    for name in populations
                )
                for x in at
            ]
        )
