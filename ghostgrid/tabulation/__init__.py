"""Designs, and the `Table`: `building` writes one, and `answering` reads it through `interpolation`."""
