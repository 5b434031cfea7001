"""Compilation with numba, cached on disk where that is possible.

numba notices edits only in a kernel's own file, so a kernel must not use one, or a constant that
may change, from another file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering lets sums vectorise. The flags that would assume away NaN and infinity stay off.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A helper that is compiled into the kernels of its own file."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def intrinsic(function: Callable[..., Any]) -> Any:
    """An instruction that numba does not otherwise emit. Kernels call it without its first argument."""
    return numba.extending.intrinsic(function)
