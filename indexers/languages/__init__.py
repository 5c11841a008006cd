"""The languages that Midline has a grammar for, and the way to any other."""

import posixpath
from functools import lru_cache

from indexers.files.locations import name_of
from indexers.languages.compiled.c import C
from indexers.languages.compiled.cpp import CPP
from indexers.languages.compiled.csharp import CSHARP
from indexers.languages.compiled.dart import DART
from indexers.languages.compiled.go import GO
from indexers.languages.compiled.java import JAVA
from indexers.languages.compiled.kotlin import KOTLIN
from indexers.languages.compiled.rust import RUST
from indexers.languages.compiled.scala import SCALA
from indexers.languages.compiled.swift import SWIFT
from indexers.languages.compiled.zig import ZIG
from indexers.languages.data.hcl import HCL
from indexers.languages.data.json import JSON
from indexers.languages.data.markdown import MARKDOWN
from indexers.languages.data.sql import SQL
from indexers.languages.data.toml import TOML
from indexers.languages.data.yaml import YAML
from indexers.languages.language import Language
from indexers.languages.others import other_language_of
from indexers.languages.scripting.elixir import ELIXIR
from indexers.languages.scripting.julia import JULIA
from indexers.languages.scripting.lua import LUA
from indexers.languages.scripting.php import PHP
from indexers.languages.scripting.powershell import POWERSHELL
from indexers.languages.scripting.python import PYTHON
from indexers.languages.scripting.ruby import RUBY
from indexers.languages.scripting.shell import SHELL
from indexers.languages.web.components import ASTRO, SVELTE, VUE
from indexers.languages.web.css import CSS
from indexers.languages.web.erb import ERB
from indexers.languages.web.html import HTML
from indexers.languages.web.javascript import JAVASCRIPT
from indexers.languages.web.typescript import TSX, TYPESCRIPT

__all__ = ["LANGUAGES", "Language", "any_language_of", "is_source_file", "language_of"]

LANGUAGES = (
    *(C, CPP, CSHARP, DART, GO, JAVA, KOTLIN, RUST, SCALA, SWIFT, ZIG),
    *(ELIXIR, JULIA, LUA, PHP, POWERSHELL, PYTHON, RUBY, SHELL),
    *(ASTRO, CSS, ERB, HTML, JAVASCRIPT, SVELTE, TSX, TYPESCRIPT, VUE),
    *(HCL, JSON, MARKDOWN, SQL, TOML, YAML),
)
_BY_EXTENSION = {extension: each for each in LANGUAGES for extension in each.extensions}
_BY_ID = {name: each for each in LANGUAGES for name in (each.name, *each.language_ids)}


@lru_cache(maxsize=32)
def language_of(location: str | None, language_id: str | None = None) -> Language | None:
    """The language that an LSP language id names, or else the one of the file's extension."""
    by_extension = _BY_EXTENSION.get(posixpath.splitext(name_of(location or ""))[1].lower())
    by_id = _BY_ID.get((language_id or "").lower())
    # Some editors call a .tsx file "typescript", whose grammar has no JSX, and a .vue file "html".
    is_coarse = (by_id is TYPESCRIPT and by_extension is TSX) or by_id is HTML
    return (by_extension or by_id) if is_coarse else (by_id or by_extension)


@lru_cache(maxsize=32)
def any_language_of(location: str | None, language_id: str | None = None) -> Language:
    """Like `language_of`, but with an answer also for a language that has no grammar."""
    known = language_of(location, language_id)
    return known or other_language_of(name_of(location or ""), (language_id or "").lower())


def is_source_file(location: str) -> bool:
    """Whether its extension is that of a programming language with a grammar."""
    language = language_of(location)
    return language is not None and language.is_programming
