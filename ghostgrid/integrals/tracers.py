"""The leaves of the chain, each with at most one latent variable."""

import dataclasses

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.galaxies import Points
from ghostgrid.physics.chain import Chain, parents
from ghostgrid.physics.distributions import Delta, Distribution
from ghostgrid.physics.domain import OPTICAL_BANDS, POPULATIONS
from ghostgrid.physics.sums import add


@dataclasses.dataclass(frozen=True)
class Tracer:
    """A property given stellar mass and SFR. With no `slot` it is the SFR itself.

    Its `latent` variable is the attenuation that adds to a magnitude ("dust"), or the dust mass that
    a flux depends on ("dustmass"). Where the cases have the setting `latent`, that is the variable's
    normal deviate, and an outer integral runs over it.
    """

    name: str
    slot: str | None = None
    latent: str | None = None
    band: str | None = None
    wavelength: float | None = None
    populations: frozenset[str] = frozenset(POPULATIONS)

    @classmethod
    def of(cls, chain: Chain, quantity: str | float, dust: bool = True) -> "Tracer":
        """For "log_sfr", "log_mdust", a band or a sub-mm wavelength."""
        if quantity == "log_sfr":
            return cls("the SFR")
        if not isinstance(quantity, str):
            needs_dust = chain.submm is not None and "log_mdust" in parents(type(chain.submm))
            tracer = cls(
                f"the {quantity:g} um flux", "submm", "dustmass" if needs_dust else None, None, quantity
            )
        elif quantity in OPTICAL_BANDS:
            latent = "dust" if dust and chain.dust is not None else None
            tracer = cls(f"the {quantity} magnitude", "optical", latent, quantity, OPTICAL_BANDS[quantity])
        else:
            tracer = (
                cls("the dust mass", "dustmass")
                if quantity == "log_mdust"
                else cls("the radio power", "radio")
            )
        relation = getattr(chain, str(tracer.slot))
        if relation is None:
            raise GhostgridError(
                f"This model has no {tracer.slot} relation, so it cannot predict {tracer.name}. "
                f"Use the fiducial or literature preset, or replace({tracer.slot}=...)."
            )
        populations = frozenset(relation.populations)
        if tracer.latent == "dustmass" and chain.dustmass is not None:
            populations &= frozenset(chain.dustmass.populations)
        return dataclasses.replace(tracer, populations=populations)

    @property
    def rare_when_low(self) -> bool:
        """True of magnitudes."""
        return self.slot == "optical"

    def _link(self, slot: str, points: Points, log_mdust: Floats | None = None) -> Distribution:
        given = {
            "log_mstar": points.log_mstar,
            "log_sfr": points.log_sfr,
            "log_mdust": log_mdust,
            "passive": points.passive,
            "band": self.band,
            "wavelength": self.wavelength,
        }
        return points.cases.distribution(slot, points.owner, given)

    def hidden(self, points: Points) -> Distribution | None:
        """The distribution of the latent variable."""
        if self.latent is None:
            return None
        distribution = self._link(self.latent, points)
        if "latent" in points.cases.settings:
            distribution = Delta(distribution.from_normal(points.cases.setting("latent", points.owner)))
        return distribution

    def base(self, points: Points, log_mdust: Floats | None = None) -> Distribution:
        """The relation's own distribution: before attenuation, or at a given dust mass."""
        if self.slot is None:
            return Delta(points.log_sfr)
        return self._link(self.slot, points, log_mdust)

    def parts(self, points: Points) -> tuple[Distribution, Distribution | None] | None:
        """The tracer as a base and something that adds to it; None while the dust mass is unknown."""
        hidden = self.hidden(points)
        if self.latent != "dustmass":
            return self.base(points), hidden
        return (self.base(points, hidden.value), None) if type(hidden) is Delta else None

    def distribution(self, points: Points) -> Distribution | None:
        """With the latent variable integrated out, where that has a closed form."""
        parts = self.parts(points)
        if parts is None:
            return None
        return parts[0] if parts[1] is None else add(parts[0], parts[1])
