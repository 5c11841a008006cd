"""Each fault's whole kind, beyond the recorded cases."""

import json

import pytest

from completion.suggest.cleanup import Site, clean


def accepted(name, text, raw, finish="stop"):
    prefix, suffix = text.split("▮")
    cleaned = clean(Site(prefix, suffix, name, can_replace=True), raw, finish)
    return prefix + cleaned.text + suffix[cleaned.replaces :]


@pytest.mark.parametrize(
    ("name", "text", "raw"),
    [
        ("a.sh", "case $1 in\n  a) x=$(f ▮)\n    ;;\nesac\n", "\"it's\" ')')"),
        ("a.swift", "run {\n  print(▮)\n}\n", '"\\(a) )")'),
        ("a.scala", "xs.map { x =>\n  f(▮)\n}\n", "'(', 'sym)"),
        ("a.dart", "run(() {\n  f(▮)\n});\n", "r'\\', '${a['b']}')"),
        ("a.ex", "Enum.map(xs, fn x ->\n  f(▮)\nend)\n", "?(, ~r/[(]/)"),
        ("a.zig", "const a = f(▮);\n", '\'(\', "\\")")'),
        ("a.jl", "map(xs) do x\n  f(▮)\nend\n", "x', '(')"),
        ("a.ps1", "Join-Path (▮)\n", '"C:\\" "`"(")'),
        ("a.tf", "locals {\n  a = f(▮)\n}\n", '"${g(")")}")'),
        ("a.hs", "-- :)\nmain = f (▮)\n", "g x' '(')"),
        ("a.clj", "(defn a []\n  (f ▮))\n", "\\( 'b))"),
        ("a.ml", "(* :( *)\nlet a = f (▮)\n", "'a')"),
        ("a.erl", "% :(\na() -> f(▮).\n", "$(, 1)"),
        ("a.md", "A list:\n\n```lisp\n(f 'a ▮)\n```\n", "'b)"),
        ("a.html", "<p>It's</p>\n<script>\n  f(▮)\n</script>\n", "`)`)"),
        ("a.html.erb", "<p>It's</p>\n<%\n  f(▮)\n%>\n", '"#{a})")'),
        ("a.astro", "---\nf(▮)\n---\n<p>It's</p>\n", "`)`)"),
        ("a.md", "This is _▮_\n", "so_"),
        ("a.md", "* This is ~~▮~~\n", "not~~"),
    ],
)
def test_what_the_editor_closed_is_closed_once(name, text, raw):
    prefix, suffix = text.split("▮")
    n_closers = len(raw) - len(raw.rstrip(suffix[0]))
    assert accepted(name, text, raw) == prefix + raw + suffix[n_closers:]


@pytest.mark.parametrize(
    ("name", "text", "raw", "wanted"),
    [
        ("a.json", '{\n  "a": [▮]\n  "b": 2\n}', "1],", '{\n  "a": [1],\n  "b": 2\n}'),
        ("a.sh", 'a="$(f ▮"\nb="c"\n', 'x)" && g', 'a="$(f x)" && g\nb="c"\n'),
        ("a.yml", "a:\n▮\n", "- b", "a:\n- b\n"),
        ("a.yml", "a: run `b▮\n", "` or `c`", "a: run `b` or `c`\n"),
        ("a.ts", "f(ssr▮\n", "Set as never, get, api)", "f(ssrSet as never, get, api)\n"),
        ("a.html", "<hr>\n▮\n<hr>\n", "<hr>", "<hr>\n<hr>\n<hr>\n"),
    ],
)
def test_a_true_line_survives(name, text, raw, wanted):
    assert accepted(name, text, raw) == wanted


def test_a_string_that_begins_above_the_view_is_known():
    text = 'defmodule A do\n  @doc """\n' + "  Words.\n" * 300 + '  ▮\n  """\nend\n'
    raw = "The message is sent to the process (if any."
    assert accepted("a.ex", text, raw) == text.replace("▮", raw)


@pytest.mark.parametrize("name", ["a.lua", "a.sh", "a.sql", "a.css", "a.el", "a.hs", "a.R"])
def test_a_chat_reply_is_not_code(name):
    assert accepted(name, "▮\n", "It looks like you are writing a function.") == "\n"


@pytest.mark.parametrize(
    ("text", "raw"),
    [
        ('{"a": [▮]}\n', '1, "two", [3, 4], {"b": 5}, 6'),
        ('{"a": [▮], "b": 1}\n', '10, 20, [30], 40], "c": 2'),
        ("[\n  ▮\n]\n", '"one",\n  {"a": 1},\n  [\n    2,\n    3\n  ],\n  4'),
        ('{\n  "a": [▮\n  ]\n}\n', "\n    1, 2,\n    3,\n    4"),
    ],
)
def test_json_cut_anywhere_has_no_comma_before_a_closer(text, raw):
    for length in range(len(raw)):
        document = accepted("a.json", text, raw[:length], "length")
        assert json.loads(document) is not None, document


@pytest.mark.parametrize(
    ("text", "raw", "wanted"),
    [
        ("a:\n  ▮\n", " b: 1\n   c:\n     d: 2", "a:\n  b: 1\n  c:\n    d: 2\n"),
        ("a: 1\n▮\n", " b:\n   - c", "a: 1\nb:\n  - c\n"),
        ("a:▮\n", "\n   b: 1\n   c: 2", "a:\n  b: 1\n  c: 2\n"),
        ("a:\n   b: 1\n▮\n", "   c: 2", "a:\n   b: 1\n   c: 2\n"),
    ],
)
def test_yaml_loses_a_stray_space_on_every_line(text, raw, wanted):
    assert accepted("a.yaml", text, raw) == wanted
