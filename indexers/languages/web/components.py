"""Files with a script, a style and markup that uses the script's names."""

from dataclasses import replace

from indexers.languages.dialect import DOUBLE, MARKUP, SINGLE
from indexers.languages.web.html import BLOCKS, HTML
from indexers.languages.web.javascript import JAVASCRIPT

_COMPONENT_TAG = r"</?([A-Z]\w*)"
_NESTED = r"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+"
# What is between braces, less a block's keyword such as `#if`.
_BRACES = rf"\{{(?:[#:@]\w+(?: if)?|\.\.\.)?(?!/)({_NESTED})\}}"
_BLOCK_VARIABLES = r"\{(?:#each [^}\n]*? as|#await [^}\n]*? then|:then|:catch) ([^(\n]*?)[(}]"
_SCRIPTS = replace(BLOCKS, script="typescript")

VUE = replace(
    HTML,
    name="vue",
    extensions=(".vue",),
    family=JAVASCRIPT.family,
    embedding=replace(
        _SCRIPTS,
        expressions=rf"""\{{\{{([^{{}}]*+)\}}\}}|\s(?:v-(?!slot)|[:@])[\w:.-]+="([^"]*+)"|{_COMPONENT_TAG}""",
        shares_script=r"<script[^>]*\ssetup",
        variables=r"""\sv-for="([^"]*?)\s(?:in|of)\s|\s(?:v-slot|slot-scope|#)[\w:-]*="([^"]*+)(?=")""",
    ),
)
SVELTE = replace(
    VUE,
    name="svelte",
    extensions=(".svelte",),
    dialect=replace(MARKUP, literals=(MARKUP.literals[0], DOUBLE, SINGLE)),
    embedding=replace(
        _SCRIPTS,
        expressions=rf"{_BRACES}|{_COMPONENT_TAG}|\s(?:use|transition|in|out|animate):(\w+)",
        variables=rf"{_BLOCK_VARIABLES}|\slet:(\w+)",
    ),
)
ASTRO = replace(
    SVELTE,
    name="astro",
    extensions=(".astro",),
    embedding=replace(
        _SCRIPTS,
        closer=rf"^---\s*$|{BLOCKS.closer}",
        script="tsx",
        front_matter=r"(?s)\A\s*---\n(.*?)(?:\n(?=---)|\Z)",
        expressions=f"{_BRACES}|{_COMPONENT_TAG}",
    ),
)
