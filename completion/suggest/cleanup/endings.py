"""The rules that choose where a finished suggestion ends."""

from completion.suggest.cleanup import copies, loops
from completion.suggest.cleanup.balance import Balance
from completion.suggest.cleanup.closers import Edit, reconcile
from completion.suggest.cleanup.lines import ends_with_operator, indent_of, is_word
from completion.suggest.cleanup.surroundings import Surroundings
from completion.suggest.cleanup.syntax import Excerpt

_MOST_PARSES = 4


class Ending:
    def __init__(self, around: Surroundings, balance: Balance, rules: list[str], sent: str) -> None:
        self._around = around
        self._balance = balance
        self._rules = rules
        self._sent = sent
        """What has been streamed, and so must stay."""
        self._excerpt = Excerpt(around)

    def choose(self, text: str, cut_off: bool, stopped: bool) -> Edit:
        """`cut_off`: the model had more to say. `stopped`: a rule ended it at a line's end."""
        lines = text.split("\n")
        if cut_off:
            stopped = len(lines) > 1
            lines = self._without_cut_off_tail(lines)
        kept = self._without_copies(lines)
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
        if keep is not None or loops.is_looping_line(last, suspect=True):
            self._rules.append("loop")
            return finished[:keep]
        if "".join(finished).strip() and not last.endswith((";", "}")):
            self._rules.append("cut-off")
            return finished
        if last.endswith("\ufffd"):
            self._rules.append("cut-off")
        if copies.may_become_copy(self._around, self._document_lines(lines)[-1]):
            self._rules.append("suffix-copy")
            return finished
        return [*finished, last.rstrip("\ufffd")]

    def _without_copies(self, lines: list[str]) -> list[str]:
        around, faults = self._around, self._balance.faults
        document_lines = self._document_lines(lines)
        if lines and copies.repeats_line_above(around, document_lines[0]):
            self._rules.append("echo")
            return []
        start = copies.copy_start(around, document_lines)
        if start is None or faults("\n".join(lines[:start])) > faults("\n".join(lines)):
            return lines
        self._rules.append("suffix-copy")
        return lines[:start]

    def _edit(self, lines: list[str], stopped: bool, rules: list[str]) -> Edit:
        """Joins `lines` to the rest of the cursor's line."""
        around, text = self._around, "\n".join(lines)
        if stopped or not around.rest.strip():
            text = text.rstrip()
        if not text.strip():
            return Edit("")
        edit = reconcile(around, self._balance, text)
        if edit != Edit(text):
            rules.append("suffix-copy" if around.rest_is_code else "closers")
        elif stopped and around.pushes_line:
            return Edit(f"{text}\n{around.typed}")
        elif stopped and around.rest_is_code and is_word(around.rest.lstrip()[0]):
            rules.append("rest-of-line")
            return Edit("")
        return edit

    def _longest_sound(self, whole: Edit, lines: list[str], interrupted: bool) -> Edit:
        """Falls back a line at a time until the suggestion no longer damages the document."""
        balance, parses = self._balance, self._excerpt.parses
        allowed = balance.faults("")
        is_trusted = not interrupted and not self._around.dialect.known
        if is_trusted or (not (interrupted and self._dangles(whole.text)) and parses(*whole)):
            return whole

        def is_whole(edit: Edit) -> bool:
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
            return Edit("")
        parsed = next(
            (edit for edit in edits[:_MOST_PARSES] if edit != whole and parses(*edit)), None
        )
        if parsed is None and not self._is_proved_broken(edits[0], interrupted):
            return edits[0]
        if parsed != edits[0]:
            self._rules.append("syntax")
        return parsed or Edit("")

    def _is_proved_broken(self, edit: Edit, interrupted: bool) -> bool:
        """Given that the edit does not parse: whether that is surely its own fault."""
        around = self._around
        # A header alone is a fair suggestion, although it needs a body to parse.
        if not interrupted and around.is_header(around.lex(edit.text + around.rest).code):
            return False
        return self._excerpt.parses("")

    def _dangles(self, text: str) -> bool:
        """Whether the text ends by promising something that the document does not supply."""
        around = self._around
        if around.rest.strip() and not around.pushes_line:
            return not around.in_text and not around.rest_is_code and ends_with_operator(text)
        lexer = around.lex(text.rstrip())
        if lexer.literal or around.dialect.prose or indent_of(around.next_line) > lexer.indent:
            return False
        if lexer.stack and not around.is_new(lexer.stack[-1]) and lexer.stack[-1].closer != "}":
            return False
        if lexer.code.endswith(("{", "(", "[")):
            return False  # The balance knows whether these are closed.
        return around.is_header(lexer.code) or ends_with_operator(lexer.code)

    def _after_streaming(self, text: str) -> Edit:
        """The rules would take back sent text, so at least finish the line that it is on."""
        end = text.find("\n", len(self._sent))
        line = text if end < 0 else text[:end]
        edit = self._edit(line.rstrip("\ufffd").split("\n"), True, [])
        return edit if edit.text.startswith(self._sent) else Edit(self._sent)
