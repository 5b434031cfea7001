"""Designs, the Dask build, and `Table` with its lookup."""
