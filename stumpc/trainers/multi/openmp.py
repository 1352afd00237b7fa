"""scikit-learn's OpenMP loops hang in a forked child, and their sums depend on the core count."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def on_one_thread() -> AbstractContextManager[Any]:
    """Limits only the calling thread."""
    return cast(AbstractContextManager[Any], _libraries().select(user_api="openmp").limit(limits=1))
