"""Taking git's diff apart by file."""

import re

_FILE = re.compile(r"^(?=diff --(?:git|cc) )", re.MULTILINE)
_PATH = re.compile(
    r'^(?:(?:---|\+\+\+) "?[ab]/|rename (?:from|to) "?|diff --git "?a/.* "?b/)(.+?)"?\t?$',
    re.MULTILINE,
)


def sections_of(diff: str) -> list[str]:
    """One for each changed file."""
    return [each for each in _FILE.split(diff) if each.strip()]


def paths_in(section: str) -> list[str]:
    """A renamed file has two."""
    return list(dict.fromkeys(_PATH.findall(section.partition("\n@@")[0])))
