"""Turns each candidate's evidence into the chance that the cursor's line uses it."""

import json
import math
import re
from functools import cache
from importlib.resources import files

from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.evidence import Surroundings
from indexers.retrieval.definitions.pool import Candidate
from indexers.retrieval.view import View

_CONSTRUCTOR_SHARE = 0.25
_OTHER_PACKAGE_WORTH = 0.02
# A model knows something of most libraries, and nothing of the project.
_LIBRARY_WORTH = 0.3
# A library's types outnumber its values, and its base classes' members those of a subclass.
_TYPE_ONLY = re.compile(r"(?:export )?(?:declare )?(?:type|interface) ")
_CROWDING_WORTH = 0.05
# Evidence that comes from following the open file's own imports and types, and not from a name.
_THROUGH_IMPORTS = frozenset(
    ("imported", "wildcard", "in_module", "in_import", "after_dot", "on_line", "own_member", "base",
     "in_local", "in_type", "in_value", "in_result", "result_type", "receiver_type", "nearby")
)  # fmt: skip


def rank(candidates: list[Candidate], view: View, cursor: Cursor) -> list[Candidate]:
    """The candidates with their chances, likeliest first."""
    Surroundings(view, cursor, candidates).describe()
    weights = _weights()[situation_of(cursor)]
    has_own_members = any(
        "after_dot" in each.evidence and each.definition.path not in view.libraries
        for each in candidates
    )
    for candidate in candidates:
        odds = sum([weights.get(kind, 0.0) * value for kind, value in candidate.evidence.items()])
        candidate.chance = 1 / (1 + math.exp(-max(odds, -30)))
        candidate.chance *= _worth_of_its_place(candidate, view, has_own_members)
        candidate.chance = max(candidate.chance, candidate.least_chance)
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


def _worth_of_its_place(candidate: Candidate, view: View, has_own_members: bool) -> float:
    """The fit saw single packages with no libraries. `has_own_members` is of the receiver."""
    definition, evidence = candidate.definition, candidate.evidence
    if definition.path not in view.libraries:
        is_named_only = _THROUGH_IMPORTS.isdisjoint(evidence)
        is_stray = is_named_only and view.packages.is_foreign(definition.path)
        return _OTHER_PACKAGE_WORTH if is_stray else 1.0
    if "after_dot" not in evidence:
        is_named = not {"imported", "on_line"}.isdisjoint(evidence)
        return 1.0 if is_named or evidence.get("module_near") else _LIBRARY_WORTH
    is_type_only = definition.path.endswith("ts") and _TYPE_ONLY.match(definition.header)
    return _CROWDING_WORTH if is_type_only or has_own_members else 1.0


def situation_of(cursor: Cursor) -> str:
    """Evidence counts differently after a dot, so each situation has its own weights."""
    if cursor.receiver is not None:
        return "member"
    return "mid_line" if cursor.typed.strip() else "line_start"


@cache
def _weights() -> dict[str, dict[str, float]]:
    """Logistic weights, written by `python -m bench.context.fit`."""
    text = (files("indexers.retrieval.definitions") / "weights.json").read_text(encoding="utf-8")
    weights: dict[str, dict[str, float]] = json.loads(text)
    # The fit sees no open files and no edits, which both tell what the user is working on.
    unfitted = {"in_open_file": 1.0, "just_edited": 2.5}
    return {situation: each | unfitted for situation, each in weights.items()}
