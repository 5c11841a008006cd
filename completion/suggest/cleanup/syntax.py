"""Asks the grammar whether a suggestion breaks the code."""

import indexers
from completion.suggest.cleanup.site import Site


def adds_syntax_error(site: Site, text: str, replaces: int = 0) -> bool | None:
    language = indexers.language_of(site.location, site.language)
    if language is None:
        return None
    before = language.parse((site.prefix + site.suffix).encode(errors="replace"))
    after = language.parse((site.prefix + text + site.suffix[replaces:]).encode(errors="replace"))
    return after.root_node.has_error and not before.root_node.has_error
