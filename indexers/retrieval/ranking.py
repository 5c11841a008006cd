"""Turns each candidate's evidence into the chance that the cursor's line uses it."""

import json
import math
import re
from collections import Counter
from functools import cache
from importlib.resources import files

from indexers.files.locations import shared_depth
from indexers.names import IDENTIFIER, words_of
from indexers.retrieval.candidates import Candidate
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.view import View

_TEST_PATH = re.compile(r"(?:^|[/_.])(?:tests?|specs?|examples?)[/_.]|Tests?\.")
_PRIVATE = re.compile(r"(?:private|protected)\b")
_CONSTRUCTORS = ("__init__", "constructor", "__construct", "initialize")
_CONSTRUCTOR_SHARE = 0.25


def rank(candidates: list[Candidate], view: View, cursor: Cursor) -> list[Candidate]:
    """The candidates with their chances, likeliest first."""
    describe(candidates, view, cursor)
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


def describe(candidates: list[Candidate], view: View, cursor: Cursor) -> None:
    """Adds the evidence that does not depend on how a candidate was reached."""
    n_namesakes = Counter(candidate.definition.name for candidate in candidates)
    usage = view.usage(n_namesakes)
    nearby = _words_near(cursor)
    own_names = {block.name for block in cursor.enclosing}
    own_words = {word for name in own_names for word in words_of(name)}
    undefined = _names_below(cursor)
    scope_types = {
        name[-1]
        for bindings in cursor.local_names.values()
        for binding in bindings
        for name in (*binding.types, binding.value)
        if name
    }
    word_counts = Counter(word for name in n_namesakes for word in words_of(name))
    paths = {candidate.definition.path for candidate in candidates}
    about_file = {path: _about_file(path, view, cursor) for path in paths}
    in_function = any(block.kind == "function" for block in cursor.enclosing)
    is_resolved = any("after_dot" in candidate.evidence for candidate in candidates)
    own_line = set(IDENTIFIER.findall(cursor.typed))
    for candidate in candidates:
        definition, evidence = candidate.definition, candidate.evidence
        name, is_member = definition.name, bool(definition.owner)
        evidence.update(about_file[definition.path])
        evidence["constant"] = 1
        evidence[f"{'member' if is_member else 'free'}_{definition.kind}"] = 1
        if not in_function:
            evidence["type_outside_function" if definition.is_type else "outside_function"] = 1
        if is_resolved and "after_dot" not in evidence:
            evidence["not_of_receiver"] = 1
        if (n_files := usage.get(name, 0)) > 1:
            evidence["used_elsewhere"] = 1
            evidence["popularity"] = math.log(n_files) / math.log(view.n_files + 2)
        if n_namesakes[name] > 1:
            evidence["namesakes"] = math.log(n_namesakes[name])
        if n_uses := cursor.uses_above.get(candidate.spelling):
            evidence["used_above"] = 1
            evidence["uses_above"] = min(math.log(n_uses), 3)
        elif "imported" in evidence:
            evidence["import_not_used_above"] = 1
        if candidate.spelling in cursor.used_in_window:
            evidence["used_in_window"] = 1
        if candidate.spelling in cursor.uses_below:
            evidence["used_below"] = 1
        if name in own_line:
            evidence["typed_already"] = 1
        if name in own_names:
            evidence["same_name_as_block"] = 1
        if name in _CONSTRUCTORS or name == definition.owner:
            evidence["constructor"] = 1
        elif name[0] == "_" or _PRIVATE.match(definition.header):
            evidence["private"] = 1
        if words := words_of(name):
            rarities = [1 / math.log(2 + word_counts[word]) for word in words]
            pairs = list(zip(words, rarities, strict=True))
            if near := sum([nearby[word] * rarity for word, rarity in pairs if word in nearby]):
                evidence["words_near"] = near
                evidence["words_near_share"] = near / sum(rarities)
            if shared := sum([rarity for word, rarity in pairs if word in own_words]):
                evidence["words_of_block"] = shared
            if shared := sum([rarity for word, rarity in pairs if word in undefined]):
                evidence["words_below"] = shared
            if len(words) == 1:
                evidence["one_word"] = 1
        if definition.kind == "function":
            parameters = set(IDENTIFIER.findall(definition.header.partition(name)[2]))
            if not scope_types.isdisjoint(parameters):
                evidence["takes_type_in_scope"] = 1
            parameters -= {"self", "cls"}
            if n_shared := len(parameters.intersection(cursor.local_names)):
                evidence["takes_names_in_scope"] = math.log(1 + n_shared)


def _about_file(path: str, view: View, cursor: Cursor) -> dict[str, float]:
    if path == cursor.path:
        return {"in_own_file": 1}
    evidence: dict[str, float] = {}
    if shared_depth(path, cursor.path) == path.count("/") == cursor.path.count("/"):
        evidence["same_folder"] = 1
    if _TEST_PATH.search(path) and not _TEST_PATH.search(cursor.path):
        evidence["in_tests"] = 1
    if path in view.buffers:
        evidence["in_open_file"] = 1
    return evidence


def _words_near(cursor: Cursor) -> dict[str, float]:
    words: dict[str, float] = {}
    lines = [
        *enumerate([cursor.typed, *cursor.lines_above(10)]),
        *enumerate(cursor.lines_below(4), 2),
    ]
    for distance, line in sorted(lines, reverse=True):
        for name in IDENTIFIER.findall(line):
            words |= dict.fromkeys(words_of(name), 0.8**distance)
    return words


def _names_below(cursor: Cursor) -> set[str]:
    """The words of names that first appear just below, which this line may be about to bind."""
    names = IDENTIFIER.findall("\n".join(cursor.lines_below(6)))
    return {word for name in names if name not in cursor.uses_above for word in words_of(name)}


@cache
def _weights() -> dict[str, dict[str, float]]:
    """Logistic weights, written by `python -m bench.context.fit`."""
    text = (files("indexers.retrieval") / "weights.json").read_text(encoding="utf-8")
    weights: dict[str, dict[str, float]] = json.loads(text)
    # The fit sees no open files, which are more likely to matter than closed ones.
    return {situation: {**each, "in_open_file": 1.0} for situation, each in weights.items()}
