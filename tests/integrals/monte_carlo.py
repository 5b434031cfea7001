"""Weighted random galaxies from the chain, with astropy's distances and none of the package's sampling."""

import itertools

import numpy as np
from astropy.cosmology import FlatLambdaCDM

from ghostgrid.physics.domain import MAGNITUDE_BANDS
from ghostgrid.physics.tracers import TRACERS
from tests.integrals.brute_force import call


class MonteCarlo:
    """`weight` is per Mpc^3 at one redshift, or per deg^2 over a range of them."""

    def __init__(self, model, z, n=400_000, seed=0):
        self.chain = chain = model.chain
        self.rng = rng = np.random.default_rng(seed)
        self.n = n
        self._redshifts(z)
        self._halos()
        self.given = {"z": self.z, "age": self.age, "h": chain.cosmology.h, "log_mhalo": self.log_mhalo}
        self.log_mstar = self.given["log_mstar"] = self._draw(call(chain.smhm, **self.given))
        self.weight *= (self.log_mstar >= 6) & (self.log_mstar <= 14)
        self.passive = self.given["passive"] = rng.random(n) < call(chain.passive, **self.given).probability
        sfr = call(chain.sfr, **self.given)
        usual, bursts = map(self._draw, sfr.star_forming.components)
        forming = np.where(rng.random(n) < sfr.star_forming.weights[1], bursts, usual)
        self.log_sfr = self.given["log_sfr"] = np.where(self.passive, self._draw(sfr.passive), forming)
        self._tracers()

    def _redshifts(self, z):
        cosmology = FlatLambdaCDM(100 * self.chain.cosmology.h, self.chain.cosmology.omega_m)
        # Random picks among the midpoints of many thin slices.
        self.slices = np.array([z]) if np.isscalar(z) else np.linspace(*z, 201)[1::2]
        self.slice = self.rng.integers(len(self.slices), size=self.n)
        self.z = self.slices[self.slice]
        self.age = cosmology.age(self.slices).value[self.slice]
        self.distance = cosmology.luminosity_distance(self.slices).to_value("cm")[self.slice]
        self.comoving = cosmology.comoving_distance(self.slices).value[self.slice]
        volume = cosmology.differential_comoving_volume(self.slices).to_value("Mpc3 / deg2")[self.slice]
        self.weight = np.ones(self.n) / self.n if np.isscalar(z) else volume * (z[1] - z[0]) / self.n

    def _halos(self):
        chain, rng = self.chain, self.rng
        self.log_mhost = rng.uniform(8.5, 16, self.n)
        self.weight *= 7.5
        self.peak_height = np.empty(self.n)
        for index, z in enumerate(self.slices):
            here = self.slice == index
            self.weight[here] *= 10 ** chain.halos.log_density(self.log_mhost[here], z, chain.cosmology)
            self.peak_height[here] = 1.68647 / chain.halos.sigma(self.log_mhost[here], z, chain.cosmology)
        self.satellite = rng.random(self.n) < (0.5 if chain.subhalos else 0.0)
        log_ratio = rng.uniform(8.5 - self.log_mhost, 0)
        self.log_mhalo = self.log_mhost + self.satellite * log_ratio
        if chain.subhalos:
            per_dex = np.log(10) * 0.30 * 10 ** (-0.7 * log_ratio) * np.exp(-9.9 * 10 ** (2.5 * log_ratio))
            self.weight *= 2 * np.where(self.satellite, per_dex * (self.log_mhost - 8.5), 1.0)

    def _draw(self, distribution):
        return distribution.from_normal(self.rng.standard_normal(self.n))

    def _tracers(self):
        chain, ln_wavelength = self.chain, np.log(list(MAGNITUDE_BANDS.values()))
        correlation = np.exp(-np.abs(ln_wavelength[:, None] - ln_wavelength) / chain.colours.length)
        deviates = dict(
            zip(
                MAGNITUDE_BANDS,
                self.rng.multivariate_normal(0 * ln_wavelength, correlation, self.n).T,
                strict=True,
            )
        )
        sine = self.rng.random(self.n)
        self.values, self.before_dust = {"log_mstar": self.log_mstar, "log_sfr": self.log_sfr}, {}
        for name, kind in TRACERS.items():
            relation = getattr(chain, kind.slot)
            given = self.given | {"band": name, "wavelength": kind.wavelength}
            u = deviates[name] if name in deviates else self.rng.standard_normal(self.n)
            self.before_dust[name] = call(relation, **given, attenuated=False).from_normal(u)
            value = call(relation, **given, attenuated=True).from_normal(u)
            if kind.slot == "optical":
                dust = call(chain.dust, **given)
                value = value + dust.low + sine * (dust.high - dust.low)
            self.values[name] = np.where(
                self.passive & ("passive" not in relation.populations), -np.inf, value
            )

    def apparent(self, band, frequency=1.4):
        """An apparent magnitude or a flux."""
        z, area = self.z, 4 * np.pi * self.distance**2
        if band == "halpha":
            return 10 ** self.values[band] / area
        if band == "radio":
            return 10 ** (self.values[band] + 7) * (1 + z) ** 0.3 * (frequency / 1.4) ** -0.7 / area / 1e-26
        if band not in MAGNITUDE_BANDS:
            return 10 ** self._draw(
                call(self.chain.submm, **self.given, wavelength=band, log_mdust=self.values["log_mdust"])
            )
        ln_wavelength = np.log(list(MAGNITUDE_BANDS.values()))
        hats = [
            np.interp(np.log(MAGNITUDE_BANDS[band] / (1 + z)), ln_wavelength, row)
            for row in np.eye(len(ln_wavelength))
        ]
        rest = sum(hat * self.values[name] for hat, name in zip(hats, MAGNITUDE_BANDS, strict=True))
        return rest + 5 * np.log10(self.distance / 3.0856776e19) - 2.5 * np.log10(1 + z)

    def sees(self, survey):
        value = self.apparent(survey.band, survey.frequency)
        return value < survey.limit if survey.band in MAGNITUDE_BANDS else value > survey.limit

    def check(self, predicted, terms, among=None):
        """Each prediction is the weighted sum of its terms, or their average `among` some galaxies."""
        predicted = np.ravel(predicted)
        among = [None] * len(predicted) if among is None else among
        for value, term, chosen in zip(predicted, terms, among, strict=True):
            weighted = self.weight * term
            if chosen is None:
                estimate, noise = weighted.sum(), weighted.std() * np.sqrt(self.n)
            else:
                total = (self.weight * chosen).sum()
                estimate = (weighted * chosen).sum() / total
                noise = np.linalg.norm(self.weight * chosen * (term - estimate)) / total
            assert noise < 0.1 * estimate, "too few galaxies for this check to mean anything"
            assert abs(value - estimate) < 4 * noise + 1e-3 * estimate, (value, estimate, noise)


def within(values, edges):
    """For each bin, 1 / its width for the galaxies in it."""
    return [((values >= low) & (values < high)) / (high - low) for low, high in itertools.pairwise(edges)]
