"""Runs the rules over a model's output as it is decoded."""

from dataclasses import replace
from typing import Protocol

from completion.suggest.cleanup.balance import Balance
from completion.suggest.cleanup.draft import Draft
from completion.suggest.cleanup.echoes import EchoFilter
from completion.suggest.cleanup.endings import Ending
from completion.suggest.cleanup.fences import FenceFilter
from completion.suggest.cleanup.markers import MarkerFilter
from completion.suggest.cleanup.path_headers import PathHeaderFilter
from completion.suggest.cleanup.site import Cleaned, Site
from completion.suggest.cleanup.streaming import Stream
from completion.suggest.cleanup.surroundings import Surroundings
from completion.suggest.cleanup.wrappers import BacktickFilter, LeadInFilter, ThinkingFilter

_NOTHING_WRITTEN = "The model wrote nothing visible."
_EMPTY_REASONS = {
    "marker": "The model ended before it wrote any code.",
    "preamble": "The model answered in prose, with no code.",
    "thinking": "The model thought, and wrote no code.",
    "path-header": "The model began another file.",
    "duplicate": "The model declared a name that is already there.",
    "fence": "The model's code fence was empty.",
    "echo": "The model only repeated the text before the cursor.",
    "line-end": "The model had nothing to add to this line.",
    "block-end": "The model left the block without adding to it.",
    "suffix-copy": "The model only repeated the text after the cursor.",
    "closers": "The model only wrote closers that are already there.",
    "rest-of-line": "The suggestion did not join up with the rest of the line.",
    "loop": "The model was repeating itself.",
    "cut-off": "The output was cut off before anything was complete.",
    "incomplete": "The suggestion left a statement unfinished or its brackets unbalanced.",
    "syntax": "The suggestion would have added a syntax error.",
}


class _Filter(Protocol):
    ended: bool

    def push(self, character: str) -> str:
        """What may go on now. It holds the rest back."""

    def flush(self) -> str: ...


class Cleaner:
    """One suggestion, from its first token to its final text.

    The rules see one character at a time, so token boundaries cannot change the result.
    """

    def __init__(self, site: Site, streaming: bool = False, in_words: bool = False) -> None:
        """Both flags make `feed` return settled text. With `streaming`, the result keeps it."""
        self._keeps_settled = streaming
        streaming = streaming or in_words
        self._rules: list[str] = []
        self._around = around = Surroundings(site)
        self.dialect = around.dialect
        self._balance = Balance(around)
        self._fences = FenceFilter(around, self._rules, streaming)
        self._filters: tuple[_Filter, ...] = (
            MarkerFilter(around, self._rules),
            ThinkingFilter(around, self._rules),
            LeadInFilter(around, self._rules, streaming),
            BacktickFilter(around, self._rules),
            self._fences,
            PathHeaderFilter(around, self._rules),
            EchoFilter(around, self._rules),
        )
        self._draft = Draft(around, self._balance, self._rules)
        self._stream = Stream(around, self._balance, in_words) if streaming else None
        self._after_carriage_return = False
        self._is_garbled = False
        self.done = False
        """Whether further decoding is pointless."""

    def feed(self, text: str) -> str:
        """Takes newly decoded text and returns whatever may now be streamed."""
        sent = len(self._sent)
        for character in text:
            if self.done:
                break
            if character == "\ufffd" and character not in self._around.site.prefix:
                # Half a character: what the model writes after it is not to be trusted.
                self._is_garbled = self.done = True
            if not (character == "\n" and self._after_carriage_return):
                self._pass("\n" if character == "\r" else character, first_filter=0)
            self._after_carriage_return = character == "\r"
        return self._with_eol(self._sent[sent:])

    @property
    def statements(self) -> str:
        """The settled text, as far as it is whole statements."""
        return self._with_eol(self._stream.statements) if self._stream else ""

    def leaves_open(self, text: str) -> bool:
        """Whether `text`, put in at the cursor, opens a bracket or a string that it leaves open."""
        return any(map(self._around.is_new, self._around.open_after(text)))

    def past_closers(self, cleaned: Cleaned) -> Cleaned:
        """Takes in the closers after the cursor that the model wrote too.

        The document comes out the same, but accepting leaves the cursor after them.
        """
        around = self._around
        closers = around.rest[cleaned.replaces :].rstrip()
        text = cleaned.text + closers
        can_replace = around.site.can_replace and not around.rest_is_code
        if cleaned.text and can_replace and self._with_eol(self._draft.text).startswith(text):
            return replace(cleaned, text=text, replaces=cleaned.replaces + len(closers))
        return cleaned

    def finish(self, reason: str) -> Cleaned:
        """`reason` is "length" if the output was cut off, and "stop" otherwise."""
        draft = self._draft
        sent = self._sent if self._keeps_settled else ""
        for index, text_filter in enumerate(self._filters):
            if not draft.stopped_by:
                self._pass(text_filter.flush(), index + 1)
        draft.close()
        cut_off = (
            self._is_garbled or (reason == "length" and not self.done)
        ) and not draft.stopped_by
        self.done = True
        ending = Ending(self._around, self._balance, self._rules, sent)
        text, replaces = ending.choose(draft.text, cut_off, stopped=bool(draft.stopped_by))
        if self._with_eol(text) != text:
            self._rules.append("line-endings")
        rules = tuple(dict.fromkeys(self._rules))
        if text.strip():
            return Cleaned(self._with_eol(text), replaces, rules)
        reasons = (_EMPTY_REASONS[rule] for rule in reversed(self._rules) if rule in _EMPTY_REASONS)
        return Cleaned("", 0, rules, next(reasons, _NOTHING_WRITTEN))

    @property
    def _sent(self) -> str:
        return self._stream.settled if self._stream else ""

    def _with_eol(self, text: str) -> str:
        return text.replace("\n", self._around.site.eol)

    def _pass(self, text: str, first_filter: int) -> None:
        for text_filter in self._filters[first_filter:]:
            text = "".join([text_filter.push(each) for each in text if not text_filter.ended])
            self.done |= text_filter.ended
        draft = self._draft
        draft.unwrapped = self._fences.unwrapped
        for character in text:
            draft.push(character)
            if draft.stopped_by:
                self.done = True
                return
            if self._stream:
                self._stream.advance(draft)


def clean(site: Site, raw: str, reason: str) -> Cleaned:
    """Cleans a model's whole output at once."""
    cleaner = Cleaner(site)
    cleaner.feed(raw)
    return cleaner.finish(reason)
