"""Turns each candidate's evidence into the chance that the cursor's line uses it."""

import json
import math
from functools import cache
from importlib.resources import files

from indexers.retrieval.candidates import Candidate
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.evidence import Surroundings
from indexers.retrieval.view import View

_CONSTRUCTOR_SHARE = 0.25


def rank(candidates: list[Candidate], view: View, cursor: Cursor) -> list[Candidate]:
    """The candidates with their chances, likeliest first."""
    Surroundings(view, cursor, candidates).describe()
    weights = _weights()[situation_of(cursor)]
    for candidate in candidates:
        odds = sum([weights.get(kind, 0.0) * value for kind, value in candidate.evidence.items()])
        candidate.chance = 1 / (1 + math.exp(-max(odds, -30)))
        if cursor.partial and candidate.spelling.startswith(cursor.partial):
            # Each letter typed rules out most other names.
            candidate.chance = min(1.0, candidate.chance * 6 ** min(len(cursor.partial), 4))
    # A class that is about to be called is of little use without its constructor.
    classes = {(each.definition.path, each.definition.name): each for each in candidates}
    for candidate in candidates:
        if "constructor" in candidate.evidence:
            owner = classes.get((candidate.definition.path, candidate.definition.owner))
            if owner is not None:
                candidate.chance = max(candidate.chance, owner.chance * _CONSTRUCTOR_SHARE)
                if "on_line" in owner.evidence:
                    candidate.evidence["on_line"] = 1
    return sorted(candidates, key=lambda each: (-each.chance, each.definition[:3]))


def situation_of(cursor: Cursor) -> str:
    """Evidence counts differently after a dot, so each situation has its own weights."""
    if cursor.receiver is not None:
        return "member"
    return "mid_line" if cursor.typed.strip() else "line_start"


@cache
def _weights() -> dict[str, dict[str, float]]:
    """Logistic weights, written by `python -m bench.context.fit`."""
    text = (files("indexers.retrieval") / "weights.json").read_text(encoding="utf-8")
    weights: dict[str, dict[str, float]] = json.loads(text)
    # The fit sees no open files, which are more likely to matter than closed ones.
    return {situation: {**each, "in_open_file": 1.0} for situation, each in weights.items()}
