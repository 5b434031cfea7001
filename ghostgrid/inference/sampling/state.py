"""Everything that a fit needs to go on from where it is, and its checkpoints."""

import contextlib
import dataclasses
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.emulation.surfaces.packing import pack, unpack
from ghostgrid.errors import GhostgridError
from ghostgrid.inference.posterior import Posterior
from ghostgrid.inference.sampling.mixture import Mixture
from ghostgrid.inference.sampling.moves import Moves
from ghostgrid.inference.sampling.surrogate import Surrogate
from ghostgrid.inference.scale import Scale
from ghostgrid.storage import load_arrays, save_arrays
from ghostgrid.storage.folder import is_partial
from ghostgrid.tabulation.provenance import first_difference

_LAYOUT = 1  # of a checkpoint, which unlike finished chains only its own version need read


def _none() -> Floats:
    return np.empty(0)


@dataclasses.dataclass
class State:
    """Points are in the prior's normal coordinates."""

    turn: int = 0  # seeds each turn's random numbers, so that a resumed fit gives the same samples
    rung: int = 0  # of the ladder of temperatures
    trainings: int = 0
    retrainings: int = 0  # on this rung
    steps: int = 0  # between draws; 0 until the warm-up is over
    adapt_at: int = 0  # the length of the chains, in steps, at which they next learn from their past
    proposed: int = 0
    accepted: int = 0
    exact_calls: int = 0
    emulated_calls: int = 0
    undefined: int = 0
    seconds: float = 0.0
    modes: Floats = dataclasses.field(default_factory=_none)
    points: Floats = dataclasses.field(default_factory=_none)
    known_points: Floats = dataclasses.field(default_factory=_none)
    known_values: Floats = dataclasses.field(default_factory=_none)
    draws: Floats = dataclasses.field(default_factory=_none)  # (draws, chains, d + 2): then exact, emulated
    moves: Moves | None = None
    surrogate: Surrogate | None = None


class Checkpoints:
    """Numbered stores in a folder beside the result. Each appears whole before the last is removed."""

    def __init__(self, result: Path, setup: dict[str, Any]) -> None:
        self.folder, self._setup = result.with_name(f"{result.name}.checkpoints"), setup

    def save(self, state: State) -> None:
        earlier = self._stores()
        if not state.turn or (earlier and int(earlier[-1].stem) == state.turn):
            return
        arrays = {name: value for name, value in vars(state).items() if isinstance(value, np.ndarray)}
        numbers = {name: value for name, value in vars(state).items() if isinstance(value, int | float)}
        kinds: dict[str, str] = {}
        if state.moves:
            mixture = dataclasses.asdict(state.moves.mixture)
            arrays |= {"archive": state.moves.archive, "size": state.moves.size, **mixture}
        if state.surrogate:
            surrogate = state.surrogate
            packed, kinds = pack(frame=surrogate.frame, plane=surrogate.plane, regressor=surrogate.regressor)
            arrays |= packed
        header = {"layout": _LAYOUT, "setup": self._setup, "numbers": numbers, "kinds": kinds}
        save_arrays(self.folder / f"{state.turn:09d}.zarr", "checkpoint", arrays, header)
        for store in earlier:
            shutil.rmtree(store, ignore_errors=True)

    def load(self, posterior: Posterior) -> State:
        """The latest state, or a new one."""
        stores = self._stores()
        if not stores:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise GhostgridError(f"Cannot write to {self.folder}: {error.strerror}.") from error
            return State()
        arrays, header = load_arrays(stores[-1], "checkpoint")
        if header["layout"] != _LAYOUT:
            raise GhostgridError(
                f"{self.folder} is from another version of ghostgrid. Finish the fit with that."
            )
        require_same_fit(self.folder, header["setup"], self._setup)
        names = {field.name for field in dataclasses.fields(State)}
        state = State(**header["numbers"] | {name: arrays[name] for name in names & arrays.keys()})
        if "archive" in arrays:
            mixture = Mixture(*(arrays[field.name] for field in dataclasses.fields(Mixture)))
            state.moves = Moves(arrays["archive"], mixture, arrays["size"])
        if "plane" in arrays:
            parts = (unpack(name, arrays, header["kinds"]) for name in ("frame", "plane", "regressor"))
            state.surrogate = Surrogate(Scale.of(posterior), *parts)
        return state

    def remove(self) -> None:
        """Only what a fit wrote: the folder stays if it holds anything else."""
        for entry in (*self._stores(), *(e for e in self.folder.glob(".*") if is_partial(e.name))):
            shutil.rmtree(entry, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.folder.rmdir()

    def _stores(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]" * 9 + ".zarr"))


def require_same_fit(path: Path, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    """The probes catch a relation whose code was edited, which no description shows."""

    def comparable(setup: dict[str, Any]) -> dict[str, Any]:
        names = [entry["name"] for entry in setup["data"]]
        return setup | {"data": names, "probes": None, "data sets": dict(enumerate(setup["data"]))}

    difference = first_difference(comparable(stored), comparable(wanted))
    if not difference and not np.allclose(stored["probes"], wanted["probes"], rtol=0.01, atol=0.05):
        difference = "its model, or the data's covariance, gave other values"
    if difference:
        raise GhostgridError(f"{path} holds another fit: {difference}. Remove it or choose another path.")
