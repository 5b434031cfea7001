"""Measure speed, memory and accuracy, and print them as Markdown. Exits non-zero if a target is missed."""

import argparse
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

TOPICS = (
    "startup",
    "main_job",
    "quadrature",
    "observables",
    "tables",
    "emulators",
    "forecasts",
    "catalogues",
    "inference",
    "limits",
)
PAGE = Path(__file__).parents[2] / "docs" / "performance.md"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.benchmarks", description=__doc__)
    parser.add_argument("topic", nargs="*", help=f"any of {', '.join(TOPICS)}; all by default")
    parser.add_argument("--write", action="store_true", help=f"put the results in docs/{PAGE.name}")
    options = parser.parse_args()
    for topic in set(options.topic) - set(TOPICS):
        parser.error(f"unknown topic {topic!r}; choose from {', '.join(TOPICS)}")
    missed = False
    for topic in options.topic or TOPICS:
        lines = []
        with threadpool_limits(1):
            for line in section(topic):
                print(line, flush=True)
                lines.append(line)
        missed |= any(line.endswith("| **no** |") for line in lines)
        if options.write:
            rewrite(lines)
    return int(missed)


def section(topic: str) -> Iterator[str]:
    """A topic's heading, its method, which is its module's docstring, and its rows as they are measured."""
    module = importlib.import_module(f"scripts.benchmarks.{topic}")
    yield from (f"## {topic.replace('_', ' ').capitalize()}", "", inspect.getdoc(module) or "", "")
    columns = ("what", *getattr(module, "COLUMNS", ["measured"]), "target", "met")
    yield from (f"| {' | '.join(columns)} |", "|---" * len(columns) + "|")
    for row in module.measure():
        verdict = "" if row.met is None else "yes" if row.met else "**no**"
        measured = row.measured if isinstance(row.measured, str) else " | ".join(row.measured)
        yield f"| {row.name} | {measured} | {row.target} | {verdict} |"
    yield ""


def rewrite(lines: list[str]) -> None:
    """Replace the page's section of the same heading."""
    old = re.compile(rf"^{lines[0]}\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
    PAGE.write_text(old.sub(lambda _: "\n".join(lines) + "\n", PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    raise SystemExit(main())
