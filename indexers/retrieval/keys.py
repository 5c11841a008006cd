"""Chooses the routes, translation keys and the like that the cursor's line may name."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from indexers.context import Snippet
from indexers.files.locations import shared_depth
from indexers.keys.kinds import KINDS, KeyKind
from indexers.keys.reading import Key, keys_in, needed_files
from indexers.names import singular, words_of
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.view import View

_MAX_LISTED_FILES = 400
_MAX_FILES = 24
_MAX_KEYS = 6000
_MAX_QUOTED = 80
# Among keys that fit equally, the shorter are the more general, and cheaper.
_COST_OF_A_WORD = 0.1
_N_IN_FULL = 3
_NEARBY_LINES = 8
# Of the budget: where a key is being typed, and at most where the file only uses such keys.
_SHARE_AT_KEY = 0.7
_SHARE_NEAR_KEYS = 0.3
_SHARE_FOR_EACH_USE = 0.12
# A use this many lines away counts half.
_HALF_DISTANCE = 20


class KeyOffer(NamedTuple):
    """One kind's keys, likeliest first, and the share of the budget that they deserve."""

    kind: str
    keys: list[Key]
    share: float
    is_being_typed: bool


def find_keys(view: View, cursor: Cursor) -> list[KeyOffer]:
    kinds = [kind for kind in KINDS if re.search(kind.users, cursor.path)]
    offers = [offer for kind in kinds if (offer := _offer(kind, view, cursor))]
    return [each for each in offers if each.is_being_typed] or offers


def quote_keys(offer: KeyOffer, allowance: float, count: Callable[[str], int]) -> list[Snippet]:
    """As many as fit, under the keys that hold them, in the order of their files."""
    by_path: dict[str, dict[int, str]] = {}
    for rank, key in enumerate(offer.keys):
        shown = by_path.get(key.path, {})
        lines = {key.line: key.text if rank < _N_IN_FULL else key.brief}
        parent = key.parent
        while parent:
            lines[parent.line] = parent.brief
            parent = parent.parent
        new = {number: line for number, line in lines.items() if number not in shown}
        cost = sum(count(line) + 1 for line in new.values()) + (0 if shown else count(key.path) + 4)
        if cost <= allowance:
            allowance -= cost
            by_path[key.path] = shown | new
    return [
        Snippet(
            path,
            "\n".join(line for _, line in sorted(lines.items())),
            f"each is a {offer.kind} that the line may name",
            urgent=offer.is_being_typed,
        )
        for path, lines in by_path.items()
    ]


def _offer(kind: KeyKind, view: View, cursor: Cursor) -> KeyOffer | None:
    files = view.reader.key_files(kind.name, _MAX_LISTED_FILES)
    if not files:
        return None
    typing = re.search(rf"(?:{kind.opening})(?P<name>[\w./:{{}}-]*)$", cursor.typed)
    if not typing and cursor.receiver is not None:
        return None
    used = _used_keys(kind, cursor)
    share = _SHARE_FOR_EACH_USE * sum(used.values())
    share = _SHARE_AT_KEY if typing else min(share, _SHARE_NEAR_KEYS)
    if not share:
        return None
    words = _words_near(cursor)
    paths = needed_files(kind, files)
    paths.sort(
        key=lambda path: (-_weight_of(_words(path), words), -shared_depth(path, cursor.path))
    )
    keys = [key for path in paths[:_MAX_FILES] for key in keys_in(kind, path, view.text_of(path))]
    ranked = _ranked(keys[:_MAX_KEYS], words, used, typing["name"] if typing else "")
    return KeyOffer(kind.name, ranked[:_MAX_QUOTED], share, bool(typing)) if ranked else None


def _used_keys(kind: KeyKind, cursor: Cursor) -> dict[str, float]:
    """The keys that the open file names, each with how near to the cursor."""
    pattern = re.compile(kind.any_use)
    used: dict[str, float] = {}
    for number, line in enumerate(cursor.lines):
        for found in pattern.finditer(line) if number != cursor.line else ():
            nearness = 1 / (1 + abs(number - cursor.line) / _HALF_DISTANCE)
            used[found["name"]] = max(nearness, used.get(found["name"], 0.0))
    return used


def _ranked(
    keys: list[Key], words: dict[str, float], used: dict[str, float], typed: str
) -> list[Key]:
    n_keys_with = Counter(word for key in keys for word in _words(key.name))
    telling = {
        word: weight * math.log(1 + len(keys) / n_keys_with[word])
        for word, weight in words.items()
        if word in n_keys_with
    }
    # What is defined together is used together.
    neighbourly = [0.0] * len(keys)
    for index, key in enumerate(keys):
        if used and (nearness := _nearness_of_use(key, used)):
            for other in range(max(0, index - 8), min(len(keys), index + 9)):
                gain = nearness / (1 + abs(other - index) / 4)
                neighbourly[other] = max(neighbourly[other], gain)

    def score(index: int) -> tuple[bool, float]:
        key = keys[index]
        own_words = _words(key.name)
        fit = _weight_of(own_words, telling) / math.sqrt(len(own_words) + 1)
        return typed in key.name, fit + 2 * neighbourly[index] - _COST_OF_A_WORD * len(own_words)

    return [keys[index] for index in sorted(range(len(keys)), key=score, reverse=True)]


def _nearness_of_use(key: Key, used: dict[str, float]) -> float:
    """A use may leave out the first parts of a name, such as the language."""
    name = key.name
    while name and name not in used and f".{name}" not in used:
        name = name.partition(".")[2]
    return used.get(name) or used.get(f".{name}", 0.0)


def _words_near(cursor: Cursor) -> dict[str, float]:
    """The words of the open file's path and of the code around the cursor, with their weights."""
    texts = [(0.7 * 0.8**far, line) for far, line in enumerate(cursor.lines_above(_NEARBY_LINES))]
    texts += [(0.8, block.name) for block in cursor.enclosing]
    texts += [(1.0, cursor.path.partition(".")[0]), (1.0, cursor.typed)]
    return {word: weight for weight, text in sorted(texts) for word in _words(text)}


def _weight_of(words: Iterable[str], weights: dict[str, float]) -> float:
    return sum(weights.get(word, 0.0) for word in words)


@lru_cache(maxsize=1 << 14)
def _words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(singular, words_of(text))))
