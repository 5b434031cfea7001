"""The emulators that ship with the package. scripts/train_preset_emulator.py makes them."""

from pathlib import Path

from ghostgrid.arguments import as_choice

PRESETS = {"fiducial": Path(__file__).with_name("fiducial.zip")}  # each is a zipped store


def preset_url(name: str) -> str:
    return f"zip://::{PRESETS[as_choice('ready emulator', name, PRESETS)]}"
