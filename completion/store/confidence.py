"""What is known of each model's confidence: a fitted threshold, and counts of its outcomes."""

import json
import threading

import msgspec

from completion.base.background import log
from completion.base.errors import MidlineError
from completion.base.home import NewerData, explaining_disk_errors, home, read_record, write_whole
from completion.models.files import read_json

_FILE = "confidence.json"
_VERSION = 1
_OUTCOMES_FILE = "outcomes.json"
_OUTCOMES_VERSION = 1
# For each level of probability, how often the model was right and how often wrong.
Counts = list[tuple[int, int]]
_saving_outcomes = threading.Lock()


class _Damaged(MidlineError):
    pass


def fitted_threshold(model: str) -> float | None:
    try:
        return _fitted().get(model)
    except _Damaged as error:
        log.warning("%s Until then the default threshold is used.", error)
        return None


def save_threshold(model: str, threshold: float) -> None:
    stored = {"version": _VERSION, "models": _fitted() | {model: threshold}}
    with explaining_disk_errors("save the threshold"):
        write_whole(home() / _FILE, json.dumps(stored, indent=2))


def _fitted() -> dict[str, float]:
    path = home() / _FILE
    try:
        stored = read_json(path, required=False)
        if (version := stored.get("version", _VERSION)) <= _VERSION:
            return {name: float(threshold) for name, threshold in stored.get("models", {}).items()}
    except (MidlineError, AttributeError, TypeError, ValueError) as error:
        raise _Damaged(
            f"{path} is damaged. Delete it, and run `midline eval --fit` again."
        ) from error
    raise NewerData(path, version, _VERSION)


def stored_outcomes(model: str) -> Counts:
    return _outcomes().get(model, [])


def save_outcomes(model: str, counts: list[list[int]]) -> None:
    with _saving_outcomes, explaining_disk_errors("save how often the model was right"):
        stored = {"version": _OUTCOMES_VERSION, "models": _outcomes() | {model: counts}}
        write_whole(home() / _OUTCOMES_FILE, json.dumps(stored))


def _outcomes() -> dict[str, Counts]:
    """Damaged counts are left out, and so are learnt again."""
    try:
        models = read_record(home() / _OUTCOMES_FILE, _OUTCOMES_VERSION).get("models", {})
        return msgspec.convert(models, dict[str, Counts])
    except msgspec.ValidationError:
        return {}
