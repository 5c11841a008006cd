"""The members of what may stand before a dot near the cursor."""

import re
from functools import lru_cache

from indexers.context import Members
from indexers.names import IDENTIFIER, Chain
from indexers.outline import Definition
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.resolver import Module, Resolver, Target, is_function
from indexers.retrieval.view import View

_MAX_RECEIVERS = 80
_MAX_MEMBERS = 400
_MAX_FILES = 12
# Rust's traits and macros, and the other languages' extensions, add members from anywhere.
_CLOSED_LANGUAGES = ("python", "javascript", "typescript", "tsx", "go", "java")
_EMPTY_BASES = ("object", "ABC", "Generic", "Protocol")
# What makes members that no text names.
_DYNAMIC = re.compile(
    r"__getattr|\bsetattr\(|globals\(\)|import \*|export \*|lombok|\[\w+: string\]"
)
_OF_EVERY_OBJECT = (
    " toString equals hashCode getClass clone wait notify notifyAll class this name ordinal values"
    " valueOf compareTo constructor prototype hasOwnProperty "
)


def known_members(view: View, cursor: Cursor, resolver: Resolver) -> dict[str, Members]:
    """By the receiver's names, joined with dots."""
    itself = "self" if cursor.language and cursor.language.family in ("python", "rust") else "this"
    fields = [
        (itself, member.name)
        for own_type in resolver.own_types()
        for member in resolver.members_of(own_type)
        if member.kind == "variable" and member.path not in view.libraries
    ]
    near = list(cursor.nearby_chains)
    names = [itself, *cursor.local_names, *cursor.usual_receivers]
    imported = [(item.alias,) for item in cursor.outline.imports if item.alias.isidentifier()]
    found: dict[str, Members] = {}
    for chain in dict.fromkeys([*((name,) for name in names), *near, *fields, *imported]):
        if len(found) >= _MAX_RECEIVERS:
            break
        targets = resolver.at_cursor(chain)
        # Reading all that a library offers is for those that the cursor is near.
        if any(
            is_function(each) or (each.path in view.libraries and chain not in near)
            for each in targets
        ):
            continue
        holders = [holder for target in targets for holder in resolver.types_of(target)]
        members = [member.name for holder in holders for member in resolver.members_of(holder)]
        if 0 < len(members) <= _MAX_MEMBERS:
            is_certain = len(holders) == 1 and chain not in resolver.hinted_chains
            is_exact = is_certain and _is_exact(chain, targets[0], holders[0], cursor)
            possible = _possible(holders[0], view, cursor, resolver) if is_exact else None
            found[".".join(chain)] = Members(frozenset(members), possible)
    return found


def _is_exact(chain: Chain, target: Target, holder: Target, cursor: Cursor) -> bool:
    """Whether the receiver is the holder itself, and not a list of them or a subclass."""
    if isinstance(target, Module) or isinstance(holder, Module):
        return target == holder and len(chain) == 1
    receiver = re.escape(chain[-1])
    narrowing = rf"(?:\b(?:is|has)\w*\(|match |\bin )[\w.]*\b{receiver}\b|\b{receiver} instanceof"
    if re.search(narrowing, "\n".join([cursor.typed, *cursor.lines_above(40)])):
        return False
    if target == holder:
        return chain in (("self",), ("this",), (holder.name,))
    if len(cursor.local_names.get(chain[0], ())) > 1:
        return False
    declaration = target.header or cursor.lines[target.line]
    name = re.escape(target.name)
    kind = rf"(?:\w+\.)?{re.escape(holder.name)}"
    annotated = rf"\b{name}\??(?:: | \*?){kind}(?: \| (?:None|null|undefined))?\s*(?:[,);=]|$)"
    constructed = rf"\b{name} :?= (?:new |&)?{kind}[({{][^()]*[)}}]?;?$"
    declared = rf"(?<![<\w.]){kind} {name}\b"
    return bool(re.search(rf"(?<![*.])(?:{annotated})|{constructed}|{declared}", declaration))


def _possible(
    holder: Target, view: View, cursor: Cursor, resolver: Resolver
) -> tuple[str, ...] | None:
    """Every name in the files that define it, since an outline may miss a member."""
    if not cursor.language or cursor.language.name not in _CLOSED_LANGUAGES:
        return None
    if isinstance(holder, Module):
        # A folder's entry file does not name the modules beside it.
        is_entry = any(view.module(path)[0] == path.rpartition("/")[0] for path in holder.paths)
        paths = None if is_entry and cursor.language.modules == "file" else list(holder.paths)
    else:
        paths = _defining_files(holder, resolver, depth=0)
    if not paths or len(set(paths)) > _MAX_FILES or any(path in view.libraries for path in paths):
        return None
    own = "\n".join(cursor.lines)
    found = [_names_in(own if path == cursor.path else view.text_of(path)) for path in set(paths)]
    return (_OF_EVERY_OBJECT, *found) if all(found) else None


def _defining_files(holder: Definition, resolver: Resolver, depth: int) -> list[str] | None:
    """None unless it and all of its bases are classes that were found."""
    bases = resolver.bases_of(holder)
    named = {name[-1] for name in holder.types}.difference(_EMPTY_BASES)
    is_plain = not re.sub(r"@(?:dataclasses\.)?dataclass.*|@final", "", holder.decorators).strip()
    if holder.kind != "class" or not is_plain or depth > _MAX_FILES:
        return None
    if not named <= {base.name for base in bases}:
        return None
    paths = [holder.path, *(member.path for member in resolver.members_of(holder))]
    for base in bases:
        if (inherited := _defining_files(base, resolver, depth + 1)) is None:
            return None
        paths += inherited
    return paths


@lru_cache(maxsize=64)
def _names_in(text: str) -> str:
    """Each name once, between spaces. Empty if the text does not name all that it defines."""
    names = () if _DYNAMIC.search(text) else set(IDENTIFIER.findall(text))
    return f" {' '.join(names)} " if names else ""
