"""Identifiers, their words and chains such as `a.b().c`, read the same way in every language."""

import re
from functools import lru_cache

import inflection

# `\w` leaves out the accents of decomposed text.
_NAME = r"[^\W\d][\w\u0300-\u036f]*+"
IDENTIFIER = re.compile(_NAME)
ACCESS = r"(?:[?!&]?\.|\??->|::)"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_PAIR = re.compile(rf"\b({_NAME})(?:\(\))?{ACCESS}(?=({_NAME}))")
_QUALIFIED = re.compile(rf"{_NAME}(?:(?:\.|::|\\){_NAME})*")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|(?:::)?(?<=[\w:])<[\w\s,.:&'*?]*>")
_CHAIN = rf"[$@#]?{_NAME}[?!]*(?:\s*{ACCESS}\s*[$#]?{_NAME}[?!]*)*"
_LEADING_CHAIN = re.compile(rf"(?:[\s&*\\]|(?:new|await|mut|try)\s)*({_CHAIN})")
_RECEIVER = re.compile(rf"(?<![\w.])({_CHAIN})\s*{ACCESS}\s*[$#]?\w*$")
_ANY_CHAIN = re.compile(rf"(?<![\w.]){_CHAIN}")
_NOT_TYPES = frozenset(
    ("extends", "implements", "public", "private", "protected", "const", "struct", "mut", "dyn",
     "impl", "use", "with",
     "None", "null", "undefined", "void", "var", "auto", "int", "str", "string",
     "bool", "boolean", "number", "float", "error", "Optional", "Option", "Any", "any")
)  # fmt: skip

Chain = tuple[str, ...]


@lru_cache(maxsize=1 << 16)
def words_of(identifier: str) -> tuple[str, ...]:
    """`parseHTTPHeader` and `parse_http_header` have the same words."""
    return tuple(word.lower() for word in _WORD.findall(identifier) if len(word) > 1)


@lru_cache(maxsize=1 << 14)
def singular(word: str) -> str:
    return inflection.singularize(word)


def class_name_for(name: str) -> str:
    """By the convention of most frameworks, `line_items` and `lineItem` are of `LineItem`."""
    *first, last = words_of(name) or [""]
    return "".join(word.title() for word in [*first, singular(last)])


def pairs_in(text: str) -> list[tuple[str, str]]:
    """Each receiver's name with the member that follows it."""
    return _PAIR.findall(text)


def type_names(annotation: str) -> tuple[Chain, ...]:
    """Every name in a type, so that a wrapper or a collection also yields what it holds."""
    names = dict.fromkeys(_QUALIFIED.findall(annotation[:300]))
    return tuple(tuple(IDENTIFIER.findall(name)) for name in names if name not in _NOT_TYPES)[:8]


def leading_chain(expression: str) -> Chain:
    """The names along an expression: `await new Pool(3).take()` gives Pool and take."""
    found = _LEADING_CHAIN.match(_without_brackets(expression[:400]))
    return _parts(found[1]) if found else ()


def receiver_before(text: str) -> Chain | None:
    """The chain whose member is being typed at the end of the text; empty if it has no name."""
    text = _without_brackets(text[-400:])
    if not re.search(rf"(?<![.\d]){ACCESS}[$#]?\w*$|\w{ACCESS}[$#]?\w*$", text):
        return None
    found = _RECEIVER.search(text)
    return _parts(found[1]) if found else ()


def chains_in(line: str) -> list[Chain]:
    line = line[:400]
    found = _ANY_CHAIN.findall(line) + _ANY_CHAIN.findall(_without_brackets(line))
    return [_parts(chain) for chain in dict.fromkeys(found)]


def _parts(chain: str) -> Chain:
    parts = tuple(IDENTIFIER.findall(chain))[:8]
    return ("self", *parts) if chain.startswith("@") else parts


def _without_brackets(text: str) -> str:
    n_removed = 1
    while n_removed:
        text, n_removed = _BRACKETED.subn("", text)
    return text
