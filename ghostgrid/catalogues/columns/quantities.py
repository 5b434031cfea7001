"""The physical quantities that are looked for in a catalogue, and the names that they go by."""

import dataclasses

from ghostgrid.catalogues.columns.units import Unit, parse_unit

_EXAMPLES = {
    "mass": ("Msun", "Msun/h", "1e10 Msun/h", "log Msun"),
    "rate": ("Msun/yr", "log Msun/yr", "Msun/Gyr"),
    "flux": ("mJy", "Jy", "log mJy"),
    "magnitude": ("mag", "mag-5logh"),
    "luminosity": ("log erg/s", "erg/s", "Lsun"),
    "spectral luminosity": ("log W/Hz", "W/Hz", "erg/s/Hz"),
    "number": ("fraction", "Zsun", "log Zsun"),
}


@dataclasses.dataclass(frozen=True)
class Quantity:
    """`names` are the columns tried when the user names none, with the unit that each name implies."""

    argument: str
    description: str
    kind: str
    names: dict[str, str]
    logarithmic: bool = True  # whether the product works with its logarithm
    within: str = ""  # the argument that holds `argument` as a key, if any

    @property
    def unit(self) -> Unit:
        """The product's own, which the first name implies."""
        return parse_unit(next(iter(self.names.values()))) or Unit(self.kind)

    def naming(self, text: str) -> str:
        """How a user names a column for it, in Python and on the command line."""
        if self.within:
            return f"{self.within}={{{self.argument!r}: {text!r}}} (--{self.within} '{self.argument}={text}')"
        return f"{self.argument}={text!r} (--{self.argument} '{text}')"


def _mass(argument: str, description: str, *others: str) -> Quantity:
    # Only the product's own name says that a mass is in Msun with no h.
    names = {f"log_{argument}": "log Msun"} | dict.fromkeys((argument, *others), "")
    return Quantity(argument, description, "mass", names)


MHALO = _mass("mhalo", "halo mass", "m200b", "m200m", "mvir", "halo_mass", "halo_mvir", "mass")
MSTAR = _mass("mstar", "stellar mass", "stellar_mass")
MDUST = _mass("mdust", "dust mass", "dust_mass")
MGAS = _mass("mgas", "gas mass", "gas_mass")
SFR = Quantity("sfr", "star-formation rate", "rate", {"log_sfr": "log Msun/yr", "sfr": "Msun/yr"})
METALLICITY = Quantity("metallicity", "metallicity of the gas", "number", {"metallicity": "fraction"})
REDSHIFT = Quantity("z", "redshift", "number", {"redshift": "1", "z": "1"}, logarithmic=False)


def how_to_state(quantity: Quantity, name: str) -> str:
    if quantity == REDSHIFT:
        return "Name another column with z= (--z), or give a number."
    first, *others = _EXAMPLES[quantity.kind]
    text = f"State its unit, as in {quantity.naming(f'{name}:{first}')}; others are {', '.join(others)}."
    if quantity.kind == "mass" and not quantity.within:
        text += " mass_unit= (--mass-unit) does so for all masses that declare none."
    return text
