"""What a broad question is shown: a repository's README and a map of its folders."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from indexers.search.kinds import Kind, kind_of
from indexers.search.words import keywords_of, words_in

_README = re.compile(r"(?i)readme(?:\.(?:md|markdown|rst|txt|adoc))?")
_WHOLE = r"(?:repo(?:sitory)?|project|code\s?base|app(?:lication)?|library|package|folder)"
_THE_WHOLE = rf"(?:this|the|our)\s(?:whole\s|entire\s)?{_WHOLE}"
_BROAD = re.compile(
    rf"""\b(?: overview | architecture | big\spicture | tour\b | get(?:ting)?\sstarted
      | where\s(?:do|should)\si\s(?:start|begin) | main\s(?:components|modules|parts)
      | what(?:'s|\sis|\sdoes)\s{_THE_WHOLE}(?:\s(?:do|for|about))?\s*(?:[?.]|$)
      | (?:explain|describe|summari[sz]e|about|through|(?:purpose|structure|layout|summary)\sof)
        \s{_THE_WHOLE}\s*(?:[?.,]|$|to\b|for\b|in\b)
      | (?:{_WHOLE}|code)\s(?:is\s)?(?:structured?|organi[sz]ed|laid\sout|layout)
      | how\sdoes\s{_THE_WHOLE}\swork )""",
    re.IGNORECASE | re.VERBOSE,
)
# A question made only of these has no subject but the repository.
_BROAD_WORDS = frozenset(
    words_in(
        """overview architecture big picture tour getting started start begin main components
        modules parts explain describe summarize summarise summary about through walk purpose
        structure structured layout organized organised laid out repo repository project code
        codebase base app application library package folder whole entire give tell show work
        please quick brief short high level general new here"""
    )
)
# How many levels of folders a map shows, and how many files of each. The most detailed is first.
_DETAILS = ((99, 40), (99, 12), (99, 6), (4, 6), (3, 4), (2, 4), (2, 0), (1, 4), (1, 0))


def is_broad(question: str) -> bool:
    return bool(_BROAD.search(question))


def has_subject(question: str) -> bool:
    """Whether a broad question is about some part, as "an overview of billing" is."""
    return not _BROAD_WORDS.issuperset(keywords_of(question))


def readme_among(paths: Sequence[str]) -> str | None:
    """The outermost, and of those the shortest name."""
    found = [path for path in paths if _README.fullmatch(posixpath.basename(path))]
    return min(found, key=lambda path: (path.count("/"), len(path), path), default=None)


def map_of(paths: Sequence[str], fits: Callable[[str], bool]) -> str:
    """A line for each folder, in as much detail as fits. Only source folders name their files."""
    kinds = {path: kind for path in paths if (kind := kind_of(path)) < Kind.DATA}
    levels = _branching_levels(list(kinds))
    for depth, n_named in _DETAILS:
        folders = defaultdict(list)
        for path in kinds:
            steps = levels[posixpath.dirname(path)]
            folders[steps[min(depth, len(steps) - 1)]].append(path)
        lines = [_line(folder, folders[folder], kinds, n_named) for folder in sorted(folders)]
        if fits(text := "\n".join(lines)):
            return text
    while lines and not fits("\n".join(lines)):
        del lines[len(lines) * 3 // 4 :]
    return "\n".join(lines)


def _branching_levels(paths: list[str]) -> dict[str, list[str]]:
    """For each folder, the way to it. `src/main/java/com` is one step if nothing branches off."""
    children = defaultdict(set)
    for path in paths:
        while path:
            children[posixpath.dirname(path)].add(path)
            path = posixpath.dirname(path)
    levels = {}
    for folder in {posixpath.dirname(path) for path in paths}:
        parts = folder.split("/") if folder else []
        above = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        levels[folder] = ["", *(up for up in above if up == folder or len(children[up]) > 1)]
    return levels


def _line(folder: str, paths: list[str], kinds: dict[str, Kind], n_named: int) -> str:
    own = [path for path in paths if posixpath.dirname(path) == folder]
    named = [path for path in own if kinds[path] == Kind.SOURCE or not folder]
    named.sort(key=lambda path: (path.startswith("."), kinds[path], path))
    names = [posixpath.basename(path) for path in named[:n_named]]
    if n_others := len(paths) - len(names):
        names.append(f"{n_others} {'more' if names else 'file' if n_others == 1 else 'files'}")
    return f"{folder or '.'}/: {', '.join(names)}"
