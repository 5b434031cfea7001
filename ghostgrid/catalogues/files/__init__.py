"""Catalogues on disk. Each format is a module with `read` and, for most, `write`."""
