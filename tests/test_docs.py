"""The manual's examples run as written, and its links lead somewhere.

Blocks fenced `python` run in order, as one script for each page. Those fenced `py` do not run.
"""

import re
import runpy
import shlex
import socket
from pathlib import Path

import pytest
import typer
import yaml

import ghostgrid as gg
from ghostgrid import cli, plotting
from ghostgrid.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
QUICKSTART = ROOT / "docs/quickstart.md"


def fenced(text, language):
    """The lines of `text` inside blocks of `language`, with all others blank to keep the line numbers."""
    lines, indent = [], None
    for line in text.splitlines():
        if line.strip() == "```":
            indent = None
        lines.append("" if indent is None else line[indent:])
        if line.strip() == f"```{language}":
            indent = line.index("`")
    return "\n".join(lines)


def commands(text):
    """The arguments of each `ghostgrid ...` in the blocks of shell, up to any pipe or redirection."""
    script = fenced(text, "sh").replace("\\\n", " ")
    found = re.findall(r"(?:^|&&|;)\s*(?:\w+=\S+ )*ghostgrid (.*?)(?= [|>&]|;|$)", script, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


def parse(arguments):
    """Raises if the command line would refuse `arguments` as wrong usage. Runs nothing."""
    name, *options = arguments
    if not {"--help", "--version"} & set(arguments):
        typer.main.get_command(app).commands[name].make_context(name, options)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture
def new_user(tmp_path, monkeypatch):
    """An empty folder, no survey files, and no network beyond this machine."""
    (tmp_path / "work").mkdir()
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("GHOSTGRID_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    look_up = socket.getaddrinfo

    def local_only(host, *args, **options):
        if host not in (None, "localhost", "127.0.0.1", "::1"):
            pytest.fail(f"An example reaches for {host}.")
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", local_only)


@each([page for page in PAGES if "```python" in text_of(page)])
def test_python_examples_run(page, new_user, tmp_path):
    script = tmp_path / f"{page.name}.py"
    script.write_text(fenced(text_of(page), "python"), encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")


@each([page for page in PAGES if commands(text_of(page))])
def test_commands_and_their_options_exist(page):
    for arguments in commands(text_of(page)):
        parse(arguments)


def test_the_quickstarts_commands_run(new_user):
    for arguments in commands(text_of(QUICKSTART)):
        with pytest.raises(SystemExit) as stop:
            cli.main(arguments)
        assert stop.value.code == 0, arguments
    assert {"counts.csv", "fit.png", "recipe.toml"} <= {path.name for path in Path().iterdir()}


def test_a_wrong_command_or_option_would_be_noticed():
    text = (
        "ghostgrid no\n```sh\nA=1 ghostgrid prophesy | less\ncd x && ghostgrid info \\\n --colour  # why\n```"
    )
    assert commands(text) == [["prophesy"], ["info", "--colour"]]
    for arguments in commands(text):
        with pytest.raises(Exception, match=arguments[-1]):
            parse(arguments)


@each(PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_equations_name_real_parameters():
    models = [gg.Model.from_preset(name) for name in ("fiducial", "bull2017")]
    models.append(
        models[0].replace(
            submm=gg.relations.SFRAndDustFlux(),
            subhalos=gg.TinkerWetzel10Subhalos(),
            lensing=gg.StrongLensing(),
        )
    )
    fields = {name.partition("_")[2] for model in models for name in model.params}
    named = set(re.findall(r"\\mathtt\{(.*?)\}", text_of(ROOT / "docs/model.md").replace("\\_", "_")))
    assert {"norm", "burst_boost"} < named <= fields


def test_every_page_is_in_the_navigation():
    listed = re.findall(r"[\w/-]+\.md", str(yaml.safe_load(text_of(ROOT / "mkdocs.yml"))["nav"]))
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES[1:]


def test_the_reference_has_every_public_name_once():
    listed = re.findall(r"^::: ghostgrid\.(\w+)$", "".join(map(text_of, PAGES)), re.MULTILINE)
    assert sorted(listed) == sorted({*gg.__all__, "plotting"})


@pytest.mark.parametrize("module", [gg, gg.relations, plotting], ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring(module):
    # A dataclass without one is given its signature instead.
    bare = [
        name
        for name in module.__all__
        if callable(thing := getattr(module, name)) and (thing.__doc__ or f"{name}(").startswith(f"{name}(")
    ]
    assert not bare
