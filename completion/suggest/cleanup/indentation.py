"""Fits a suggestion's indentation to what is typed and to the document's tabs or spaces."""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise

from completion.suggest.cleanup.lines import ends_with_operator, is_closing
from completion.suggest.cleanup.surroundings import Surroundings
from indexers.syntax.indentation import TAB_WIDTH, indent_of, margin
from indexers.syntax.lexer import Lexer

_USUAL_STEP = 4
_RULE = re.compile(r"[^\s#=:][^=:]*::?(?![=:])")
_CONTINUATION_STARTS = ".?:&|+-*<>=,{"


class Indenter:
    def __init__(self, around: Surroundings, rules: list[str]) -> None:
        self._around = around
        self._rules = rules
        self._spaces_per_tab = 0
        self._shift: str | None = None
        # Spaces that came off the first line, which the others may have too.
        self._surplus = 0
        self._has_surplus_throughout: bool | None = None
        self._in_recipe = around.dialect.has_recipes and _is_recipe_below(around.previous_code)

    def first_margin(self, written: str, start: str) -> str:
        """What to keep of the whitespace `written` before `start`, the first visible character."""
        around = self._around
        if around.in_text:
            is_doubled = written == " " and re.search(r"\w,? \Z", around.typed[-3:])
            kept = "" if is_doubled and not around.cursor.literal else written
        elif self._in_recipe and not around.typed and written:
            kept = "\t"
        elif around.starts_line:
            kept = self._after_typed_margin(written, start)
            self._surplus = max(0, written.count(" ") - kept.count(" ")) if "\t" not in kept else 0
        else:
            doubles_space = written == " " and around.typed.endswith(" ") and start not in "#/=:"
            is_aligned = any("  " in line.strip() for line in [*around.above[-2:], around.typed])
            is_aligned |= any("  " in line.strip() for line in around.below[:2])
            kept = "" if doubles_space and not is_aligned else written
        if kept != written:
            self._rules.append("indentation")
        return kept

    def later_margin(self, written: str, start: str, lexer: Lexer, unwrapped: bool) -> str:
        """The margin for a line after the first, which `lexer` has read up to."""
        if lexer.literal and not lexer.literal.is_comment:
            return written
        around = self._around
        if around.dialect.has_recipes and lexer.code:
            self._in_recipe = _is_recipe_below(lexer.code)
        if self._in_recipe and written.startswith(" ") and not lexer.code.endswith("\\"):
            self._rules.append("tabs")
            return "\t"
        opens = around.is_header(lexer.code)
        written = self._without_surplus(written, lexer.indent + opens * self._step)
        if written.endswith(" ") and self._is_off_the_grid(indent_of(written)):
            self._rules.append("indentation")
            written = written[:-1]
        if self._shift is None:
            # Code in a fence tends to start at column 0 wherever the cursor is.
            is_outdented = indent_of(written) < indent_of(around.typed) + opens
            self._shift = margin(around.typed) if unwrapped and is_outdented else ""
        if self._shift:
            self._rules.append("indentation")
        level = (lexer.indent - indent_of(self._shift)) // TAB_WIDTH + opens - is_closing(start)
        return self._shift + self._restyle(written, level)

    def _without_surplus(self, written: str, expected: int) -> str:
        surplus = self._surplus
        if not surplus or not written.endswith(" " * surplus):
            return written
        over = indent_of(written) - surplus - expected
        if self._has_surplus_throughout is None:
            self._has_surplus_throughout = over == 0
        is_off_step = surplus % self._step != 0 and over % self._step == 0
        return written[:-surplus] if self._has_surplus_throughout or is_off_step else written

    def _after_typed_margin(self, written: str, start: str) -> str:
        around = self._around
        typed = around.typed
        opens = around.is_header(around.previous_code)
        deepest = around.previous_indent + opens * self._step
        if not written:
            needs_body = around.dialect.offside and around.previous_code.endswith(":")
            # A YAML list may stand level with its key.
            if needs_body and not typed and not around.rest and start not in "#-":
                return "\t" * (deepest // TAB_WIDTH) if self._style == "\t" else " " * deepest
            return written
        total = indent_of(typed + written)
        if written.endswith(" ") and start != "*" and self._is_one_past_its_siblings(total):
            return written[:-1]
        if not typed:
            return self._restyle(written, deepest // TAB_WIDTH)
        if start == "/" and total in self._levels:
            return written
        if self._may_be_aligned(start) or (
            around.next_line and total == indent_of(around.next_line)
        ):
            return written
        if total > deepest:
            if indent_of(typed) == deepest:
                return ""
            if written.startswith(typed) and indent_of(written) <= deepest:
                return written[len(typed) :]
        is_stray = written == " " and total not in self._levels and indent_of(typed) in self._levels
        return "" if is_stray and total != deepest else written

    def _is_one_past_its_siblings(self, indent: int) -> bool:
        """Whether an item of a list, or a key of a mapping, has a stray space before it."""
        around = self._around
        if self._is_off_the_grid(indent):
            return True
        stack = around.cursor.stack
        is_an_item = bool(stack) and stack[-1].indent < around.previous_indent
        is_listed = is_an_item and around.previous_code.endswith(",")
        return is_listed and indent == around.previous_indent + 1 and indent not in self._levels

    def _is_off_the_grid(self, indent: int) -> bool:
        """In YAML nothing is aligned, so a file of even margins has no odd one."""
        around = self._around
        if around.setting.language.name != "yaml" or indent % 2 == 0:
            return False
        lines = [*around.above, *around.below]
        return not any(indent_of(line) % 2 for line in lines if line.strip())

    def _may_be_aligned(self, start: str) -> bool:
        """Whether the line continues an expression, and so may be indented by any amount."""
        around = self._around
        code = around.previous_code
        stack = around.cursor.stack
        if not code or not around.dialect.known or start in _CONTINUATION_STARTS:
            return True
        if stack and stack[-1].closer != "}" and not code.endswith(("(", "[")):
            return True
        return ends_with_operator(code) or code.endswith((",", ">", "|"))

    def _restyle(self, written: str, level: int) -> str:
        """Turns spaces into the document's tabs or the reverse; `level` is the likely depth."""
        styled = written
        if written.startswith("  ") and self._style == "\t":
            if not self._spaces_per_tab:
                guess = len(written) / max(level, 1)
                self._spaces_per_tab = int(guess) if guess in (2, 4, 8) else _USUAL_STEP
            tabs, spaces = divmod(len(written), self._spaces_per_tab)
            styled = "\t" * tabs + " " * spaces
        elif written.startswith("\t") and self._style == " " and self._around.dialect.known:
            styled = written.replace("\t", " " * self._step)
        if styled != written:
            self._rules.append("tabs")
        return styled

    @cached_property
    def _code_lines(self) -> list[str]:
        around = self._around
        lines = [*around.above, around.typed + "x", *around.below]
        return [line for line in lines if line.strip() and not line.lstrip().startswith("*")]

    @cached_property
    def _style(self) -> str:
        """The character that indents the lines in view, or "" if they do not agree."""
        starts = {line[0] for line in self._code_lines} & {" ", "\t"}
        return starts.pop() if len(starts) == 1 else ""

    @cached_property
    def _levels(self) -> set[int]:
        return {indent_of(line) for line in self._around.above if line.strip()}

    @cached_property
    def _step(self) -> int:
        """The width of one level."""
        if self._style == "\t":
            return TAB_WIDTH
        indents = map(indent_of, self._code_lines)
        steps = Counter(b - a for a, b in pairwise(indents) if b - a in (2, 3, 4, 8))
        return steps.most_common(1)[0][0] if steps else _USUAL_STEP


def _is_recipe_below(line: str) -> bool:
    """Whether it is a rule of a Makefile, or a line of its recipe."""
    return line.startswith("\t") or bool(_RULE.match(line))
