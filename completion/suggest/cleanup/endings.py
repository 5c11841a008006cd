"""The rules that choose where a finished suggestion ends."""

import re

from completion.suggest.cleanup import copies, loops
from completion.suggest.cleanup.balance import Balance
from completion.suggest.cleanup.closers import CloserRepair, reconcile
from completion.suggest.cleanup.duplicates import duplicate_row
from completion.suggest.cleanup.lines import is_word
from completion.suggest.cleanup.surroundings import Surroundings
from completion.suggest.cleanup.syntax import Excerpt
from indexers.syntax.indentation import indent_of

_MOST_PARSES = 4
# In Chinese and Japanese, a word may end at any character.
_BETWEEN_WORDS = re.compile(r"[\W\u2e80-\u9fff]")
_TRY = re.compile(r"\s*try(?::| \{)$")
_HANDLER = re.compile(r"[\s}]*(?:except|catch|finally)\b")


class Ending:
    def __init__(self, around: Surroundings, balance: Balance, rules: list[str], sent: str) -> None:
        self._around = around
        self._balance = balance
        self._rules = rules
        self._sent = sent
        """What has been streamed, and so must stay."""
        self._excerpt = Excerpt(around, balance)

    def choose(self, text: str, cut_off: bool, stopped: bool) -> CloserRepair:
        """`cut_off`: the model had more to say. `stopped`: a rule ended it at a line's end."""
        lines = text.split("\n")
        if cut_off:
            stopped = len(lines) > 1
            lines = self._without_cut_off_tail(lines)
        kept = self._without_duplicates(self._without_copies(lines))
        stopped |= len(kept) < len(lines)
        edit = self._edit(kept, stopped, self._rules)
        if edit.text.strip():
            edit = self._longest_sound(edit, kept, interrupted=cut_off or stopped)
        if edit.text.startswith(self._sent):
            return edit
        return self._after_streaming(text)

    def _document_lines(self, lines: list[str]) -> list[str]:
        return [self._around.typed + lines[0], *lines[1:]] if lines else []

    def _without_cut_off_tail(self, lines: list[str]) -> list[str]:
        *finished, last = lines
        keep = loops.looping_lines(self._document_lines(finished), suspect=True)
        is_stuck = any(loops.is_looping_line(line.rstrip(","), True) for line in lines[-2:])
        if keep is not None or is_stuck:
            self._rules.append("loop")
            finished = finished[:keep]
            while finished and loops.is_looping_line(finished[-1].rstrip(","), suspect=True):
                finished.pop()
            return finished
        if "".join(finished).strip() and not last.endswith((";", "}")):
            self._rules.append("cut-off")
            return finished
        if last.endswith("\ufffd"):
            self._rules.append("cut-off")
        if copies.may_become_copy(self._around, self._document_lines(lines)[-1]):
            self._rules.append("suffix-copy")
            return finished
        return [*finished, self._without_half_a_word(last.rstrip("\ufffd"))]

    def _without_half_a_word(self, line: str) -> str:
        """The last word stays only if the document has it, and no longer one that begins so."""
        around = self._around
        word = _BETWEEN_WORDS.split(around.typed + line)[-1]
        words = re.findall(r"\w+", "\n".join([*around.above, around.typed, *around.below]))
        if not word or {each for each in words if each.startswith(word)} == {word}:
            return line
        self._rules.append("cut-off")
        return line[: -len(word)].rstrip(" ")

    def _without_duplicates(self, lines: list[str]) -> list[str]:
        row = duplicate_row(self._around, self._document_lines(lines))
        if row is not None:
            self._rules.append("duplicate")
        return lines[:row]

    def _without_copies(self, lines: list[str]) -> list[str]:
        around = self._around
        faults = self._balance.faults
        document_lines = self._document_lines(lines)
        if lines and copies.repeats_line_above(around, document_lines[0]):
            self._rules.append("echo")
            return []
        start = copies.copy_start(around, document_lines)
        if start is None or faults("\n".join(lines[:start])) > faults("\n".join(lines)):
            return lines
        self._rules.append("suffix-copy")
        return lines[:start]

    def _edit(self, lines: list[str], stopped: bool, rules: list[str]) -> CloserRepair:
        """Joins `lines` to the rest of the cursor's line."""
        around = self._around
        text = "\n".join(lines)
        if stopped or not around.rest.strip():
            text = text.rstrip()
        if not text.strip():
            return CloserRepair("")
        edit = reconcile(around, self._balance, text, self._excerpt.parses)
        if edit not in (CloserRepair(text), CloserRepair(text.rstrip(" "))):
            rules.append("suffix-copy" if around.rest_is_code else "closers")
        elif stopped and around.pushes_line:
            return CloserRepair(f"{text}\n{around.typed}")
        elif stopped and around.rest_is_code and is_word(around.rest.lstrip()[0]):
            rules.append("rest-of-line")
            return CloserRepair("")
        return edit

    def _longest_sound(
        self, whole: CloserRepair, lines: list[str], interrupted: bool
    ) -> CloserRepair:
        """Falls back a line at a time until the suggestion no longer damages the document."""
        balance = self._balance
        parses = self._excerpt.parses
        allowed = balance.faults("")
        is_trusted = not (interrupted or self._around.dialect.known or self._swallows(whole.text))
        if is_trusted or (not (interrupted and self._dangles(whole.text)) and parses(*whole)):
            return whole

        def is_whole(edit: CloserRepair) -> bool:
            dangles = (interrupted or edit != whole) and self._dangles(edit.text)
            return not dangles and balance.faults(*edit) <= allowed

        shorter = (self._edit(lines[:n], True, []) for n in range(len(lines) - 1, 0, -1))
        edits = [
            edit
            for edit in dict.fromkeys([whole, *shorter])
            if edit.text.strip() and edit.text.startswith(self._sent) and is_whole(edit)
        ]
        if whole not in edits:
            self._rules.append("incomplete")
        if not edits:
            return CloserRepair("")
        return self._first_that_parses(edits, whole, interrupted)

    def _first_that_parses(
        self, edits: list[CloserRepair], whole: CloserRepair, interrupted: bool
    ) -> CloserRepair:
        """The longest edit, unless the grammar is sure that it is wrong. `whole` does not parse."""
        longest = edits[0]
        excerpt = self._excerpt
        if not self._balance.faults(*longest) and excerpt.is_left_by(*longest):
            return longest
        untried = [edit for edit in edits[:_MOST_PARSES] if edit != whole]
        parsed = next((edit for edit in untried if excerpt.parses(*edit)), None)
        if parsed == longest or (not parsed and not self._is_proved_broken(longest, interrupted)):
            return longest
        self._rules.append("syntax")
        return parsed or CloserRepair("")

    def _is_proved_broken(self, edit: CloserRepair, interrupted: bool) -> bool:
        """Given that the edit does not parse: whether that is surely its own fault."""
        around = self._around
        # A header alone is a fair suggestion, although it needs a body to parse.
        if not interrupted and around.is_header(around.lex(edit.text + around.rest).code):
            return False
        is_trusted = around.site.model_sees_suffix and not interrupted
        if is_trusted and (around.dialect.has_macros or not self._excerpt.has_context):
            return False
        lacks_terminator = interrupted and self._excerpt.parses(edit.text + ";", edit.replaces)
        return lacks_terminator or self._excerpt.parses("")

    def _swallows(self, text: str) -> bool:
        """Whether it opens a here-document or the like, and leaves it open."""
        lexer = self._around.lex(text.rstrip())
        is_open = lexer.literal is not None and self._around.is_new(lexer.stack[-1])
        return is_open and not self._around.setting.is_fenced

    def _dangles(self, text: str) -> bool:
        """Whether the text ends by promising something that the document does not supply."""
        around = self._around
        if around.rest.strip() and not around.pushes_line:
            return (
                not around.in_text and not around.rest_is_code and around.ends_with_operator(text)
            )
        if lacks_handler(self._document_lines(text.split("\n")), around.following):
            return True
        lexer = around.lex(text.rstrip())
        if lexer.literal:
            # Otherwise it would swallow the code below, up to the end of some other comment.
            return around.is_new(lexer.stack[-1])
        if around.dialect.prose or indent_of(around.next_line) > lexer.indent:
            return False
        if lexer.stack and not around.is_new(lexer.stack[-1]) and lexer.stack[-1].closer != "}":
            return False
        if lexer.code.endswith(("{", "(", "[")):
            return False  # The balance knows whether these are closed.
        return around.is_header(lexer.code) or around.ends_with_operator(lexer.code)

    def _after_streaming(self, text: str) -> CloserRepair:
        """The rules would take back sent text, so at least finish the line that it is on."""
        if "loop" in self._rules:
            return CloserRepair(self._sent)
        end = text.find("\n", len(self._sent))
        line = text if end < 0 else text[:end]
        edit = self._edit(line.rstrip("\ufffd").split("\n"), True, [])
        is_safe = not self._swallows(edit.text) or self._swallows(self._sent)
        return edit if is_safe and edit.text.startswith(self._sent) else CloserRepair(self._sent)


def lacks_handler(lines: list[str], following: list[str]) -> bool:
    """Whether a `try` has no `except` or `catch`, which the grammars let pass."""
    for row, line in enumerate(lines):
        if _TRY.match(line):
            later = [
                each for each in (*lines[row + 1 :], *following) if each.strip() not in ("", "}")
            ]
            end = next((each for each in later if indent_of(each) <= indent_of(line)), "")
            if not _HANDLER.match(end):
                return True
    return False
