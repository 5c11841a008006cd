"""The checks that come before pygls sees a message."""

from enum import Enum
from functools import cache
from typing import Any, get_args

import attrs

_SCALARS = (int, float, str, type(None), Enum)


def is_json_rpc(data: object) -> bool:
    return (
        isinstance(data, dict)
        and data.get("jsonrpc") == "2.0"
        and type(data.get("id", 0)) in (int, str)
        and isinstance(data.get("method", ""), str)
    )


def is_well_typed(structured: Any) -> bool:
    """lsprotocol lets any value through where the type is a choice, such as `int | str`."""
    if isinstance(structured, list | tuple):
        return all(map(is_well_typed, structured))
    return all(
        isinstance(getattr(structured, name), allowed)
        if allowed
        else is_well_typed(getattr(structured, name))
        for name, allowed in _fields(structured.__class__)
    )


@cache
def _fields(kind: type) -> list[tuple[str, tuple[type, ...]]]:
    """Each with the types that it may have, if it is a choice of scalars."""
    found = []
    for field in attrs.fields(kind) if attrs.has(kind) else ():
        choices = get_args(field.type)
        is_scalar = all(isinstance(each, type) and issubclass(each, _SCALARS) for each in choices)
        # Clients may be ahead of lsprotocol in the values of an enumeration.
        enums = [each for each in choices if is_scalar and issubclass(each, Enum)]
        bases = [base for each in enums for base in each.__bases__]
        is_choice = is_scalar and len(choices) > 1
        found.append((field.name, (*choices, *bases) if is_choice else ()))
    return found
