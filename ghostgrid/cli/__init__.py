"""The `ghostgrid` command. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from ghostgrid import __version__
from ghostgrid.cli.commands import (
    check,
    compare,
    count,
    data,
    explore,
    fit,
    forecast,
    info,
    init,
    mock,
    paint,
    predict,
    refit,
    run,
    tabulate,
    train,
    validate,
    verify,
)
from ghostgrid.errors import GhostgridError

_INTERRUPTED = 130  # the status with which Typer answers Ctrl-C

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    run.run,
    init.init,
    tabulate.tabulate,
    train.train,
    validate.validate,
    predict.predict,
    compare.compare,
    explore.explore,
    fit.fit,
    check.check,
    forecast.forecast,
    mock.mock,
    paint.paint,
    count.count,
    refit.refit,
    data.data,
    info.info,
    verify.verify,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ghostgrid {__version__}")
        raise typer.Exit


@app.callback()
def _introduce(
    version: bool = typer.Option(False, "--version", help="Print the version.", callback=_print_version),
) -> None:
    """Galaxy luminosity functions and counts from dark-matter halos: exact, tabulated or emulated.

    Start with `ghostgrid run`.
    """


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0, with 1 after an error or a missed tolerance, 2 for wrong usage, and 130 on Ctrl-C."""
    try:
        app(arguments, prog_name="ghostgrid")
    except GhostgridError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            print(
                "\nInterrupted. A table or a fit keeps its finished work, and resumes when run again.",
                file=sys.stderr,
            )
        raise
