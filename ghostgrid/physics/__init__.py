"""The chain of conditional distributions from halos to light. No I/O and no xarray."""

import lazy_loader

# So that `ghostgrid.relations` and `ghostgrid.distributions` load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["distributions", "relations"])
