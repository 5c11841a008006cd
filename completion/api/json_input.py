"""Parsing what clients send, without holding up other clients' keys."""

import json
import json.scanner
import math
from typing import Any

from completion.base import limits
from completion.base.background import in_thread, stop_if_cancelled
from completion.base.text import well_formed

_QUICK_BYTES = 1 << 16


class TooDeep(ValueError):
    def __init__(self, parsed: Any = None) -> None:
        super().__init__(f"it is nested too deeply, over {limits.NESTING} levels")
        self.parsed = parsed


class _YieldingDecoder(json.JSONDecoder):
    """The C scanner would hold the interpreter's lock until its last value, even in a thread."""

    def __init__(self, **hooks: Any) -> None:
        super().__init__(**hooks)
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]


async def parse_json(data: str | bytes) -> Any:
    """Raises ValueError."""
    if len(data) < _QUICK_BYTES:
        return _parse(data, json.JSONDecoder)
    return await in_thread(lambda: _parse(data, _YieldingDecoder))


def _parse(data: str | bytes, decoder: type[json.JSONDecoder]) -> Any:
    try:
        hooks: dict[str, Any] = {"parse_constant": _number, "parse_float": _number}
        root = [json.loads(data, cls=decoder, object_hook=_with_sound_keys, **hooks)]
    except RecursionError:
        raise TooDeep from None
    level: list[Any] = [root]
    for _ in range(limits.NESTING + 1):
        if not (level := [inner for container in level for inner in _mend(container)]):
            return root[0]
    raise TooDeep(root[0])


def _mend(container: Any) -> list[Any]:
    """Makes its texts well formed, and returns the containers in it."""
    stop_if_cancelled()
    inner = []
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(value, str):
            # JavaScript clients cut text in the middle of an emoji, and send the half.
            container[key] = well_formed(value)
        elif isinstance(value, list | dict):
            inner.append(value)
    return inner


def _with_sound_keys(members: dict[str, Any]) -> dict[str, Any]:
    stop_if_cancelled()
    return {well_formed(key): value for key, value in members.items()}


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number
