"""The chance that the user will make an edit, as a logistic model of its evidence.

Each piece of evidence has a weight for all kinds of edit, and a correction for its own kind.
`python -m bench.next_edit fit` refits them.
"""

import json
import math
from functools import cache
from importlib.resources import files

from completion.next_edit.rule import Evidence

THRESHOLD = 0.5
# For an edit without which the code is broken. Where commits do not make it, that is mostly
# because they rewrite the line in another way.
_THRESHOLD_IF_OWED = 0.01
# Whoever has just made the same edit twice expects it at the next such place in the file.
_THRESHOLD_IF_REPEATED = 0.15
# An import is found by rule. Commits add theirs before the use, so they cannot weigh it.
_CHANCE_OF_IMPORT = 0.6


def terms_of(kind: str, evidence: Evidence) -> Evidence:
    shared = {"bias": 1.0} | {name: value for name, value in evidence.items() if value}
    return shared | {f"{kind}.{name}": value for name, value in shared.items()}


def chance_of(kind: str, evidence: Evidence) -> float:
    if kind == "import":
        return _CHANCE_OF_IMPORT
    weights = _weights()
    score = sum(weights.get(name, 0) * value for name, value in terms_of(kind, evidence).items())
    return 1 / (1 + math.exp(-score))


def threshold_for(kind: str, evidence: Evidence) -> float:
    is_owed = kind == "signature"
    is_doubted = any(map(evidence.get, ("is_prose", "dismissed")))
    is_repeated = all(map(evidence.get, ("repeated", "fits_all", "is_latest")))
    if is_doubted:
        return THRESHOLD
    if is_owed:
        return _THRESHOLD_IF_OWED
    if is_repeated and not any(map(evidence.get, ("other_file", "rest_of_change"))):
        return _THRESHOLD_IF_REPEATED
    return THRESHOLD


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(files(__package__).joinpath("weights.json").read_text("utf-8")))
