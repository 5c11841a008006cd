"""One name in place of another, and the same words in other cases and in longer names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from completion.next_edit.difference import Difference, Part
from completion.next_edit.rule import Example, Substitution
from completion.next_edit.tokens import Tokens, pattern_of, shared_ends

_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[^\WA-Z_]+")
_NAME_END = re.compile(r"\w*")
_SHORTEST_VARIED = 3


@dataclass(frozen=True, slots=True)
class Rename:
    old: str
    new: str
    kind = "rename"

    @property
    def words(self) -> Tokens:
        return (self.old,)

    def matches(self, text: str) -> Iterator[Substitution]:
        for found in re.finditer(pattern_of([self.old]), text):
            yield Substitution(*found.span(), self.new)


@dataclass(frozen=True, slots=True)
class Rewording:
    """`user_id` to `account_id` also makes `userId` into `accountId`, and `get_user_id` follow."""

    old: Tokens
    new: Tokens
    kind: str

    @property
    def words(self) -> Tokens:
        # The index holds each word of a name behind a zero.
        return tuple(f"0{word}" for word in self.old if word.isalpha() and len(word) > 1)

    def matches(self, text: str) -> Iterator[Substitution]:
        pattern = re.compile("_?".join(map(re.escape, self.old)), re.IGNORECASE)
        for found in pattern.finditer(text):
            start, end = found.span()
            lead = _run_of_name(text[max(0, start - 80) : start][::-1])[::-1]
            tail = _run_of_name(text[end : end + 80])
            name = lead + found[0] + tail
            words = _words_of(name)
            is_on_word_ends = words == _words_of(lead) + self.old + _words_of(tail)
            is_whole = words == self.old
            if not is_on_word_ends or is_whole != (self.kind == "variant"):
                continue
            if f"_{'_'.join(self.new)}_" not in f"_{'_'.join(words)}_" or len(self.new) < len(
                self.old
            ):
                new = lead + _in_style_of(found[0], name, self.new) + tail
                yield Substitution(start - len(lead), end + len(tail), new)


def renames_in(difference: Difference, part: Part) -> Iterator[Example]:
    old = difference.old.tokens[part.old_start : part.old_end]
    new = difference.new.tokens[part.new_start : part.new_end]
    if len(old) != 1 or len(new) != 1 or not (old[0].isidentifier() and new[0].isidentifier()):
        return
    span = difference.new.start(part.new_start), difference.new.end_before(part.new_end)
    yield Example(Rename(old[0], new[0]), *span)
    old_words, new_words = _words_of(old[0]), _words_of(new[0])
    if old_words == new_words or len("".join(old_words)) < _SHORTEST_VARIED or not new_words:
        return
    yield Example(Rewording(old_words, new_words, "variant"), *span)
    yield Example(Rewording(old_words, new_words, "compound"), *span)
    n_first, n_last = shared_ends(old_words, new_words)
    old_part = old_words[n_first : len(old_words) - n_last]
    new_part = new_words[n_first : len(new_words) - n_last]
    if new_part and old_part != old_words and len("".join(old_part)) >= _SHORTEST_VARIED:
        for kind in ("variant", "compound"):
            yield Example(Rewording(old_part, new_part, kind), *span, {"part_of_name": 1})


def _words_of(name: str) -> Tokens:
    return tuple(word.lower() for word in _WORD.findall(name))


def _run_of_name(text: str) -> str:
    found = _NAME_END.match(text)
    return found[0] if found else ""


def _in_style_of(old: str, name: str, words: Tokens) -> str:
    if old.isupper() and name.isupper():
        return "_".join(words).upper()
    if old.islower() and (name.islower() or "_" in old):
        return "_".join(words)
    camel = "".join(word.capitalize() for word in words)
    return camel if old[0].isupper() else camel[0].lower() + camel[1:]
