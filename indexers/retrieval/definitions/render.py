"""Writes definitions out as source: headers as they were written, and no bodies."""

import textwrap
from collections.abc import Collection, Iterable, Mapping

from indexers.languages import Language
from indexers.outline import Definition
from indexers.retrieval.cursor import Cursor


def block_of(definition: Definition) -> str:
    """The header of the block that a definition opens or stands in, if there is one."""
    return definition.header if definition.kind == "class" else definition.container


def render(
    definitions: Iterable[Definition],
    documented: Collection[Definition],
    language: Language,
    members_in: Mapping[str, Collection[Definition]],
) -> str:
    """Definitions of one file in their order there, each member inside its type's block.

    `members_in` has all of each block's members, by its header. A block that lacks some says so.
    """
    blocks: dict[str | int, list[Definition]] = {}
    for index, definition in enumerate(sorted(definitions)):
        blocks.setdefault(block_of(definition) or index, []).append(definition)
    parts = []
    for header, inside in blocks.items():
        members = [_entry(each, each in documented, language) for each in inside if _is_leaf(each)]
        if isinstance(header, str):
            is_whole = len(members) >= len(members_in.get(header, ()))
            if not is_whole and (members or language.blocks == "end"):
                members.append("...")
            docs = [each.doc for each in inside if each in documented and not _is_leaf(each)]
            decorators = [each.decorators for each in inside if not _is_leaf(each)]
            header = _decorated(header, "".join(decorators[:1]))
            parts.append(_block(header, "".join(docs[:1]), list(dict.fromkeys(members)), language))
        else:
            parts += members
    return "\n".join(dict.fromkeys(parts))


def render_signatures(cursor: Cursor, language: Language) -> list[str]:
    """The headers of the blocks around the cursor that have scrolled out of the prompt."""
    return [
        textwrap.indent(block.header, _unit(language) * depth)
        + (" {" if language.blocks == "braces" else "")
        for depth, block in enumerate(cursor.enclosing)
        if block.line < cursor.first_visible
    ]


def _is_leaf(definition: Definition) -> bool:
    return definition.kind != "class"


def _block(header: str, doc: str, members: list[str], language: Language) -> str:
    if language.blocks == "indentation":
        body = "\n".join([f'"""{doc}"""', *members] if doc else members)
        return f"{header}\n{textwrap.indent(body, _unit(language))}" if body else f"{header} ..."
    body = textwrap.indent("\n".join(members), _unit(language))
    if language.blocks == "end":
        text = f"{header}\n{body}\nend" if body else f"{header.removesuffix(';')}; end"
    else:
        text = f"{header} {{\n{body}\n}}" if body else f"{header} {{ ... }}"
    return _commented(text, doc, language)


def _entry(definition: Definition, with_doc: bool, language: Language) -> str:
    header = _decorated(definition.header, definition.decorators)
    doc = definition.doc if with_doc else ""
    if definition.kind != "function":
        holder = definition.container.split()
        is_listed = "enum" in holder or (language.family == "rust" and "struct" in holder)
        comma = "," if is_listed and header[-1] != ";" else ""
        return _commented(header + comma, doc, language)
    if language.blocks == "indentation":
        return _block(header, doc, [], language)
    ending = " ...;" if header.endswith("=>") else language.stub
    if definition.returns:
        ending = f" {{ return {definition.returns}; }}"
    return _commented(header.removesuffix(";") + ending, doc, language)


def _decorated(header: str, decorators: str) -> str:
    is_shown = not decorators or header.startswith("@")
    return header if is_shown else f"{decorators}\n{header}"


def _commented(text: str, doc: str, language: Language) -> str:
    return f"{language.line_comment} {doc}\n{text}" if doc else text


def _unit(language: Language) -> str:
    return {"go": "\t", "javascript": "  ", "ruby": "  "}.get(language.family, "    ")
