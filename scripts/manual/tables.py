"""Tables that scripts print, and write into the manual."""

import re
from collections.abc import Sequence
from pathlib import Path


def markdown(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the heading."""
    heading, *body = ("| " + " | ".join(map(str, row)) + " |\n" for row in rows)
    return heading + "|---" * len(rows[0]) + "|\n" + "".join(body)


def replace_table(page: Path, rows: Sequence[Sequence[object]]) -> None:
    """Put `rows` in place of the table in `page` that has the same heading."""
    table = markdown(rows)
    heading = table.partition("\n")[0]
    text, found = re.subn(rf"{re.escape(heading)}\n(\|.*\n)*", lambda _: table, page.read_text("utf-8"))
    if found != 1:
        raise SystemExit(f"{page} should have one table that starts {heading}")
    page.write_text(text, "utf-8")
