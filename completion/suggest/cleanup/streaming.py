"""Says how much of a growing suggestion is settled enough to send."""

from completion.suggest.cleanup import copies, loops
from completion.suggest.cleanup.balance import Balance
from completion.suggest.cleanup.draft import Draft
from completion.suggest.cleanup.duplicates import duplicate_row
from completion.suggest.cleanup.endings import lacks_handler
from completion.suggest.cleanup.lines import ends_with_operator
from completion.suggest.cleanup.surroundings import Surroundings


class Stream:
    """The first line flows as it is written. Later ones wait until they complete a statement."""

    def __init__(self, around: Surroundings, balance: Balance, is_eager: bool) -> None:
        self._around = around
        self._balance = balance
        self._first_line_waits = around.rest_is_code and not around.site.model_sees_suffix
        self._is_eager = is_eager
        self.settled = ""
        self.statements = ""
        """The part of `settled` that is whole statements."""

    def advance(self, draft: Draft) -> None:
        """Call after every character, so that the outcome does not depend on token boundaries."""
        if draft.stopped_by:
            return
        if not draft.lines:
            if self._is_settled(draft.current):
                self.settled = draft.current
        elif not draft.current and self._are_lines_settled(draft):
            text = "\n".join(draft.lines).rstrip()
            self.settled = self.statements = max(self.settled, text, key=len)

    def _is_settled(self, text: str) -> bool:
        around = self._around
        if self._first_line_waits or not text or text[-1].isspace() or text[-1] == "\ufffd":
            return False
        rest = around.rest.strip()
        closes_twice = text[-1] in ")]}\"'`>" + around.closing_mark and self._closes_twice(text)
        # A here-document is of use only with its end.
        if closes_twice or text.endswith("<<") or loops.is_looping_line(text, suspect=True):
            self._first_line_waits = True
            return False
        if text[-1] == "<" or (text[-1] == "," and around.dialect.list_end):
            return False
        unsent = range(len(self.settled), len(text))
        if rest and any(rest.startswith(text[start:].lstrip()) for start in unsent):
            return False
        if rest and text[-1] == rest[-1] and text[-1] in ";:{":
            return False
        line = around.typed + text
        above = "" if around.site.model_sees_suffix else "".join(around.above[-1:])
        # Neighbouring lines often begin alike, and a typist can use that much.
        may_repeat_above = above == line if self._is_eager else above.startswith(line)
        return not may_repeat_above and not copies.may_become_copy(around, line)

    def _closes_twice(self, text: str) -> bool:
        if self._around.rest.strip() and self._around.wrote_closer(text):
            return True
        return self._balance.faults(text) > self._balance.faults(text[:-1]) and not self._opens(
            text
        )

    def _opens(self, text: str) -> bool:
        stack = self._around.open_after(text)
        return bool(stack) and stack[-1].literal is not None and self._around.is_new(stack[-1])

    def _are_lines_settled(self, draft: Draft) -> bool:
        around = self._around
        lines = draft.document_lines
        code = draft.lexer.code
        if around.rest.strip() or self._first_line_waits or "\ufffd" in lines[-1]:
            return False
        if lines[-1] in lines[:-1] or copies.copy_start(around, lines) is not None:
            return False
        if duplicate_row(around, lines) is not None:
            return False
        if draft.lexer.literal and around.is_new(draft.lexer.stack[-1]):
            return False
        if lacks_handler(lines, around.following):
            return False
        if around.dialect.list_end and code.endswith(","):
            return False
        if not code or around.is_header(code) or ends_with_operator(code):
            return False
        return not self._balance.fit(draft.lexer).faults
