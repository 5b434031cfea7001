"""Print the benchmarks as Markdown. Exits non-zero if a target is missed."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from threadpoolctl import threadpool_limits


def main() -> int:
    modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    topics = [name for name in modules if name not in ("__main__", "harness")]
    parser = argparse.ArgumentParser(prog="python -m scripts.benchmarks", description=__doc__)
    parser.add_argument("topic", nargs="*", help=f"any of {', '.join(topics)}; all by default")
    chosen = parser.parse_args().topic or topics
    for topic in set(chosen) - set(topics):
        parser.error(f"unknown topic {topic!r}; choose from {', '.join(topics)}")
    missed = False
    for topic in chosen:
        module = importlib.import_module(f"scripts.benchmarks.{topic}")
        print(f"\n## {topic}\n\n| what | measured | target | met |\n|---|---|---|---|")
        with threadpool_limits(1):
            for row in module.measure():
                verdict = "" if row.met is None else "yes" if row.met else "NO"
                print(f"| {row.name} | {row.measured} | {row.target} | {verdict} |", flush=True)
                missed |= verdict == "NO"
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
