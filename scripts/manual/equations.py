"""A MkDocs hook that turns LaTeX into MathML, which browsers draw with no script and no network.

Pages write `$x$` inline, and fence equations as `math` or between lines of `$$`. Code hosts render these too.
"""

import html
import re
from typing import Any

from latex2mathml.converter import convert

_FENCE = re.compile(r"^```math\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_MARKED = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
# What browsers would otherwise draw as italics, without its space, or too small to see.
_RESPELLED: dict[str, Any] = {
    r"\\mathtt\{(.*?)\}": lambda name: r"\texttt{" + name[1].replace("\\", "") + "}",
    r"\\(log|ln|sin|tanh) (?!\(|\\left)": r"\\\1\\, ",
    r"\\bar\b": r"\\overline",
}


def on_page_markdown(markdown: str, /, **_: Any) -> str:
    """The extension arithmatex, which marks the equations, knows only dollars."""
    return _FENCE.sub(r"$$\n\1$$", markdown)


def on_page_content(content: str, /, **_: Any) -> str:
    return _MARKED.sub(_mathml, content)


def _mathml(match: re.Match[str]) -> str:
    tag, latex = match.groups()
    latex = html.unescape(latex)
    for pattern, spelling in _RESPELLED.items():
        latex = re.sub(pattern, spelling, latex)
    drawn = convert(latex, display="block" if tag == "div" else "inline")
    drawn = drawn.replace("<mi>&#x0007E;</mi>", "<mo>&sim;</mo>")
    return f'<{tag} class="equation">{drawn}</{tag}>'
