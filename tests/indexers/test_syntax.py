"""Code, strings and comments, by a grammar, by Pygments, and by the lexer for unfinished text."""

import pytest

from indexers.languages import any_language_of
from indexers.syntax.lexer import code_only
from indexers.syntax.literals import kind_at

# Each word says what it is in.
SAMPLES = {
    "a.py": 'é = f("😀 string", code)  # comment\n',
    "a.ts": "f(`string ${code}`) /* comment */\n",
    "a.rs": 'fn code<\'a>() { f(r#"string"#) } /* /* a */ comment */\n',
    "a.lua": "f([==[\n]] string]==], code) --[[\ncomment ]]\n",
    "a.sh": 'f "string $(code)" ${#a} # comment\n',
    "a.swift": 'f("string \\(code)") // comment\n',
    "a.ex": 'f("string #{code}", ?#) # comment\n',
    "a.ps1": 'f "string\\" $code <# comment #>\n',
    "a.sql": "SELECT 'string''s', code -- comment\n",
    "a.el": '(f \'code ?\\" "string") ; comment\n',
    "a.hs": 'f code\' "string" {- comment -}\n',
    "a.ml": 'let code = "string" (* comment *)\n',
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_layer_and_its_lexer_agree_on_what_is_code(name):
    language, text = any_language_of(name), SAMPLES[name]
    for kind in ("code", "string", "comment"):
        assert kind_at(language, text, text.index(kind)) == kind
        assert (kind in code_only(language.dialect, text)) == (kind == "code")


def test_embedded_code_is_read_in_its_own_language():
    text = "comment\n\n```py\ncode = 'string'\n```\n"
    kinds = ["code", "string", "comment"]
    assert [kind_at(any_language_of("a.md"), text, text.index(each)) for each in kinds] == kinds
