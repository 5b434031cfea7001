"""Compilation with numba, cached on disk where that is possible.

numba notices edits only in a kernel's own file, so a kernel must not use one, or a constant that
may change, from another file. Kernels also avoid np.where, np.diff and assigning one array into another,
each of which adds a second or more to the first run.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from ghostgrid.scratch import private_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering lets sums vectorise. The flags that would assume away NaN and infinity stay off.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,  # unused, and slow to compile
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the result for later processes."""
    compiled = numba.njit(**_OPTIONS)(function)
    if hasattr(compiled, "enable_caching"):  # not under NUMBA_DISABLE_JIT
        try:
            compiled.enable_caching()
        except RuntimeError:  # neither the install nor the home folder is writable
            _cache_in(private_folder("numba") or "", compiled)
    return cast(Function, compiled)


def _cache_in(folder: str, compiled: Any) -> None:
    """numba takes a kernel's folder from its global settings, which are put back for the user's own code."""
    settings: Any = numba.config
    usual, settings.CACHE_DIR = settings.CACHE_DIR, folder
    with contextlib.suppress(RuntimeError):  # nowhere is writable, so each process compiles
        compiled.enable_caching()
    settings.CACHE_DIR = usual


def inline(function: Function) -> Function:
    """A helper that is compiled into the kernels of its own file."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def intrinsic(function: Callable[..., Any]) -> Any:
    """An instruction that numba does not otherwise emit. Kernels call it without its first argument."""
    return numba.extending.intrinsic(function)
