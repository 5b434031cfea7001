from typing import Annotated, Any

from typer import Argument

import ghostgrid as gg
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.rows import parameter_rows


def info(
    name: Annotated[
        str, Argument(metavar="SOURCE", help="A preset, recipe, table, emulator or chains.")
    ] = "fiducial",
) -> None:
    """Describe a source: its observables, parameters and origin."""
    from ghostgrid.cli.inputs.sources import is_store, open_any
    from ghostgrid.storage import read_header

    if is_store(name) and read_header(name).kind == "chains":
        chains = gg.Chains.load(name)
        print(f"Chains of {', '.join(chains.names)}.", *chains.describe(), sep="\n")
        return
    named = open_any(name)
    console.print_table(_summary(named.source).items())
    if named.observables:
        print()
        console.print_table([("observable", "definition"), *named.observables.items()])
    parameters = named.source.parameters
    varied_first = sorted(parameters, key=lambda key: parameters[key].low == parameters[key].high)
    print()
    console.print_table(parameter_rows(parameters, varied_first))


def _summary(source: Any) -> dict[str, str]:
    # By attribute, since naming the classes would load all three kinds of source.
    if hasattr(source, "chain"):
        return {"kind": "model"} | _model_summary(source.describe())
    if hasattr(source, "training"):
        return {"kind": "emulator"} | source.summary() | _model_summary(source.provenance.source)
    facts = source.info()
    return {
        "kind": f"table, format {facts['format']}",
        "design": f"{facts['design']}, {' x '.join(f'{n:,}' for n in facts['shape'])} parameter sets",
        "size": console.file_size(facts["bytes"]),
        "written with": ", ".join(f"{package} {version}" for package, version in facts["versions"].items()),
    } | _model_summary(facts["source"])


def _model_summary(description: dict[str, Any]) -> dict[str, str]:
    if "components" not in description:
        return {"made from": ", ".join(map(str, description.values()))}
    slots = {slot: component["class"] for slot, component in description["components"].items()}
    return {"tolerance": f"{description['tolerance']:g}"} | slots
