"""Which language the cursor is in: the file's own, a notebook cell's or an embedded block's."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from completion.suggest.cleanup.site import Site
from indexers.languages import Language, any_language_of
from indexers.languages.dialect import Dialect
from indexers.languages.scripting.python import PYTHON
from indexers.syntax.regions import block_open_after

MAGIC_LINE = re.compile(r"^([ \t]*)(?:\w+ = )?(?:%%?|!)[a-zA-Z].*", re.MULTILINE)
_MAGIC_REACH = 2000
_NOTEBOOK = replace(
    PYTHON.dialect, line_comment=r"#|(?:^|(?<=^    ))(?:%%?|!)(?=[a-zA-Z])", has_magics=True
)


class Setting(NamedTuple):
    language: Language
    dialect: Dialect
    start: int = 0
    """Where in the prefix the language begins."""
    closer: re.Pattern[str] | None = None
    """What ends it, if it is embedded in another."""
    is_fenced: bool = False


def setting_of(site: Site) -> Setting:
    language = any_language_of(site.location, site.language)
    if language is PYTHON and _is_cell(site):
        return Setting(language, _NOTEBOOK)
    if language.embedding:
        line_start = site.prefix.rfind("\n") + 1
        closer = re.compile(language.embedding.closer, re.MULTILINE)
        block = block_open_after(language, site.prefix[:line_start])
        if block and not closer.search(site.prefix[line_start:]):
            inner, length = block
            is_fenced = language.dialect.prose
            dialect = _embedded(inner.dialect, closer.pattern, is_fenced)
            return Setting(inner, dialect, line_start - length, closer, is_fenced)
    return Setting(language, language.dialect)


def _is_cell(site: Site) -> bool:
    location = (site.location or "").lower()
    name = location.partition("#")[0].rpartition("/")[2]
    # With no name to go by, it may be one.
    is_named_so = not location or "ipynb" in name or "notebook-cell" in location
    return is_named_so or bool(MAGIC_LINE.search(site.prefix[-_MAGIC_REACH:]))


@lru_cache(maxsize=32)
def _embedded(dialect: Dialect, closer: str, is_fenced: bool) -> Dialect:
    """The block's closer reads as a comment, since nothing after it is in this language."""
    dialect = replace(dialect, line_comment="|".join(filter(None, (closer, dialect.line_comment))))
    if is_fenced:
        # An example is often a fragment, or has output and remarks in it.
        return replace(dialect, known=False, has_sentences=True, has_backticks=True, declaration="")
    return dialect
