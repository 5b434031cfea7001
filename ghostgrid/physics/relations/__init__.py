"""The built-in relations, one file for each slot of the chain."""

from ghostgrid.physics.relations.base import Relation
from ghostgrid.physics.relations.dust import Bull17Attenuation
from ghostgrid.physics.relations.dustmass import GasAndMetalsDustMass
from ghostgrid.physics.relations.optical import Bull17Magnitudes
from ghostgrid.physics.relations.passive import Bethermin17Passive, Bull17Passive
from ghostgrid.physics.relations.radio import Bell03Radio, Delvecchio21Radio
from ghostgrid.physics.relations.sfr import Bull17Sequences, Schreiber15Sequences
from ghostgrid.physics.relations.smhm import Moster10, Moster13
from ghostgrid.physics.relations.submm import Cochrane23Flux

__all__ = [
    "Bell03Radio",
    "Bethermin17Passive",
    "Bull17Attenuation",
    "Bull17Magnitudes",
    "Bull17Passive",
    "Bull17Sequences",
    "Cochrane23Flux",
    "Delvecchio21Radio",
    "GasAndMetalsDustMass",
    "Moster10",
    "Moster13",
    "Relation",
    "Schreiber15Sequences",
]
