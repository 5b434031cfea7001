"""Progress on standard error, and plain tables on standard output."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

Progress = Callable[[str, float], None]

_LOG_SECONDS = 30


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(task: str) -> Iterator[Progress]:
    """Yields a function of the stage and the fraction done: a bar on a terminal, and a few lines in a log."""
    start = time.monotonic()
    with _bar(task) if sys.stderr.isatty() else _log(task) as update:
        yield update
    note(f"{task}: done in {duration(time.monotonic() - start)}")


@contextlib.contextmanager
def _bar(task: str) -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[stage]}", markup=False),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        number = bar.add_task(task, total=1.0, stage="")
        yield lambda stage, fraction: bar.update(number, completed=fraction, stage=stage)


@contextlib.contextmanager
def _log(task: str) -> Iterator[Progress]:
    last = time.monotonic()

    def update(stage: str, fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last > _LOG_SECONDS:
            last = time.monotonic()
            note(f"{task}: {fraction:.0%}, {stage}")

    note(f"{task} ...")
    yield update


def print_table(rows: Iterable[Sequence[object]]) -> None:
    print_columns([list(map(str, column)) for column in zip(*rows, strict=True)])


def print_columns(columns: Sequence[Sequence[str]]) -> None:
    row = "  ".join(f"%-{max(map(len, column))}s" for column in columns)
    sys.stdout.writelines((row % cells).rstrip() + "\n" for cells in zip(*columns, strict=True))


def duration(seconds: float) -> str:
    for length, unit in ((86400, "days"), (3600, "hours"), (60, "min")):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s"


def file_size(size: float) -> str:
    for length, unit in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB")):
        if size >= length:
            return f"{size / length:,.1f} {unit}"
    return f"{size / 1e3:.1f} kB"
