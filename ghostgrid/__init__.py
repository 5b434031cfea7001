"""Galaxy luminosity functions and counts from dark-matter halos: exact, tabulated or emulated.

An *observable* says what is wanted, a *source* answers it, and a *design* says where to tabulate.
Names load on first use, so that importing the package is cheap; `__init__.pyi` lists them.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
