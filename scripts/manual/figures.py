"""Figures small enough to keep in the repository."""

import io

from matplotlib.figure import Figure
from PIL import Image


def small_png(figure: Figure, dpi: int = 90) -> bytes:
    """A palette makes the file a third of the size."""
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=dpi)
    palette = Image.open(full).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    palette.save(small, "png", optimize=True)
    return small.getvalue()
