"""Inner loops compiled by numba, with a cache that can be damaged, full or read-only."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# No fast maths: with it, fresh code and cached code add in different orders.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Python and other kernels may call it. A failure of the cache only costs a compilation."""
    loop: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        loop = numba.njit(cache=True, **_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal loop
        try:
            return loop(*arguments)
        except Exception:  # a damaged pickle raises any type; the loop's own error comes again
            with suppress(OSError, RuntimeError):
                numba.njit(cache=True)(function).recompile()  # which empties the cache's index
            loop = numba.njit(**_OPTIONS)(function)
            return loop(*arguments)

    overload(call, jit_options=_OPTIONS, strict=False)(lambda *arguments: function)
    return cast(Function, call)
