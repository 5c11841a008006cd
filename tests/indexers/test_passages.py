"""How files are cut for a search, and what is known of them by their paths."""

import textwrap
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexers.search.kinds import Kind, kind_of
from indexers.search.overview import has_subject, is_broad, map_of
from indexers.search.passages import passages_of


def cut(path, text):
    """Each passage's name, with its first and last lines."""
    lines = (text := textwrap.dedent(text)).split("\n")
    return [
        (each.name, lines[each.start].strip(), lines[each.end - 1].strip())
        for each in passages_of(path, text)
    ]


def test_a_definition_has_its_comment_and_no_licence_or_import_is_a_passage():
    assert cut(
        "Cart.java",
        """\
        /*
         * Copyright 2020. Licensed under the usual terms.
         */
        package shop;
        import java.util.List;

        /** What a customer buys. */
        class Cart {
            List<Item> items;

            /** In cents. */
            @Override
            int total() {
                return 0;
            }
        }
        """,
    ) == [
        ("Cart", "/** What a customer buys. */", "List<Item> items;"),
        ("Cart.total", "/** In cents. */", "}"),
    ]


def test_prose_is_cut_at_headings_that_are_not_in_code():
    text = "Intro\n# Install\n```sh\n# as root\n```\n\nUse\n---\nRun it.\n"
    assert cut("README.md", text) == [
        ("", "Intro", "Intro"),
        ("Install", "# Install", "```"),
        ("Use", "Use", "Run it."),
    ]


def test_a_long_function_is_cut_between_statements_and_knows_its_whole():
    text = "def long():\n" + "    if a:\n        b()\n        c()\n\n" * 30
    passages = passages_of("a.py", text)
    assert len(passages) > 3
    assert {text.split("\n")[each.start] for each in passages[1:]} == {"    if a:"}
    assert {(each.name, each.whole_start, each.whole_end) for each in passages} == {
        ("long", 0, 120)
    }


LINES = ["", "def f():", "class A:", "    x = '🙂'", "\tcall(", "}", "# Title", "```", "a" * 3000]


@settings(max_examples=150)
@given(
    st.sampled_from(["a.py", "a.md", "a.ts", "a.conf"]),
    st.lists(st.sampled_from(LINES), max_size=90),
)
def test_passages_are_short_and_hold_every_line_with_a_word_once(path, lines):
    passages = passages_of(path, "\n".join(lines))
    assert all(one.end <= other.start for one, other in pairwise(passages))
    for each in passages:
        assert each.whole_start <= each.start < each.end <= min(each.whole_end, each.start + 30)
    held = {number for each in passages for number in range(each.start, each.end)}
    assert held >= {number for number, line in enumerate(lines) if any(map(str.isalpha, line))}


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        (Kind.SOURCE, "src/contest.py src/main/java/org/samples/Latest.java db/schema.sql a.vue"),
        (Kind.CONFIGURATION, "Dockerfile .github/workflows/ci.yml pom.xml requirements.txt"),
        (Kind.DOCUMENTATION, "README.md docs/a.rst doc/fd.1 tests/README.md"),
        (Kind.TEST, "tests/a.py a_test.go ui/a.spec.ts src/CartTests.java test_a.py conftest.py"),
        (Kind.HISTORY, "CHANGELOG.md LICENSE docs/release-notes.md"),
        (Kind.DATA, "tests/fixtures/page.html logo.svg src/lang/de.json messages_de.properties"),
        (Kind.THIRD_PARTY, "gradlew mvnw.cmd third_party/z/z.c dist/app.js"),
    ],
)
def test_kinds(kind, paths):
    assert {path: kind_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), kind)


@pytest.mark.parametrize(
    ("question", "broad", "with_subject"),
    [
        ("Give me an overview", True, False),
        ("What does this project do?", True, False),
        ("How is the codebase organised?", True, False),
        ("Explain this repo to me", True, False),
        ("Give me an overview of billing", True, True),
        ("What does the app do when a payment fails?", False, True),
        ("Explain the library loader", False, True),
    ],
)
def test_broad_questions(question, broad, with_subject):
    assert (is_broad(question), has_subject(question)) == (broad, with_subject)


def test_a_map_has_as_much_detail_as_fits():
    paths = ["README.md", "logo.svg", "tests/test_a.py"]
    paths += [f"src/com/shop/{part}/{name}.java" for part in ("cart", "pay") for name in "AB"]
    assert map_of(paths, lambda text: True).split("\n") == [
        "./: README.md",
        "src/com/shop/cart/: A.java, B.java",
        "src/com/shop/pay/: A.java, B.java",
        "tests/: 1 file",
    ]
    assert "src/com/shop/: 4 files" in map_of(paths, lambda text: len(text) < 60)
    assert map_of(paths, lambda text: False) == ""
