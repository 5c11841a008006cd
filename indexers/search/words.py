"""The words by which passages and questions are compared."""

import posixpath

from indexers.names import IDENTIFIER, words_of

_MAX_QUESTION_WORDS = 16
_MAX_SUMMARY_WORDS = 64
_MAX_WORD_CHARS = 40
# What any question is made of. Code and comments have too few of them to tell that they are common.
_FILLERS = frozenset(
    """am an and are as at be been by can could did do does for from get gets had happen happens
    has have how if in into is it its me my of on or our should so someone something than that the
    then there these this those to was we were what when where which who why will with would you
    your""".split()  # noqa: SIM905 (easier to read)
)


def words_in(text: str) -> list[str]:
    """In lower case and in order, with identifiers taken apart."""
    words = (word for name in IDENTIFIER.findall(text) for word in words_of(name))
    return [word for word in words if len(word) <= _MAX_WORD_CHARS]


def compounds_in(text: str) -> list[str]:
    """The identifiers of several words, each as one: `time_left` and `timeLeft` are `timeleft`."""
    split = map(words_of, dict.fromkeys(IDENTIFIER.findall(text)))
    return ["".join(words) for words in split if len(words) > 1]


def keywords_of(question: str) -> list[str]:
    distinct = dict.fromkeys(words_in(question))
    return [word for word in distinct if word not in _FILLERS][:_MAX_QUESTION_WORDS]


def summary_of(path: str, words: list[str]) -> str:
    """What an embedding model reads of a passage. It does as well as the text, in half the time."""
    place = words_in(" ".join(posixpath.splitext(path)[0].split("/")[-2:]))
    distinct = list(dict.fromkeys(words))[:_MAX_SUMMARY_WORDS]
    return f"{' '.join(place)}: {' '.join(distinct)}"
