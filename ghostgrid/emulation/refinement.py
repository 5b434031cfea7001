"""Making an emulator more accurate where it matters, such as around a posterior."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_count, as_floats
from ghostgrid.emulation.emulator import MAX_SEED, Emulator
from ghostgrid.emulation.goal import GoalNotMet
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.emulation.report import Checks, percent
from ghostgrid.emulation.surfaces.composite import Refined
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.surface import in_blocks
from ghostgrid.emulation.validation import exact_functions, exact_values
from ghostgrid.errors import GhostgridError
from ghostgrid.tabulation.box import Box
from ghostgrid.tabulation.subject import Subject

_JUDGES = 500  # samples at which the gain is measured
_OUTER = 1.4  # the outer radius, in units of the inner
_THINNEST = 1e-4  # of the samples in any direction, as a share of half the box


def refine(
    emulator: Emulator,
    samples: Mapping[str, Any] | Floats,
    model: Subject | None = None,
    *,
    n: int = 8192,
    seed: int = 0,
    progress: Progress | None = None,
) -> Emulator:
    """A new emulator with a second regressor, trained on `n` exact points around `samples`.

    That one answers within an ellipsoid that holds the samples, and fades into the first outside it.
    The box is the same, and far from the samples so are the predictions.

    Args:
        emulator: The one to improve. It is left as it is.
        samples: An array for each varied parameter, by name (a Dataset will do), or one (n, d) array.
        model: As for `validate`.

    Raises:
        GoalNotMet: If the error at the samples does not fall.
    """
    from ghostgrid.emulation.trainable import check_size

    if not isinstance(emulator, Emulator):
        raise GhostgridError(f"refine takes an Emulator, not a {type(emulator).__name__}.")
    box, warp, method = emulator.box, emulator.surface.warp.whole, emulator.training.method
    n, seed = as_count("n", n, 1, 2**30), as_count("seed", seed, 0, MAX_SEED)
    check_size(n, len(box.names), len(warp.floor), "pca")
    given = _checked(emulator, samples)
    from ghostgrid.emulation.training import fit_surface  # loads scikit-learn

    function = exact_functions(emulator.provenance, model)[1]
    frame, radii = _ellipsoid(given, box)
    random = np.random.default_rng(seed)
    points = _around(given, frame, radii, box, n, random)
    exact, _ = exact_values(function, points, box.names, part(progress, 0.0, 0.3))
    # With few points a Gaussian process stays the better choice.
    method = method if n <= 1024 else "pca"
    local, _, _ = fit_surface(points, exact, frame, warp, method, False, seed, part(progress, 0.3, 1.0))
    surface = Refined(emulator.surface, local, radii)

    # The training points were moved off the samples, so these are fresh.
    judges = random.permutation(given)[: min(_JUDGES, n // 4)]
    exact, _ = exact_values(function, judges, box.names, part(None))
    before, after = (
        Checks.of(judges, s(judges), exact, warp).percentile(95) for s in (surface.wide, surface)
    )
    if after >= before:
        raise GoalNotMet(
            f"At these samples the 95th-percentile error is already {percent(before)}, and {n:,} new points "
            f"reached {percent(after)}. Keep the emulator, or raise n.",
            emulator,
        )
    training = dataclasses.replace(emulator.training, points=emulator.training.points + n)
    return Emulator(surface, _rechecked(emulator, surface, function), box, emulator.provenance, training)


def _checked(emulator: Emulator, samples: Any) -> Floats:
    names = emulator.box.names
    if hasattr(samples, "keys"):
        for name in names:
            if name not in samples:
                raise GhostgridError(f"samples has no {name}; it needs each of {', '.join(names)}.")
        columns = [as_floats(name, samples[name]).ravel() for name in names]
        if len(lengths := {len(column) for column in columns}) > 1:
            raise GhostgridError(
                f"Each parameter needs as many samples as the others, not {sorted(lengths)}."
            )
        samples = np.column_stack(columns)
    points = np.atleast_2d(emulator.evaluator().checked(samples))
    if len(points) < 5 * len(names):
        raise GhostgridError(
            f"{len(points)} samples cannot outline a region: give at least {5 * len(names)}."
        )
    return points


def _ellipsoid(samples: Floats, box: Box) -> tuple[Frame, Floats]:
    """The frame in which the samples are round, with the spread of a box's points; and the two radii."""
    wide = Frame.of_box(box)
    inputs = wide(samples)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(inputs.T)))
    whiten = axes / np.sqrt(variances.clip(0) + _THINNEST**2) / 3
    frame = Frame(box.log, wide.matrix @ whiten, (wide.offset - inputs.mean(axis=0)) @ whiten)
    inner = max(1.05 * np.percentile(np.linalg.norm(frame(samples), axis=1), 99.9), 1.0)
    return frame, np.array([inner, _OUTER * inner])


def _around(
    samples: Floats, frame: Frame, radii: Floats, box: Box, n: int, random: np.random.Generator
) -> Floats:
    """Half close to the samples, and half spread over every radius out to the edge."""
    d = samples.shape[1]
    near = frame(random.choice(samples, n // 2)) + random.normal(0, 0.1, (n // 2, d))
    far = random.normal(size=(n - n // 2, d))
    far *= radii[1] * random.random((len(far), 1)) ** (1 / min(d, 2)) / np.linalg.norm(far, axis=1)[:, None]
    unit = box.to_unit(frame.undo(np.vstack([near, far])))
    return box.from_unit(1 - np.abs(1 - unit % 2))  # reflected at the walls


def _rechecked(emulator: Emulator, surface: Refined, function: Any) -> Checks:
    """The held-out errors over the whole box, measured again at the points whose prediction changed."""
    old = emulator.checks
    inside = np.linalg.norm(surface.local.frame(old.points), axis=1) < surface.radii[1]
    if not inside.any():
        return old
    points = old.points[inside]
    exact, _ = exact_values(function, points, emulator.box.names, part(None))
    new = Checks.of(points, surface(points), exact, surface.warp, in_blocks(surface.half_widths, points))
    error, counted, covered = old.error.copy(), old.counted.copy(), old.covered.copy()
    error[inside], counted[inside], covered[inside] = new.error, new.counted, new.covered
    return Checks(old.points, error, counted, covered)
