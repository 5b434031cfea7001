"""How long jobs say where they are."""

from collections.abc import Callable

from ghostgrid.errors import GhostgridError

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the fraction of the whole job that is done."""


def part(progress: Progress | None, start: float = 0.0, stop: float = 1.0) -> Progress:
    """The callback for a step that takes the job from the fraction `start` to `stop`."""
    if progress is not None and not callable(progress):
        raise GhostgridError(
            "progress must be a function of a stage's name and the fraction done, such as print; "
            f"not {progress!r}."
        )

    def report(stage: str, fraction: float) -> None:
        if progress is not None:
            progress(stage, start + (stop - start) * fraction)

    return report
