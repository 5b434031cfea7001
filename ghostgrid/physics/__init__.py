"""The chain of conditional distributions from halos to light. No I/O and no xarray."""
