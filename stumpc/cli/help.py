"""Help pages in which a flag has no type and a list shows as `<path>...`, not as Python's types."""

import re
from functools import partial
from typing import Any

from typer.core import TyperCommand, TyperGroup


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_types(super().get_params(ctx))


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_types(super().get_params(ctx))


def _with_plain_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        parameter.display_type = partial(_plain_type, parameter)
    return parameters


def _plain_type(parameter: Any, context: Any) -> str:
    shown = type(parameter).display_type(parameter, context).removeprefix("<bool>")
    return re.sub(r"<list\[(\w+)\]>", lambda item: f"<{item[1].lower()}>...", shown)
