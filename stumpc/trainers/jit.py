"""Inner loops compiled by numba, with a cache that can be damaged, full or read-only."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """No fast maths: with it, fresh code and cached code add in different orders."""
    loop: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        loop._cache = _ForgivingCache(function)
    return cast(Function, loop)


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` sets up, except that a failure only costs a compilation."""

    def load_overload(self, *arguments: Any) -> Any:
        return self._attempt(super().load_overload, arguments)

    def save_overload(self, *arguments: Any) -> None:
        self._attempt(super().save_overload, arguments)

    def _attempt(self, action: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            return action(*arguments)
        except Exception:  # a damaged pickle raises any type
            with suppress(OSError):  # the index may now name code that is stale or damaged
                Path(self._cache_file._index_path).unlink()
            return None
