"""Draw the main results of Bull (2017), Cochrane et al. (2023) and Lu et al. (2012)."""

import argparse
import sys
from pathlib import Path

import ghostgrid as gg
from ghostgrid.cli.outputs.files import ReportFolder
from scripts.manual.figures import small_png
from scripts.manual.tables import markdown, replace_table
from scripts.papers import bull, cochrane, lu
from scripts.papers.common import Surveys

PAPERS = {"bull": bull.reproduce, "cochrane": cochrane.reproduce, "lu": lu.reproduce}
PAGE = Path(__file__).parents[2] / "docs" / "papers.md"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.papers", description=__doc__)
    parser.add_argument("paper", nargs="?", choices=PAPERS, help="only this one")
    parser.add_argument("-o", "--output", default="ghostgrid-papers", type=Path, help="folder for figures")
    parser.add_argument("--write", action="store_true", help="also update the manual's figures and tables")
    options = parser.parse_args(arguments)
    surveys = Surveys()
    for paper in [options.paper] if options.paper else PAPERS:
        results = PAPERS[paper](surveys)
        files = {f"{paper}-{name}.png": small_png(figure) for name, figure in results.figures.items()}
        ReportFolder(options.output).write(files)
        print(*map(markdown, results.tables), f"Wrote {', '.join(files)} in {options.output}.\n", sep="\n")
        if options.write:
            if surveys.missing:
                raise gg.GhostgridError(f"--write needs all the data; {surveys.missing[0]} is missing.")
            for rows in results.tables:
                replace_table(PAGE, rows)
            for name, content in files.items():
                (PAGE.parent / "figures" / name).write_bytes(content)
    if surveys.missing:
        print(f"Drawn without {', '.join(surveys.missing)}.", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except gg.GhostgridError as error:
        sys.exit(f"Error: {error}")
