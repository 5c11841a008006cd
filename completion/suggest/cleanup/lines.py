"""Questions about a single line of code."""

import re

_CLOSING = re.compile(r"\s*(?:[)\]}]|(?:end|fi|done|esac)\s*(?:$|[;),}\].#]|if\b|unless\b)|</|/?>)")
_CLAUSE = re.compile(
    r"\s*(?:else|elif|elsif|elseif|except|finally|catch|rescue|ensure|case|when|default(?=\s*:))"
    r"\b(?!\s*[=.])"
)
_LABEL = re.compile(r"\s*(?:#|case\b|default\b|(?:\w+ ?)?\w+:(?!:)\s*(?:$|/[/*]))")
_ANNOTATION = re.compile(r"\s*(?:@[\w.]+(?:\(.*\))?|#\[.*\]|\[[A-Z].*\]|template ?<.*>)")
_OPERATOR_END = re.compile(r"(?:[=&|\\.]|(?<!\+)\+|(?<!-)-|\s[*/%<>?^]|->|=>|\b(?:and|or))$")
_CONTROL = re.compile(r"\s*(?:\} )?(?:(?:else )?(?:if|for|foreach|while)\b.*\)|else|do|try)$")
_KEYWORD_HEADER = re.compile(
    r"\s*(?:def|class|module|if|unless|while|until|for|case|begin|else|elsif|when|rescue|ensure)\b"
    r"(?!.*\bend$)|.*\b(?:do|then)(?: \|.*\|)?$"
)


def is_closing(line: str) -> bool:
    """Whether it starts with a closing bracket, tag or keyword."""
    return _CLOSING.match(line) is not None


def is_clause(line: str) -> bool:
    """Whether it adds a branch, such as `else` or `catch`, to the statement above."""
    return _CLAUSE.match(line) is not None


def is_label(line: str) -> bool:
    """Whether it is a label or a directive, whose indentation says nothing about nesting."""
    return _LABEL.match(line) is not None


def is_annotation(code: str) -> bool:
    """Whether it is only a decorator or an attribute, for the definition below it."""
    return _ANNOTATION.fullmatch(code) is not None


def ends_with_operator(code: str) -> bool:
    return _OPERATOR_END.search(code[-5:]) is not None and not code.endswith("...")


def is_header(code: str, keyword_blocks: bool) -> bool:
    """Whether the line, without its comment, announces a body."""
    if code.endswith((":", "{", "(", "[")) or _CONTROL.match(code):
        return True
    return keyword_blocks and _KEYWORD_HEADER.match(code) is not None


def is_word(character: str) -> bool:
    return character.isalnum() or character == "_"
