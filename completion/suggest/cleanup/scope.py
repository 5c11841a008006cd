"""Decides how far a suggestion may run: to the end of its statement, or of its block."""

import re

from completion.suggest.cleanup.balance import Balance
from completion.suggest.cleanup.lines import is_annotation, is_clause, is_closing, is_label
from completion.suggest.cleanup.surroundings import Surroundings
from indexers.syntax.indentation import indent_of
from indexers.syntax.lexer import Lexer, Opener

_DEFINITION = re.compile(r"\s*(?:@|(?:async )?def |class )")
_NEXT_DEFINITION = re.compile(r"(?:export|pub|async|function|func|fun|fn|class|impl)\b")
_BRACED_DEFINITION = re.compile(r"(?:\w+ )*(?:function|func|fun|fn|class)\b.*\}$")
_COMMENT_LEADER = re.compile(r"\s*(?:#|//[/!]?)")
_FIRST_WORD = re.compile(r"[\s}]*(\w*)")


class Scope:
    """Judges each line at its start and at its end; a verdict is the name of the rule."""

    def __init__(self, around: Surroundings, balance: Balance) -> None:
        self._around = around
        self._balance = balance
        self._is_block = False
        self._base = around.cursor.indent
        """The indentation of the statement that the suggestion starts in."""
        self._code_lines = 0
        self._has_body = False
        self._has_left = False
        self._has_definition = False
        """Whether it has written a definition in braces at the top level."""
        self._after_blank = False
        self._unfinished = False
        """Whether the last line needs another to make sense."""
        self._unclosed: list[Opener] = []

    def after_line(self, line: str, written: str, lexer: Lexer) -> str | None:
        """`lexer` has just read `line`, of which the model wrote `written`."""
        around = self._around
        is_first = lexer.row == 1
        if is_first:
            self._choose(line, written, lexer)
        if not line.strip():
            self._after_blank = self._code_lines > 0
            return None
        if around.starts_line and not self._code_lines:
            self._base = indent_of(line)
        self._after_blank = False
        self._code_lines += bool(written.strip() and (lexer.code or around.in_text))
        self._unclosed = self._owed(lexer)
        self._unfinished = self._needs_more(lexer)
        self._has_definition |= bool(_BRACED_DEFINITION.match(lexer.code)) or (
            lexer.code.rstrip(";") == "}" and not self._base
        )
        # What follows the editor's own closer is no longer inside it.
        opened = [opener for opener in around.cursor.stack if opener.row == 0]
        if around.rest.strip() and opened and opened[0] not in lexer.stack:
            self._is_block = False
        if self._unclosed or (self._unfinished and not around.rest_is_code):
            return None
        if is_first and around.rest_is_code and not around.pushes_line:
            return "line-end"
        if around.rest.strip() and not around.pushes_line:
            is_last = not self._may_continue(lexer) or around.in_text
            return "line-end" if is_last and not self._has_body and self._code_lines else None
        if self._is_block or not self._code_lines or lexer.indent > self._base:
            return None
        return None if self._may_continue(lexer) else "line-end"

    def before_line(self, start: str, lexer: Lexer) -> str | None:
        """`start` is enough of the line to know its indentation and its first word."""
        around = self._around
        indent = indent_of(start)
        if lexer.literal:
            runs_on = self._after_blank and not around.site.model_sees_suffix
            return "block-end" if runs_on and not self._unclosed else None
        if start.startswith("#") and not around.dialect.offside and around.dialect.known:
            return None if self._is_block or self._unclosed else "line-end"
        joins = is_closing(start) or is_clause(start)
        if self._unclosed:
            inner = self._unclosed[0]
            is_level = inner.closer == "}" or joins or start.lstrip().startswith("{")
            if indent > inner.indent or (indent == inner.indent and is_level):
                return None
            if is_label(start) and not around.dialect.offside:
                return None
        if indent > self._base:
            self._has_body = True
            return None
        if indent < self._base:
            return self._leave_block(start, indent)
        if self._unclosed and not joins:
            return "line-end"
        if joins or self._unfinished or start.lstrip().startswith("{") or not self._code_lines:
            return None
        if not self._is_block:
            return "block-end" if self._has_body else "line-end"
        if self._has_definition and not indent:
            return "block-end" if self._after_blank or _NEXT_DEFINITION.match(start) else None
        # A prefix-only model never ends by itself, but it does leave a body that it is filling.
        may_run_on = not around.site.model_sees_suffix and not (indent and around.announces_code)
        ends_paragraph = may_run_on or (self._has_body and not indent)
        return "block-end" if self._after_blank and ends_paragraph else None

    def _choose(self, line: str, written: str, lexer: Lexer) -> None:
        around = self._around
        trusted = around.site.model_sees_suffix
        if around.starts_line or not written.strip():
            # A prefix-only model cannot know what the rest of its block already says.
            block_goes_on = bool(around.next_line) and not is_closing(around.next_line)
            block_goes_on &= indent_of(around.next_line) >= indent_of(line)
            is_invited = not around.site.is_unasked or around.announces_code
            self._is_block = not block_goes_on or (trusted and is_invited)
        elif around.in_text and not around.rest.strip():
            is_new_comment = _COMMENT_LEADER.fullmatch(around.typed.rstrip()) is not None
            self._is_block = trusted and (is_new_comment or lexer.literal is not None)
        self._base = min(self._base, lexer.indent)

    def _owed(self, lexer: Lexer) -> list[Opener]:
        """What the statement has left open and the text below does not close, innermost first."""
        around = self._around
        unclosed = self._balance.fit(lexer).unclosed
        return [
            opener
            for opener in reversed(lexer.stack)
            if (opener in unclosed or (opener.literal is not None and around.is_new(opener)))
            and (around.is_new(opener) or not around.rest_is_code)
            and (opener.row >= 0 or opener.closer != "}")
        ]

    def _needs_more(self, lexer: Lexer) -> bool:
        around = self._around
        code = lexer.code
        if around.dialect.prose or lexer.literal:
            return False
        if not code:
            return not around.in_text
        if is_annotation(code) and not "".join(around.below[:1]).strip():
            return True
        body_follows = indent_of(around.next_line) > lexer.indent and bool(self._code_lines)
        return (around.is_header(code) or around.ends_with_operator(code)) and not body_follows

    def _may_continue(self, lexer: Lexer) -> bool:
        """Whether only the next line can tell if the statement is over, as with `.chain()`."""
        around = self._around
        if around.dialect.offside:
            return self._has_body
        if around.is_header(lexer.code) and indent_of(around.next_line) > lexer.indent:
            return False  # Its body is already there.
        is_complete = lexer.code.endswith((";", ",", "{")) or not lexer.code
        return not (is_complete or around.dialect.prose or lexer.literal)

    def _leave_block(self, start: str, indent: int) -> str | None:
        """Leaving the cursor's block is right only where the text below does not carry it on."""
        around = self._around
        below = around.next_line
        below_indent = indent_of(around.next_line)
        if below_indent > indent or not (self._is_block or self._unclosed):
            return "block-end"
        is_level = bool(below) and below_indent == indent
        if is_clause(start.lstrip(" \t}")):
            word = _first_word(start)
            allowed = not (is_level and word in ("else", "finally") and word == _first_word(below))
        elif is_closing(start):
            allowed = not (is_level and (is_closing(below) or is_clause(below)))
        else:
            allowed = around.site.model_sees_suffix and below_indent < indent
            allowed &= not _DEFINITION.match(start) and (around.dialect.offside or self._has_left)
        if not allowed:
            return "block-end"
        self._has_left |= is_closing(start)
        return None


def _first_word(line: str) -> str:
    match = _FIRST_WORD.match(line)
    return match[1] if match else ""
