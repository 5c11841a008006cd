"""The evidence about a candidate that does not depend on how it was reached."""

import math
import posixpath
import re
from collections import Counter
from functools import lru_cache

from indexers.names import IDENTIFIER, words_of
from indexers.outline import Definition
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.pool import Candidate
from indexers.retrieval.view import View

_TEST_PATH = re.compile(r"(?:^|[/_.])(?:tests?|specs?|examples?)[/_.]|Tests?\.")
_PRIVATE = ("private ", "protected ")
# A column, an association or a scope.
_DECLARED = re.compile(
    r"""^[\w.$>-]+[ (][:"']|= (?:\w+\.)?(?:\w*Field|ForeignKey|\w*[cC]olumn)\("""
)
_Evidence = dict[str, float]


class Surroundings:
    """Compares candidates with the code around the cursor, and with each other."""

    def __init__(self, view: View, cursor: Cursor, candidates: list[Candidate]) -> None:
        self._view = view
        self._cursor = cursor
        self._candidates = candidates
        self._n_namesakes = Counter(candidate.definition.name for candidate in candidates)
        self._usage = view.usage(self._n_namesakes)
        self._word_counts = Counter(word for name in self._n_namesakes for word in words_of(name))
        self._block_names = {block.name for block in cursor.enclosing}
        self._functions = [block for block in cursor.enclosing if block.kind == "function"]
        self._results = {name[-1] for block in self._functions[-1:] for name in block.types}
        self._typed = set(IDENTIFIER.findall(cursor.typed))
        bindings = [binding for each in cursor.local_names.values() for binding in each]
        self._scope_types = {
            name[-1] for binding in bindings for name in (*binding.types, binding.value) if name
        }
        self._latest_names = {each.name for each in bindings if cursor.line - each.line <= 4}
        self._near_names = _names_near(cursor)
        # Names that first appear just below may be what this line is about to bind.
        below = IDENTIFIER.findall("\n".join(cursor.lines_below(6)))
        self._word_sources = {
            "words_near": _words(self._near_names),
            "words_typed": _words(dict.fromkeys(self._typed, 1.0)),
            "words_of_block": _words(dict.fromkeys(self._block_names, 1.0)),
            "words_of_path": _words({_stem(cursor.path): 1.0}),
            "words_below": _words({name: 1.0 for name in below if name not in cursor.uses_above}),
        }
        self._known_words = set().union(*self._word_sources.values())

    def describe(self) -> None:
        is_resolved = any("after_dot" in candidate.evidence for candidate in self._candidates)
        by_name = {name: self._about_name(name) for name in self._n_namesakes}
        groups: dict[tuple[str, str], list[Candidate]] = {}
        for candidate in self._candidates:
            groups.setdefault((candidate.definition.path, candidate.definition.owner), []).append(
                candidate
            )
        for (path, owner), group in groups.items():
            shared = self._about_group(path, owner, group)
            group.sort(key=lambda candidate: candidate.definition.line)
            nearness = [self._near_names.get(each.spelling, 0.0) for each in group]
            for index, candidate in enumerate(group):
                evidence = candidate.evidence
                evidence |= shared
                evidence |= by_name[candidate.definition.name]
                self._add_uses(candidate)
                self._add_shape(candidate.definition, evidence)
                # What is defined together is used together.
                if near := sum(nearness[max(index - 2, 0) : index + 3]) - nearness[index]:
                    evidence["neighbour_near"] = min(near, 1.5)
                if is_resolved and "after_dot" not in evidence:
                    evidence["not_of_receiver"] = 1

    def _about_group(self, path: str, owner: str, group: list[Candidate]) -> _Evidence:
        """What holds for all the members of one type, or all the free names of one file."""
        cursor = self._cursor
        evidence: _Evidence = {"constant": 1}
        names = {each.spelling for each in group if len(words_of(each.spelling)) > 1}
        n_used = sum(name in cursor.uses_above or name in cursor.uses_below for name in names)
        evidence["siblings_used"] = n_used / (len(names) + 3)
        if words := words_of(owner or _stem(path)):
            near = self._word_sources["words_near"]
            evidence["owner_words_near"] = sum(near.get(word, 0) for word in words) / len(words)
        if path == cursor.path:
            return evidence | {"in_own_file": 1}
        if posixpath.dirname(path) == posixpath.dirname(cursor.path):
            evidence["same_folder"] = 1
        if _stem(cursor.path).startswith(_stem(path)) or _stem(cursor.path).endswith(_stem(path)):
            evidence["companion_file"] = 1
        if _TEST_PATH.search(path) and not _TEST_PATH.search(cursor.path):
            evidence["in_tests"] = 1
        if path in self._view.buffers:
            n_visited_since = list(self._view.buffers).index(path)
            evidence["in_open_file"] = 0.5 + 1 / (1 + n_visited_since)
        return evidence

    def _about_name(self, name: str) -> _Evidence:
        evidence: _Evidence = {}
        if (n_files := self._usage.get(name, 0)) > 1:
            evidence["used_elsewhere"] = 1
            evidence["popularity"] = math.log(n_files) / math.log(self._view.n_files + 2)
        if self._n_namesakes[name] > 1:
            evidence["namesakes"] = math.log(self._n_namesakes[name])
        if name in self._typed:
            evidence["typed_already"] = 1
        if name in self._block_names:
            evidence["same_name_as_block"] = 1
        words = words_of(name)
        if len(words) == 1:
            evidence["one_word"] = 1
        if not self._known_words.isdisjoint(words):
            rarity = {word: 1 / math.log(2 + self._word_counts[word]) for word in words}
            for kind, source in self._word_sources.items():
                if shared := sum(
                    [source[word] * rarity[word] for word in rarity if word in source]
                ):
                    evidence[kind] = shared
                    evidence[f"{kind}_share"] = shared / sum(rarity.values())
        return evidence

    def _add_uses(self, candidate: Candidate) -> None:
        cursor = self._cursor
        evidence = candidate.evidence
        spelling = candidate.spelling
        if n_uses := cursor.uses_above.get(spelling):
            evidence["used_above"] = 1
            evidence["uses_above"] = min(math.log(n_uses), 3)
            if spelling in cursor.used_in_window:
                evidence["used_in_window"] = 1
        elif "imported" in evidence:
            evidence["import_not_used_above"] = 1
        if spelling in cursor.uses_below:
            evidence["used_below"] = 1
        elif "used_above" not in evidence and "used_elsewhere" not in evidence:
            # It was written for something, and no other file has taken it up.
            evidence["unused_anywhere"] = candidate.definition.path not in self._view.libraries

    def _add_shape(self, definition: Definition, evidence: _Evidence) -> None:
        name, is_type = definition.name, definition.is_type
        if self._view.was_edited(
            definition.path, definition.line, definition.header.count("\n") + 1
        ):
            evidence["just_edited"] = 1
        evidence[f"{'member' if definition.owner else 'free'}_{definition.kind}"] = 1
        if not self._functions:
            evidence["type_outside_function" if is_type else "outside_function"] = 1
        if definition.is_constructor:
            evidence["constructor"] = 1
        elif name[0] == "_" or definition.header.startswith(_PRIVATE):
            evidence["private"] = 1
        elif name[0].islower() and definition.path.endswith(".go"):
            is_hidden = "same_folder" not in evidence and "in_own_file" not in evidence
            evidence["unexported" if is_hidden else "package_private"] = 1
        if "after_class" in evidence:
            del evidence["after_class"]
            evidence["fits_class" if _is_static(definition) else "needs_instance"] = 1
        if definition.kind != "function":
            if definition.owner and _DECLARED.search(definition.header):
                evidence["declared_by_call"] = 1
            return
        if definition.owner and _is_static(definition):
            evidence["static"] = 1
            evidence["static_of_named_type"] = "in_import" in evidence or "in_type" in evidence
        parameters = _parameters(definition.header, name)
        if not self._scope_types.isdisjoint(parameters):
            evidence["takes_type_in_scope"] = 1
        if shared := self._cursor.local_names.keys() & parameters:
            evidence["takes_names_in_scope"] = math.log(1 + len(shared))
            evidence["takes_latest_name"] = not self._latest_names.isdisjoint(shared)
        if self._results and any(each[-1] in self._results for each in definition.types):
            evidence["gives_own_result"] = 1


def _is_static(method: Definition) -> bool:
    if method.kind != "function":
        return not method.name.islower() or method.header.startswith("scope ")
    if method.path.endswith((".py", ".rs")):
        return "self" not in method.header
    return "static " in method.header or method.header.startswith("def self.")


@lru_cache(maxsize=8192)
def _parameters(header: str, name: str) -> frozenset[str]:
    return frozenset(IDENTIFIER.findall(header.partition(name)[2])) - {"self", "cls"}


def _names_near(cursor: Cursor) -> dict[str, float]:
    lines = [
        *enumerate([cursor.typed, *cursor.lines_above(12)]),
        *enumerate(cursor.lines_below(4), 2),
    ]
    return {
        name: 0.8**distance
        for distance, line in sorted(lines, reverse=True)
        for name in IDENTIFIER.findall(line)
    }


def _words(names: dict[str, float]) -> dict[str, float]:
    """Each word with the weight of the heaviest name that holds it."""
    return {
        word: weight
        for name, weight in sorted(names.items(), key=lambda item: item[1])
        for word in words_of(name)
    }


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
