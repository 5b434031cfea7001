"""The list of commands. Each imports what it needs when it runs, so that `--help` is quick."""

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
