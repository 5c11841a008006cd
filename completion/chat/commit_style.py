"""How a project writes the first line of its commits."""

import re
from collections.abc import Callable, Sequence

# Such as `fix(api): `, `net/http: `, `[ui] ` or an emoji.
_PREFIX = re.compile(r"(?:[\w./-]+(?:\([^)]*\))?!?: |\[[^\]]*\] |:\w+: |[^\w\s]{1,3} )*")
_BY_A_TOOL = re.compile(r"(?i)(?:merge|revert|bump|release|fixup!|squash!)\s|v?\d+\.\d+|.*\(deps")
_PULL_REQUEST = re.compile(r" \(#\d+\)")
_CONVENTIONAL = re.compile(r"(?:feat|fix|chore|docs|test|refactor|perf|style|build|ci)\b[^:]*: ")
# A Conventional Commit's type, by the first word of its subject.
_TYPES = {
    "feat": r"add|introduc|implement|support|allow|creat|enabl",
    "fix": r"fix|correct|handl|prevent|avoid|resolv|stop",
    "docs": r"document",
    "test": r"test",
    "refactor": r"refactor|renam|mov|extract|simplif|split",
}
_MAX_EXAMPLES = 8
_MAX_CHARS = 120
# Fewer say nothing about habits.
_LEAST_SUBJECTS = 3


class Style:
    def __init__(self, subjects: Sequence[str]) -> None:
        lines = [" ".join(subject.split())[:_MAX_CHARS] for subject in subjects]
        # A model would invent a pull request's number.
        written = [_PULL_REQUEST.sub("", line) for line in lines if not _BY_A_TOOL.match(line)]
        self._subjects = list(dict.fromkeys(filter(None, written)))
        self.examples = self._subjects[:_MAX_EXAMPLES]

    def is_copied_by(self, message: str) -> bool:
        """A small model may repeat an example, whatever the change is."""
        subject = _split(message.partition("\n")[0])[1].lower()
        return any(subject == _split(each)[1].lower().rstrip(".") for each in self.examples)

    def applied_to(self, message: str) -> str:
        """With the type, capital letter and full stop that most of the subjects have or lack."""
        subject, newline, body = message.partition("\n")
        prefix, text = _split(subject)
        if not prefix and self._is_usual(lambda each: bool(_CONVENTIONAL.match(each))):
            types = (name for name, verbs in _TYPES.items() if re.match(verbs, text.lower()))
            prefix = f"{next(types, 'chore')}: "
        # An identifier or an acronym keeps its spelling.
        if re.match(r"[^\W\d_][^\W\dA-Z_]*(?:\s|$)", text):
            if self._is_usual(lambda each: _split(each)[1][:1].islower()):
                text = text[0].lower() + text[1:]
            elif self._is_usual(lambda each: _split(each)[1][:1].isupper()):
                text = text[0].upper() + text[1:]
        stop = "." if self._is_usual(lambda each: each.endswith(".")) else ""
        return f"{prefix}{text}{stop}{newline}{body}"

    def _is_usual(self, has_habit: Callable[[str], bool]) -> bool:
        n_with = sum(map(has_habit, self._subjects))
        return len(self._subjects) >= _LEAST_SUBJECTS and 3 * n_with >= 2 * len(self._subjects)


def _split(subject: str) -> tuple[str, str]:
    text = _PREFIX.sub("", subject, count=1)
    return subject.removesuffix(text), text
