"""Credentials leave for an upstream as placeholders, which are swapped back in its answer."""

import re
from dataclasses import replace
from itertools import count, islice

from completion.engine.model import Generation
from indexers.files.secrets import REMOVED, replace_credentials

# As in `REDACTED_1_`. The last character keeps it apart from any digits that follow.
_PLACEHOLDER = re.compile(rf"{REMOVED}(?:_\d+_?)?")
# The end of a text, if the next piece could make it a placeholder, or a longer one.
_BEGINNINGS = "|".join(REMOVED[:length] for length in range(1, len(REMOVED) + 1))
_UNFINISHED = re.compile(rf"(?:{_BEGINNINGS}|{REMOVED}_\d*)\Z")
# A password such as `postgres` is also an ordinary word, and is masked only where it is one.
_DISTINCTIVE = re.compile(r"(?=.*\d).{8,}")
_MAX_SEARCHED_FOR = 100


class Masks:
    """The placeholders of one generation. Making them blocks."""

    def __init__(self, generation: Generation) -> None:
        texts = [part for part in generation.prompt if isinstance(part, str)]
        texts += [*(message.content for message in generation.messages), *generation.stop]
        # What the user's own text already spells stands for itself.
        self._originals = {word: word for text in texts for word in _PLACEHOLDER.findall(text)}
        self._placeholders: dict[str, str] = {}
        self._numbers = count(1)
        self._is_chat = bool(generation.messages)
        self._held = ""
        # Whether the answer had to end at a placeholder that stands for nothing.
        self.is_cut_off = False

        masked = {text: replace_credentials(text, self._placeholder_for) for text in texts}
        # A credential may also stand where no pattern knows it, as in an earlier answer.
        repeatable = islice(filter(_DISTINCTIVE.match, self._placeholders), _MAX_SEARCHED_FOR)
        for secret in sorted(repeatable, key=len, reverse=True):
            for text in masked:
                masked[text] = masked[text].replace(secret, self._placeholders[secret])
        self.generation = replace(
            generation,
            prompt=[masked[part] if isinstance(part, str) else part for part in generation.prompt],
            messages=[replace(each, content=masked[each.content]) for each in generation.messages],
            stop=[masked[stop] for stop in generation.stop],
        )

    def restore(self, piece: str, is_last: bool) -> str:
        """The next piece of the answer, with credentials in place. Its end may be held back."""
        if not self._placeholders:
            return piece
        text = self._held + piece
        unfinished = None if is_last else _UNFINISHED.search(text)
        self._held = unfinished[0] if unfinished else ""
        text = text.removesuffix(self._held)
        # A completion goes into a file. In a chat, the word may be prose.
        for found in () if self._is_chat else _PLACEHOLDER.finditer(text):
            if found[0] not in self._originals:
                self.is_cut_off = True
                text = text[: found.start()]
                break
        return _PLACEHOLDER.sub(lambda found: self._originals.get(found[0], found[0]), text)

    def _placeholder_for(self, secret: str) -> str:
        if _PLACEHOLDER.fullmatch(secret):
            return secret
        while secret not in self._placeholders:
            placeholder = f"{REMOVED}_{next(self._numbers)}_"
            if placeholder not in self._originals:
                self._originals[placeholder] = secret
                self._placeholders[secret] = placeholder
        return self._placeholders[secret]
