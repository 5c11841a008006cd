"""Which language is where, in a file that holds several."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from indexers.languages import Language, any_language_of, grammars, language_of
from indexers.languages.language import Embedding
from indexers.syntax.trees import tree_of

_LANGUAGE_ATTRIBUTE = re.compile(r"""\s(?:lang|type)=["']?(?:\w+/)?(?:\w+\+)?(\w+)""")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_NOT_LINE_END = re.compile(r"[^\n]")
_SHORTHAND = re.compile(r"\{\w+\}")
_IN_A_TAG = re.compile(r"<[\w:.-]+(?:\s(?:=>|[^<>])*)?(?<=\s)\Z")
_TAG_CHARS = 500
# How far above a cursor the start of its block is looked for.
_REACH = 48_000


class Region(NamedTuple):
    language: Language
    start: int
    end: int
    # Whether it is an expression in the markup, and not a block of statements.
    is_expression: bool = False


class Code(NamedTuple):
    """A file as one language sees it. The rest is blanked, so that offsets and lines hold."""

    language: Language
    text: str


@lru_cache(maxsize=8)
def regions_of(language: Language, text: str) -> list[Region]:
    """The embedded code of a file, in order."""
    if (embedding := language.embedding) is None:
        return []
    blocks = _blocks(language, embedding, text)
    return sorted([*blocks, *_expressions(embedding, text, blocks)], key=lambda each: each.start)


@lru_cache(maxsize=4)
def block_open_after(language: Language, lines: str) -> tuple[Language, int] | None:
    """The language of the block that these whole lines end in, and how much of them it holds."""
    if (embedding := language.embedding) is None:
        return None
    lines = lines[-_REACH:]
    for block in _blocks(language, embedding, f"{lines}x\n{embedding.ending}"):
        if block.start <= len(lines) < block.end:
            return block.language, len(lines) - block.start
    return None


def code_of(language: Language, text: str, family: str) -> Code | None:
    """All of a file that is in one family of languages. None if nothing is."""
    if language.embedding is None:
        return Code(language, text) if language.family == family else None
    regions = [each for each in regions_of(language, text) if each.language.family == family]
    if not regions:
        return None
    blank = list(_NOT_LINE_END.sub(" ", text))
    for _, start, end, is_expression in regions:
        code = text[start:end]
        blank[start:end] = code
        # What follows a region ends its statement, where there is room. An object needs brackets.
        if is_expression and code.lstrip().startswith("{") and blank[start - 1] == " ":
            blank[start - 1 : end + 1] = f"({code})"
            end += 1
        if blank[end : end + 1] == [" "] and not code.rstrip(" ").endswith("\n"):
            blank[end] = ";"
    # The language with the most queries, such as TypeScript, also reads the others of its family.
    return Code(max((each.language for each in regions), key=_breadth), "".join(blank))


def code_at(language: Language, text: str, offset: int) -> Code:
    """The file as seen by the language at an offset."""
    for region in regions_of(language, text):
        if region.start <= offset <= region.end and region.language.family:
            return code_of(language, text, region.language.family) or Code(language, text)
    return Code(language, text)


def is_markup_variable(language: Language, text: str, name: str, offset: int) -> bool:
    """Whether a name in the markup may be one that the markup declares, as `v-for` does."""
    if not language.embedding or name not in _markup_variables(language.embedding.variables, text):
        return False
    return any(e.is_expression and e.start <= offset < e.end for e in regions_of(language, text))


@lru_cache(maxsize=4)
def _markup_variables(pattern: str, text: str) -> frozenset[str]:
    lists = [found[found.lastindex or 0] for found in re.finditer(pattern or "(?!)", text)]
    return frozenset(re.findall(r"\w+", " ".join(lists)))


def _breadth(language: Language) -> int:
    return ("typescript" in language.queries) + language.name.endswith("tsx")


def _blocks(language: Language, embedding: Embedding, text: str) -> list[Region]:
    blocks = []
    script = language_of(None, embedding.script)
    if script and embedding.front_matter and (found := re.match(embedding.front_matter, text)):
        blocks.append(Region(script, *found.span(1)))
        text = " " * found.end() + text[found.end() :]
    if (tree := tree_of(language, text)) is None:
        return blocks
    for captures in grammars.matches(language.grammar, "injections", (embedding.query,), tree):
        spans = {name: (nodes[0].start_byte, nodes[0].end_byte) for name, nodes in captures.items()}
        label = text[slice(*spans.pop("language", (0, 0)))]
        attribute = _LANGUAGE_ATTRIBUTE.search(text, *spans.pop("tag", (0, 0)))
        ((default, span),) = spans.items()
        name = (label or (attribute[1] if attribute else default)).lower()
        blocks.append(Region(language_of(f"a.{name}") or any_language_of(None, name), *span))
    return blocks


def _expressions(embedding: Embedding, text: str, blocks: list[Region]) -> Iterator[Region]:
    script = language_of(None, embedding.script)
    if script is None or not re.search(embedding.shares_script, text):
        return
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(text)]
    markup = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    pattern = re.compile(embedding.expressions)
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for found in pattern.finditer(markup, start, end):
            # In `<Item {title}>` the name is a property's too, and must stay.
            before = markup[max(start, found.start() - _TAG_CHARS) : found.start()]
            if not (_SHORTHAND.fullmatch(found[0]) and _IN_A_TAG.search(before)):
                yield Region(script, *found.span(found.lastindex or 0), is_expression=True)
