"""Ready-made chains."""

import functools

from ghostgrid.physics import options, relations
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.fiducial import FIDUCIAL
from ghostgrid.physics.halos import Tinker08


@functools.cache
def bull2017() -> Chain:
    """The published model of Bull (2017), at z = 0 only."""
    return Chain(
        Cosmology(),
        Tinker08(),
        smhm=relations.Moster10(),
        passive=relations.Bull17Passive(),
        sfr=relations.Bull17Sequences(),
        optical=relations.Bull17Magnitudes(),
        dust=relations.Bull17Attenuation(),
        radio=relations.Bell03Radio(),
        velocity=relations.Klypin11Velocity(),
        bias=options.ShethTormen99Bias(),
    )


@functools.cache
def literature() -> Chain:
    """Published relations to z = 6, with nothing tuned."""
    return bull2017().replace(
        {
            "smhm": relations.Moster13(),
            "passive": relations.Bethermin17Passive(),
            "sfr": relations.Schreiber15Sequences(),
            "dustmass": relations.GasAndMetalsDustMass(),
            "submm": relations.Cochrane23Flux(),
            "kband": relations.MassToLightK(),
            "uvir": relations.Kennicutt12Continuum(),
            "halpha": relations.Kennicutt12Halpha(),
            "hi": relations.Catinella18HI(),
            "molecular": relations.Tacconi18Gas(),
            "bias": options.Tinker10Bias(),
            "colours": options.CorrelatedBands(),
        }
    )


@functools.cache
def fiducial() -> Chain:
    """The relations of `literature`, with an evolving radio relation, fitted to all tracers at once."""
    return literature().replace({"radio": relations.Delvecchio21Radio()}).with_params(FIDUCIAL)


PRESETS = {"fiducial": fiducial, "literature": literature, "bull2017": bull2017}
