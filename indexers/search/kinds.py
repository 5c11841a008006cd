"""What sort of file a path is, and how likely each sort is to answer a question."""

import re
from enum import IntEnum

from indexers.search.passages import is_prose


class Kind(IntEnum):
    """The values are stored in the index."""

    SOURCE = 0
    CONFIGURATION = 1
    DOCUMENTATION = 2
    EXAMPLE = 3
    TEST = 4
    HISTORY = 5
    DATA = 6
    THIRD_PARTY = 7


# The first that matches a path decides.
_PATHS = {
    Kind.THIRD_PARTY: r"""(?:^|/)(?:vendor(?:ed)?|_vendor|third[_-]?party|node_modules|dist
        |\.yarn|\.mvn|gradle/wrapper|__generated__|generated)/
        |(?:^|/)(?:gradlew|mvnw)(?:\.\w+)?$|\.gen\.\w+$""",
    Kind.DATA: r"""(?:^|/)(?:(?:__)?(?:fixtures?|snapshots?)(?:__)?|test[_-]?data|cassettes)/
        |\.(?:svg|csv|tsv|snap|po|jsonl|log|map)$
        |(?:^|/)(?:lang|locales?|i18n|translations|tests?)/.*\.(?:json|ya?ml|xml|html|txt)$
        |_[a-z]{2}(?:_[a-z]{2})?\.properties$""",
    Kind.HISTORY: r"""(?:^|/)(?:change(?:s|log)|history|news|release[_-]notes|licen[sc]e[\w-]*
        |copying|notice|authors|code_of_conduct)(?:\.(?:md|rst|txt|adoc))?$""",
    Kind.TEST: r"""(?:^|/)(?:tests?|specs?|__tests__|__mocks__|e2e|testing)/
        |(?:^|[/._-])(?:tests?|spec|conftest)\.\w+$|(?:^|/)test_[^/]*$|(?-i:Tests?\.\w+$)""",
    Kind.EXAMPLE: r"(?:^|/)(?:examples?|demos?|sandbox)/|^samples?/",
    Kind.CONFIGURATION: r"""\.(?:ya?ml|toml|json|xml|ini|cfg|conf|properties|gradle|s?css)$
        |(?:^|/)(?:\.[^/]*|[^/.]*)$|(?:^|/)(?:requirements[\w-]*|CMakeLists)\.txt$""",
}
_QUESTIONS = {
    Kind.CONFIGURATION: r"""config\w*|ci|workflows?|pipelines?|build\w*|depend\w*|docker\w*
        |deploy\w*|versions?|install\w*|css|styles?\w*""",
    Kind.DOCUMENTATION: r"""docs?|document(?:ation|ed)|readme|guides?|manual|tutorials?
        |how\ (?:do|can)\ i|how\ to|install\w*""",
    Kind.EXAMPLE: r"examples?|samples?|demos?",
    Kind.TEST: r"tests?|tested|testing|specs?|mock\w*|fixtures?",
    Kind.HISTORY: r"change\ ?logs?|release\ notes|licen[sc]\w*|conduct|authors",
    Kind.DATA: r"fixtures?|snapshots?|test\ data|translations?|svg|csv",
    Kind.THIRD_PARTY: r"vendor\w*|third.party|wrappers?|gradlew|mvnw|dist|generated\ code",
}
# Unless the question asks for that kind.
_WEIGHTS = {
    Kind.SOURCE: 1.0,
    Kind.CONFIGURATION: 0.8,
    Kind.DOCUMENTATION: 0.6,
    Kind.EXAMPLE: 0.6,
    Kind.TEST: 0.5,
    Kind.HISTORY: 0.4,
    Kind.DATA: 0.3,
    Kind.THIRD_PARTY: 0.3,
}
_ASKED_WEIGHT = 1.1
# From the attribute to the brace that closes the module or the function.
_INLINE_TEST = re.compile(
    r"^#\[(?:cfg\(test\)|(?:\w+::)?test)\]\n(?:#.*\n)*(?:pub )?(?:async )?(?:mod|fn) .*\{\n"
    r"(?:(?!\}).*\n)*+",
    re.MULTILINE,
)
_FLAGS = re.IGNORECASE | re.VERBOSE
_PATH_PATTERNS = {kind: re.compile(pattern, _FLAGS) for kind, pattern in _PATHS.items()}


def kind_of(path: str) -> Kind:
    kind = next((kind for kind, each in _PATH_PATTERNS.items() if each.search(path)), None)
    if kind in (None, Kind.TEST, Kind.EXAMPLE) and is_prose(path):
        return Kind.DOCUMENTATION
    return Kind.SOURCE if kind is None else kind


def inline_test_lines(path: str, text: str) -> set[int]:
    """The lines of tests that stand in a source file, as Rust's do, counted from 0."""
    lines: set[int] = set()
    for found in _INLINE_TEST.finditer(text) if path.endswith(".rs") else ():
        first = text.count("\n", 0, found.start())
        lines.update(range(first, first + found[0].count("\n") + 1))
    return lines


def weights_for(question: str) -> list[float]:
    """By kind, what a passage's score is multiplied by."""
    asked = _kinds_asked_for(question)
    return [_ASKED_WEIGHT if kind in asked else _WEIGHTS[kind] for kind in Kind]


def likely_kinds(question: str) -> list[Kind]:
    """Those of which every passage is worth comparing with the question by meaning."""
    wanted = {Kind.SOURCE, Kind.CONFIGURATION, Kind.DOCUMENTATION, *_kinds_asked_for(question)}
    return [kind for kind in Kind if kind in wanted and kind < Kind.DATA]


def _kinds_asked_for(question: str) -> list[Kind]:
    patterns = {kind: rf"\b(?:{words})\b" for kind, words in _QUESTIONS.items()}
    return [kind for kind, pattern in patterns.items() if re.search(pattern, question, _FLAGS)]
