"""A recipe's [model] section."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ghostgrid as gg
from ghostgrid.arguments import as_choice, as_flag
from ghostgrid.cli.recipes.sections import location, subtable
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.relations.submm import PUBLISHED
from ghostgrid.sources.model import Model

_OPTIONS = {"subhalos": gg.TinkerWetzel10Subhalos, "lensing": gg.StrongLensing}
_BIASES = {"tinker10": gg.Tinker10Bias, "sheth_tormen99": gg.ShethTormen99Bias}

MODEL_KEYS = ("preset", "tolerance", "halos", "power", "submm", "optical", "bias", *_OPTIONS, "parameters")


def build_model(preset: str, section: Mapping[str, Any], folder: Path) -> Model:
    model = Model.from_preset(preset)
    if "tolerance" in section:
        model = model.with_tolerance(section["tolerance"])
    if "halos" in section and "power" in section:
        raise GhostgridError("Give either halos (a mass function) or power (a spectrum), not both.")
    for slot in section.keys() & {"submm", "optical"}:
        model = model.replace(**{slot: _relation(slot, section[slot], folder)})
    for slot in section.keys() & _OPTIONS.keys():
        model = model.replace(**{slot: _OPTIONS[slot]() if as_flag(slot, section[slot]) else None})
    if "bias" in section:
        model = model.replace(bias=_BIASES[as_choice("bias", section["bias"], _BIASES)]())
    model = model.with_params(**subtable(section, "parameters", model.parameters))
    if "halos" in section:
        return model.replace(halos=gg.TabulatedHalos.from_file(location(section["halos"], "halos", folder)))
    if "power" in section:
        power = gg.TabulatedPower.from_file(location(section["power"], "power", folder))
        return model.replace(halos=gg.Tinker08(power=power))
    return model


def _relation(slot: str, name: Any, folder: Path) -> gg.Relation:
    """A refit's file, or a published set of sub-mm coefficients."""
    if slot == "submm" and not str(name).lower().endswith(".json"):
        return PUBLISHED[as_choice("sub-mm relation (or a refit's .json file)", name, PUBLISHED)]
    return gg.Refit.load(location(name, slot, folder)).relation_for(slot)
