"""Where the chain is defined, and the names of what it describes."""

LOG_MHALO_RANGE = (7.0, 16.0)
LOG_MSTAR_RANGE = (6.0, 14.0)
SUBMM_RANGE = (345.0, 870.0)  # observed wavelength, um

OPTICAL_BANDS = {"u": 3543.0, "g": 4770.0, "r": 6231.0, "i": 7625.0, "z": 9134.0}  # Angstrom
POPULATIONS = ("star_forming", "passive")
MAGNITUDE_BANDS = {"fuv": 1550.0, **OPTICAL_BANDS, "K": 21900.0}

WHOLE_SKY = 41253.0  # deg^2


def populations_of(name: str) -> frozenset[str]:
    """The types of galaxy in "all", or in one population."""
    return frozenset(POPULATIONS if name == "all" else (name,))
