"""A rewrite that carries expressions over, as from `d.has_key(k)` to `k in d`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from completion.next_edit.rule import Example, Substitution
from completion.next_edit.rules.difference import Difference, Part, Side
from completion.next_edit.tokens import CLOSERS, OPENERS, Tokens, is_word, pattern_of

_MAX_HOLES = 4
_MAX_TOKENS = 80
# As an operand. A template is a pattern, so what fills its holes is one too.
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`"""
_PLAIN = r"""[^()\[\]{}"'`]"""
_NESTED = rf"[(\[{{](?:{_PLAIN}|{_STRING})*+[)\]}}]"
for _ in range(2):
    _NESTED = rf"[(\[{{](?:{_PLAIN}|{_STRING}|{_NESTED})*+[)\]}}]"
_HOLES = {
    "argument": rf"""((?:[^()\[\]{{}}"'`,]|{_STRING}|{_NESTED})++)""",
    # What a `.member` or an operator applies to.
    "operand": rf"(?<![\w.)\]])(\w++(?:\.\w++|(?!\{{){_NESTED}){{0,8}}|{_STRING})",
}


@dataclass(frozen=True, slots=True)
class Hole:
    kind: str


@dataclass(frozen=True, slots=True)
class Template:
    old: tuple[str | Hole, ...]
    # Text, and the numbers of holes.
    new: tuple[str | int, ...]
    kind = "template"

    @property
    def words(self) -> Tokens:
        return tuple(each for each in self.old if isinstance(each, str) and is_word(each))

    def matches(self, text: str) -> Iterator[Substitution]:
        parts = [
            _HOLES[each.kind] if isinstance(each, Hole) else pattern_of([each]) for each in self.old
        ]
        for found in re.finditer(r"\s*+".join(parts), text):
            filled = [
                found[each + 1].strip() if isinstance(each, int) else each for each in self.new
            ]
            yield Substitution(*found.span(), "".join(filled))


def templates_in(difference: Difference) -> Iterator[Example]:
    part = _balanced(difference, difference.whole)
    for _ in range(2):
        if part is None or part.size > _MAX_TOKENS:
            return
        if template := _template(difference, part):
            new = difference.new
            yield Example(template, new.start(part.new_start), new.end_before(part.new_end))
            return
        # With no word of its own, it is known by the call around it.
        part = _balanced(
            difference, part._replace(old_end=part.old_end + 1, new_end=part.new_end + 1)
        )


def _balanced(difference: Difference, part: Part) -> Part | None:
    """Widened until its brackets pair up, and to the name before a first bracket."""
    old, new = difference.old.tokens, difference.new.tokens
    n_left = n_right = 0
    while n_left <= part.old_start and part.old_end + n_right <= len(old):
        start = part.old_start - n_left
        sides = old[start : part.old_end + n_right], new[start : part.new_end + n_right]
        (old_unopened, old_unclosed), (new_unopened, new_unclosed) = map(_unpaired, sides)
        begins_inside = start and (old[start - 1] == "." or old[start : start + 1] == (".",))
        is_called = start and old[start : start + 1] in (("(",), ("[",)) and is_word(old[start - 1])
        if n_left + n_right > _MAX_TOKENS:
            return None
        if old_unopened or new_unopened or begins_inside or is_called:
            n_left += 1
        elif old_unclosed or new_unclosed:
            n_right += 1
        else:
            return Part(start, part.old_end + n_right, start, part.new_end + n_right)
    return None


def _unpaired(tokens: Tokens) -> tuple[int, int]:
    n_unopened = n_unclosed = 0
    for token in tokens:
        if token in OPENERS:
            n_unclosed += 1
        elif token in CLOSERS and n_unclosed:
            n_unclosed -= 1
        elif token in CLOSERS:
            n_unopened += 1
    return n_unopened, n_unclosed


def _template(difference: Difference, part: Part) -> Template | None:
    old = difference.old.tokens[part.old_start : part.old_end]
    new = difference.new.tokens[part.new_start : part.new_end]
    if "\n" in old or "\n" in new:
        return None
    pattern: list[str | Hole] = []
    carried: list[Tokens] = []
    at = 0
    while at < len(old):
        found = next((each for each in _expressions(old, at) if _find(each[1], new) >= 0), None)
        if found and found[1] not in carried:
            pattern.append(Hole(found[0]))
            carried.append(found[1])
            at += len(found[1])
        else:
            pattern.append(old[at])
            at += 1
    template = Template(tuple(pattern), _with_holes(difference.new, part, carried))
    is_all_used = {each for each in template.new if isinstance(each, int)} == set(
        range(len(carried))
    )
    return template if template.words and is_all_used and 0 < len(carried) <= _MAX_HOLES else None


def _expressions(tokens: Tokens, start: int) -> list[tuple[str, Tokens]]:
    """Those that begin there, the longest first."""
    previous = tokens[start - 1] if start else ""
    argument: list[tuple[str, Tokens]] = []
    operands: list[tuple[str, Tokens]] = []
    is_operand = is_word(tokens[start]) and previous not in (".", "::", '"', "'")
    depth = 0
    for end in range(start + 1, len(tokens) + 1):
        token = tokens[end - 1]
        following = tokens[end] if end < len(tokens) else ""
        depth += (token in OPENERS) - (token in CLOSERS)
        if depth < 0:
            break
        if depth == 0:
            if is_operand and token != "." and following not in ("(", "[", "!", "::"):
                operands.insert(0, ("operand", tokens[start:end]))
            is_operand = is_operand and (token == "." or following in (".", "(", "["))
            if following and following in ",)]}":
                if previous and previous in ",([{":
                    argument = [("argument", tokens[start:end])]
                break
    return argument + operands


def _find(wanted: Tokens, tokens: Tokens, start: int = 0) -> int:
    for at in range(start, len(tokens)):
        if tokens[at : at + len(wanted)] == wanted and tokens[at - 1 : at] != (".",):
            return at
    return -1


def _with_holes(new: Side, part: Part, carried: list[Tokens]) -> tuple[str | int, ...]:
    tokens = new.tokens[: part.new_end]
    pieces: list[str | int] = []
    at = part.new_start
    while at < part.new_end:
        if at > part.new_start:
            pieces.append(new.gap_before(at))
        here = [each for each in carried if _find(each, tokens, at) == at]
        longest = max(here, key=len, default=())
        pieces.append(carried.index(longest) if longest else tokens[at])
        at += len(longest) or 1
    return tuple(pieces)
