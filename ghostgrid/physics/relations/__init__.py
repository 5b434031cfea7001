"""The built-in relations, one file for each slot of the chain."""

from ghostgrid.physics.relations.base import Relation
from ghostgrid.physics.relations.dust import Bull17Attenuation
from ghostgrid.physics.relations.dustmass import GasAndMetalsDustMass
from ghostgrid.physics.relations.gas import Catinella18HI, Tacconi18Gas
from ghostgrid.physics.relations.kband import MassToLightK
from ghostgrid.physics.relations.optical import Bull17Magnitudes
from ghostgrid.physics.relations.passive import Bethermin17Passive, Bull17Passive
from ghostgrid.physics.relations.radio import Bell03Radio, Delvecchio21Radio
from ghostgrid.physics.relations.sfr import Bull17Sequences, Schreiber15Sequences
from ghostgrid.physics.relations.smhm import Moster10, Moster13
from ghostgrid.physics.relations.submm import Cochrane23Flux, PowerLawFlux, SFRAndDustFlux
from ghostgrid.physics.relations.velocity import Klypin11Velocity
from ghostgrid.physics.relations.young_stars import Kennicutt12Continuum, Kennicutt12Halpha

__all__ = [
    "Bell03Radio",
    "Bethermin17Passive",
    "Bull17Attenuation",
    "Bull17Magnitudes",
    "Bull17Passive",
    "Bull17Sequences",
    "Catinella18HI",
    "Cochrane23Flux",
    "Delvecchio21Radio",
    "GasAndMetalsDustMass",
    "Kennicutt12Continuum",
    "Kennicutt12Halpha",
    "Klypin11Velocity",
    "MassToLightK",
    "Moster10",
    "Moster13",
    "PowerLawFlux",
    "Relation",
    "SFRAndDustFlux",
    "Schreiber15Sequences",
    "Tacconi18Gas",
]
