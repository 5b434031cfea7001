"""A relation fitted to a user's galaxies: its posterior, its residuals, and its file."""

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_count, as_floats, as_number, check_range
from ghostgrid.catalogues.files.common import whole_or_nothing
from ghostgrid.catalogues.streams import as_seed
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.parameters import parameters_of
from ghostgrid.physics.relations import Bull17Magnitudes, PowerLawFlux, Relation, SFRAndDustFlux
from ghostgrid.textfiles.paths import as_path, reading

FORMAT = 1

_SLOTS: dict[Any, str] = {PowerLawFlux: "submm", SFRAndDustFlux: "submm", Bull17Magnitudes: "optical"}
_MAX_BYTES = 2**20


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Refit:
    """A relation fitted to a catalogue, from `fit_submm` or `fit_optical`.

    Attributes:
        relation: The fitted relation, for a model: `model.replace(submm=refit.relation)`.
        names: Its fitted fields.
        covariance: The posterior's, over those fields.
        residuals: For each fitted column, the offset and scatter of data minus relation, in dex or mag.
        rows: The number of galaxies used.
        left_out: The number that lacked a value.
    """

    relation: Relation
    names: tuple[str, ...]
    covariance: Floats
    residuals: Mapping[str, Mapping[str, float]]
    rows: int
    left_out: int

    def __post_init__(self) -> None:
        for name, known in parameters_of(self.relation).items():
            if not known.low <= as_number(name, known.value) <= known.high:
                raise GhostgridError(
                    f"The fit gives {name} = {known.value:.4g}, but the relation allows {known.low:g} to "
                    f"{known.high:g}. Check the columns and their units, or fit a wider range of galaxies."
                )

    @property
    def slot(self) -> str:
        """Where the relation goes in a model: "submm" or "optical"."""
        return _SLOTS[type(self.relation)]

    @property
    def values(self) -> dict[str, float]:
        """The best value of each fitted field."""
        return {name: getattr(self.relation, name) for name in self.names}

    @property
    def errors(self) -> dict[str, float]:
        """One standard deviation each. They are strongly correlated, so use `samples` to propagate them."""
        return dict(zip(self.names, np.sqrt(np.diag(self.covariance)).tolist(), strict=True))

    def samples(self, n: int = 1000, seed: int = 0) -> dict[str, Floats]:
        """Draws from the normal posterior, within the bounds, named for `model.predict(..., **samples)`."""
        rng, known = np.random.default_rng(as_seed(seed)), parameters_of(self.relation)
        errors = np.maximum(np.sqrt(np.diag(self.covariance)), 1e-150)
        correlation = self.covariance / np.outer(errors, errors)
        deviates = rng.multivariate_normal(0 * errors, correlation, as_count("n", n, 1, 10**7), method="eigh")
        return {
            f"{self.slot}_{name}": np.clip(known[name].value + column, known[name].low, known[name].high)
            for name, column in zip(self.names, (deviates * errors).T, strict=True)
        }

    def relation_for(self, slot: str) -> Relation:
        if slot != self.slot:
            raise GhostgridError(f"This is a refit of the {self.slot} relation, not of {slot}.")
        return self.relation

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, for `Refit.load` or a recipe. A file that exists is never replaced."""
        relation: Any = self.relation
        content = {
            "kind": "ghostgrid refit",
            "format": FORMAT,
            "relation": type(relation).__name__,
            "fields": dataclasses.asdict(relation),
            "names": self.names,
            "covariance": self.covariance.tolist(),
            "residuals": self.residuals,
            "rows": self.rows,
            "left_out": self.left_out,
        }
        with whole_or_nothing(as_path(path)) as partial:
            partial.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote."""
        with reading(path := as_path(path)), path.open(encoding="utf-8-sig") as file:
            try:
                return cls._from_content(json.loads(file.read(_MAX_BYTES)))
            except (KeyError, TypeError, ValueError, RecursionError) as error:
                reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
                raise GhostgridError(f"it is not a refit as Refit.save writes them ({reason}).") from error

    @classmethod
    def _from_content(cls, content: Any) -> Self:
        if as_number("format", content["format"]) > FORMAT:
            raise GhostgridError(f"it is in format {content['format']}; upgrade ghostgrid")
        kinds = {kind.__name__: kind for kind in _SLOTS}
        kind = kinds[as_choice("relation", content["relation"], kinds)]
        fields = {field.name: content["fields"][field.name] for field in dataclasses.fields(kind)}
        for name, value in (fields | {"covariance": content["covariance"]}).items():
            check_range(name, as_floats(name, value))
        relation = kind(**content["fields"])
        names = tuple(as_choice("parameter", name, parameters_of(relation)) for name in content["names"])
        covariance = np.array(content["covariance"], float).reshape(len(names), len(names))
        check_range("each variance", covariance.diagonal(), 0)
        return cls(relation, names, covariance, content["residuals"], content["rows"], content["left_out"])

    def __repr__(self) -> str:
        values = ", ".join(f"{name} = {v:.4g} +- {self.errors[name]:.2g}" for name, v in self.values.items())
        return f"<Refit of {type(self.relation).__name__} to {self.rows:,} galaxies: {values}>"


def describe_residuals(residuals: Floats) -> dict[str, float]:
    """The median offset, half the range of the middle 68%, and the standard deviation."""
    low, median, high = np.quantile(residuals, [0.158655, 0.5, 0.841345]).tolist()
    return {"offset": median, "scatter": (high - low) / 2, "standard_deviation": float(residuals.std())}
