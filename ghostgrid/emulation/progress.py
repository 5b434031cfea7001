"""How long jobs say where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the fraction of the whole job that is done."""


def part(progress: Progress | None, start: float = 0.0, stop: float = 1.0) -> Progress:
    """The callback for a step that takes the job from the fraction `start` to `stop`."""

    def report(stage: str, fraction: float) -> None:
        if progress is not None:
            progress(stage, start + (stop - start) * fraction)

    return report
