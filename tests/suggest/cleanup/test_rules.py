"""Each rule: what it removes, and the look-alike that it must leave alone."""

import pytest

from completion.suggest.cleanup import clean
from tests.suggest.cleanup.drawing import accepted, decode, site_of, suggested

BODY = "def f(x):\n    $0\n"
JS = "javascript"


@pytest.mark.parametrize(
    ("language", "document", "raw"),
    [
        ("python", "x = $0\n", "[\n    1,\n    2,\n]"),
        ("python", "def f($0\n", "x):\n    y = x\n    return y"),
        ("python", "def f(x):$0\n", "\n    return x"),
        ("python", BODY, '"""Sums.\n\nNot indented.\n    """\n    return x'),
        ("python", BODY, "if x:\n        a()\n    else:\n        b()"),
        ("python", BODY, "step()\n    step()\n    step()"),
        ("python", "def f(x):\n    for a in x:\n        $0\n", "n += a\n    return n"),
        ("python", "def f(x):\n    a()\n  $0\n", "  return x"),
        ("python", "$0import sys\n", "import os\n"),
        ("python", "f($0b)\n", "a, "),
        ("python", "f(g($0)\n", "a), b"),
        ("python", "row = [\n    None, $0\n]\n", "None, None,"),
        ("python", "grid = [\n    $0\n]\n", "[0, 0],\n    " * 9 + "[0, 0],"),
        ("python", 'A = "<|im_end|>"\nB = $0\n', '"<|im_end|>"'),
        ("python", "x = $0\n", '"""\n```\ncode\n```\n"""'),
        ("python", '    ends (here.\n    """\n    x = $0\n', "f(1)"),
        ("python", "# $0\n", "Here is why: 1) it's short"),
        (JS, "const a = $0\n", "items\n  .map(f)\n  .filter(g);"),
        (JS, "function f() {\n  if (a) {\n    $0\n}\n", "b();\n  }"),
        (JS, "if (a) {\n  $0\n}\n", "b();\n} else {\n  c();"),
        (JS, "function f() {\n  $0\n    b();\n  }\n}\n", "if (a) {"),
        (JS, "function f() {$0}\n", "\n  return 1;\n"),
        (JS, "      a();\n      $0\n  }\n", "b();\n    }"),
        (JS, "if (a$0 {\n  b();\n}\n", " > 1)"),
        (JS, 'f(a\n  .g("$0);\n', 'x")'),
        (JS, "$0\n", "a(); // why"),
        ("rust", "let a: Vec<$0> = f();\n", "Option<u8>"),
        ("c", "#ifdef A\n$0\n#endif\n", "#ifdef B\nint b;\n#endif"),
        ("c", "void f(int a) {\n  $0\n}\n", "switch (a) {\n  case 1:\n    break;\n  }"),
        ("csharp", "class A\n{\n    void $0\n}\n", "F()\n    {\n        G();\n    }"),
        ("ruby", "def f\n  x = $0\nend\n", "<<~TEXT\nit's (\n  TEXT"),
        ("markdown", "Run:\n\n$0\n", "```sh\nmake\n```"),
        ("plaintext", "I think $0\n", "it's fine :)"),
        ("shellscript", 'case "$1" in\n  $0\nesac\n', "start) run ;;"),
        ("yaml", "jobs:\n  $0\n", "test:\n    script: make"),
    ],
)
def test_a_good_suggestion_is_untouched(language, document, raw):
    assert suggested(document, raw, language) == raw


@pytest.mark.parametrize(
    ("rule", "language", "document", "raw", "wanted"),
    [
        ("line-end", "python", "x = $0\n", "1\ny = 2", "1"),
        ("line-end", "plaintext", "Dear $0\n", "Sam,\nthanks", "Sam,"),
        ("block-end", "python", "$0\n", "def f():\n    a()\n\n\ndef g():", "def f():\n    a()"),
        ("block-end", "ruby", "def f\n  $0\nend\n", "a\nend\n", "a"),
        ("block-end", "yaml", "a:\n  $0\nb: 1\n", "c: 2\nd: 3", "c: 2"),
        ("suffix-copy", "python", BODY + "    return x\n", "return x", ""),
        ("suffix-copy", "python", "f($0, last)\n", "first, last)", "first"),
        ("suffix-copy", "python", "$0import sys\n", "import os\nimport sys\n", "import os\n"),
        ("closers", "python", 'print(f"{$0}")\n', "name}", "name"),
        ("closers", "python", "x = f($0\n", "a))", "a)"),
        ("closers", "python", "x = [\n    $0\n]\n", "1, 2]", "1, 2"),
        ("closers", JS, "function f() {$0}\n", "\n  return 1;\n}", "\n  return 1;\n"),
        ("closers", JS, "f($0);\n", "g();", "g()"),
        ("closers", "rust", "let a: Vec<$0>\n", "Option<u8>>", "Option<u8>"),
        ("closers", "markdown", "See [a]($0)\n", "b.md)", "b.md"),
        ("closers", "json", '{"a": "$0"}\n', 'b"}', "b"),
        ("rest-of-line", "python", "f($0a + b)\n", "c\nd", ""),
        ("echo", "python", "x = self.ite$0\n", "self.items", "ms"),
        ("echo", "python", BODY, "def f(x):\n    return x", "return x"),
        ("echo", JS, "const a = await $0\n", "await f();", "f();"),
        ("marker", "python", "x = $0\n", "1<｜end▁of▁sentence｜>2", "1"),
        ("marker", "python", "x = $0\n", "1<|endof", "1"),
        ("fence", "python", BODY, "return x\n```\nThis returns x.", "return x"),
        ("fence", "python", BODY, "```\nif x:\n    a()\n```", "if x:\n        a()"),
        ("fence", "python", BODY, "```py\ndef f(x):\n    return x\n```", "return x"),
        ("preamble", "python", BODY, "I'm sorry, that is unclear.", ""),
        ("preamble", "python", BODY, "One way to do it:\n\n```py\nreturn x\n```", "return x"),
        ("loop", "python", "x = $0\n", "a + " * 100, ""),
        ("indentation", "python", BODY, " return x", "return x"),
        ("indentation", "python", "def f():\n$0\n", "return 1", "    return 1"),
        ("tabs", "python", BODY, "if x:\n\t\ta()", "if x:\n        a()"),
        ("tabs", "go", "func f() {\n\t$0\n}\n", "if a {\n    b()\n  }", "if a {\n\t\tb()\n\t}"),
        ("incomplete", JS, "function f() {\n  $0\n}\n", "a();\n  b(1,", "a();"),
        ("syntax", "python", BODY, "a = 1\n    b = = 2", "a = 1"),
    ],
)
def test_a_rule_repairs_its_mistake(rule, language, document, raw, wanted):
    cleaned = clean(site_of(document, language), raw, "stop")
    assert (cleaned.text, cleaned.replaces) == (wanted, 0)
    assert rule in cleaned.rules


@pytest.mark.parametrize(
    ("raw", "wanted"),
    [
        ("a()\n    if x:\n        b(", "a()"),
        ("a()\n    try:\n        b()\n    exc", "a()"),
        ("for a in x:\n        b(a)\n        c(", "for a in x:\n        b(a)"),
        ("return g(x, ", ""),
        ("return x +", ""),
        ("return x", "return x"),
    ],
)
def test_cut_off_output_falls_back_to_what_is_complete(raw, wanted):
    assert suggested(BODY, raw, reason="length") == wanted


@pytest.mark.parametrize(
    ("document", "raw", "replacing", "inserting"),
    [
        ("def f($0)\n", "a) -> int:", "def f(a) -> int:\n", "def f(a)\n"),
        ('f("$0")\n', 'a", b)', 'f("a", b)\n', 'f("a")\n'),
        ("f($0)\n", "a)  # why", "f(a)  # why\n", "f(a)\n"),
        ("f($0)\n", "a).g(b)", "f(a).g(b)\n", "f(a).g(b)\n"),
    ],
)
def test_only_clients_that_can_are_asked_to_replace(document, raw, replacing, inserting):
    assert accepted(document, raw) == replacing
    assert accepted(document, raw, can_replace=False) == inserting


@pytest.mark.parametrize(
    ("document", "raw", "wanted"),
    [
        ("def f(x):\n    z()\n    $0\n", "a()\n    b()\n\n    c()", "a()\n    b()"),
        ("def f(x):\n    $0\n", "a()\n\n    c()\n\nd()", "a()\n\n    c()"),
        (BODY + "    return x\n", "a()\n    b()", "a()"),
        ("def f(x):\n    x.go(1)\n    x.$0\n", "go(1)\n", "go(1)"),
        ("def f(x):\n    x.go(1234)\n    x.$0\n", "go(1234)\n", ""),
        ("def f(x):\n    g($0)\n    h()\n", "x, k(1\n    h()\n", ""),
    ],
)
def test_a_prefix_only_model_is_kept_on_a_shorter_lead(document, raw, wanted):
    assert suggested(document, raw, model_sees_suffix=False) == wanted


def test_a_statement_cut_off_before_its_semicolon_is_dropped():
    assert suggested("int f() {\n  int a = $0\n}\n", "g(1) + oth", "c", "length") == ""


def test_a_header_ends_the_suggestion_when_its_body_follows():
    assert suggested("if $0\n  a\nend\n", "ready\n  b\nend", "ruby") == "ready"


def test_a_loop_within_a_line_stops_streaming():
    sent, cleaned = decode(site_of("x = [$0]\n"), ["name, "] * 20, "length")
    assert cleaned.text == "".join(sent)
    assert cleaned.text.count("name") < 7


@pytest.mark.parametrize("sees_suffix", [True, False])
@pytest.mark.parametrize(
    ("language", "document", "raw"),
    [
        ("python", 'a = $0\nb = """x"""\n', '"""\none\n\ntwo\n"""'),
        ("java", "$0\nclass A {}\n/* B */\n", "/**\n * One.\n */"),
        ("python", "$0\n\n@fixture\ndef b(): ...\n", "@fixture\ndef a():\n    return 1"),
    ],
)
def test_look_alikes_below_do_not_end_a_suggestion(language, document, raw, sees_suffix):
    assert suggested(document, raw, language, model_sees_suffix=sees_suffix) == raw


def test_a_cut_off_comment_does_not_swallow_the_code_below():
    assert suggested("$0\nclass A {}\n/* B */\n", "/**\n * One.\n * Tw", "java", "length") == ""


def test_the_models_own_markers_end_it():
    assert suggested("x = $0\n", "1</s>2", markers=("</s>",)) == "1"


@pytest.mark.parametrize(
    ("document", "needed"),
    [
        ("x = $0\n", ["1", "\n"]),
        ("x = $0\n", ["1", "<|im_", "end|>"]),
        (BODY + "y = 1\n", ["a()", "\n", "def", " g"]),
        ("f($0).strip()\n", ["a", ").", "strip", "()"]),
    ],
)
def test_decoding_stops_at_the_first_token_that_tells(document, needed):
    sent, _ = decode(site_of(document), [*needed, "more", "\n", "more"])
    assert len(sent) == len(needed)


@pytest.mark.parametrize("sees_suffix", [True, False])
def test_the_first_line_streams_token_by_token(sees_suffix):
    tokens = ["g", "(", '"', "a", '"', ",", " x"]
    site = site_of("def f(x):\n    print($0)\n", model_sees_suffix=sees_suffix)
    sent, cleaned = decode(site, [*tokens, "))", "\n", "x"])
    assert sent[: len(tokens)] == tokens
    assert cleaned.text == 'g("a", x)'


def test_later_lines_stream_once_they_are_complete():
    pieces = ["a()", "\r", "\n    b(", ")", "\n", "    c("]
    sent, cleaned = decode(site_of(BODY, eol="\r\n"), pieces, "length")
    assert sent == ["a()", "", "", "", "\r\n    b()", ""]
    assert cleaned.text == "a()\r\n    b()"


def test_text_far_from_the_cursor_is_not_consulted():
    far = "x = 1\n" * 20_000
    assert suggested(f'"""({far}f($0)\n{far})', "a)") == "a"
