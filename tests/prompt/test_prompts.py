import pytest
from hypothesis import given
from hypothesis import strategies as st

from completion.base.errors import MidlineError
from completion.base.settings import Settings
from completion.models.tokenizers.tokenizer import Marker, spelt_out
from completion.prompt.anchor import anchored_window, typed_since, without_closers
from completion.prompt.budget import Budget, least_context, make_budget
from completion.prompt.formats import (
    FORMATS,
    Fill,
    as_upstream_parts,
    format_for_upstream,
    format_for_vocabulary,
)
from completion.prompt.parsing import parse_template
from indexers import Snippet

IN_REPO = Fill("P", "S", "M", "b.py", "shop", [Snippet("a.py", "A", "")])


def as_upstream_text(format, fill):
    return spelt_out(as_upstream_parts(format, fill))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "qwen2.5-coder",
            "<|repo_name|>shop\n<|file_sep|>a.py\nA\n<|file_sep|>b.py\n"
            "<|fim_prefix|>P<|fim_suffix|>S<|fim_middle|>M",
        ),
        (
            "starcoder2",
            "<repo_name>shop<file_sep>a.py\nA\n<file_sep><fim_prefix>b.py\nP<fim_suffix>S<fim_middle>M",
        ),
        ("starcoder", "<fim_prefix># a.py\nA\n\n# b.py\nP<fim_suffix>S<fim_middle>M"),
        ("deepseek-coder", "<｜fim▁begin｜># a.py\nA\n\n# b.py\nP<｜fim▁hole｜>S<｜fim▁end｜>M"),
        ("codellama", "▁<PRE> # a.py\nA\n\n# b.py\nP▁<SUF>S▁<MID>M"),
        ("mellum", "<filename>a.py\nA\n<filename>b.py\n<fim_suffix>S<fim_prefix>P<fim_middle>M"),
        (
            "codegemma",
            "a.py\nA\n<|file_separator|>b.py\n<|fim_prefix|>P<|fim_suffix|>S<|fim_middle|>M",
        ),
        ("granite-4", "<|fim_prefix|># a.py\nA\n\n# b.py\nP<|fim_suffix|>S<|fim_middle|>M"),
        ("seed-coder", "<[fim-suffix]>S<[fim-prefix]># a.py\nA\n\n# b.py\nP<[fim-middle]>M"),
        ("codestral", "[SUFFIX]S[PREFIX] +++++ a.py\nA\n\n+++++ b.py\nPM"),
        ("prefix-only", "# a.py\nA\n\n# b.py\nPM"),
    ],
)
def test_each_family_has_its_layout(name, expected):
    assert spelt_out(FORMATS[name].render(IN_REPO)) == expected


@pytest.mark.parametrize("name", FORMATS)
def test_the_vocabulary_decides_the_format(name):
    markers = ["<|endoftext|>", "<filename>", *FORMATS[name].markers]
    assert format_for_vocabulary(markers, 98_304 if name == "mellum" else 49_152).name == name


@pytest.mark.parametrize(
    ("name", "markers", "expected"),
    [
        ("Qwen/Qwen3-Coder-30B-A3B-Instruct", None, "qwen2.5-coder"),
        ("ByteDance-Seed/Seed-Coder-8B-Base", None, "seed-coder"),
        ("codestral:22b", None, "codestral"),
        ("granite4:350m", None, "granite-4"),
        ("Mellum2-12B-A2.5B-Base", FORMATS["mellum"].markers, "mellum"),
        ("default", FORMATS["deepseek-coder"].markers, "deepseek-coder"),
        ("not-codellama", FORMATS["starcoder"].markers, "starcoder"),
        ("codellama:34b", (), "prefix-only"),
        ("gpt2", None, "prefix-only"),
    ],
)
def test_an_upstreams_vocabulary_outweighs_its_name(name, markers, expected):
    assert format_for_upstream(name, markers, 0).name == expected


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_a_file_cannot_spell_a_marker_to_an_upstream(format):
    spellings = [marker.lstrip("▁") for marker in (*format.markers, *format.endings)]
    text = " ".join(spellings)
    for part in as_upstream_parts(format, Fill(text, text, text)):
        assert isinstance(part, Marker) or not any(each in part for each in spellings)


def test_a_format_that_the_vocabulary_lacks_is_refused():
    with pytest.raises(MidlineError, match="needs <fim_prefix>"):
        format_for_vocabulary(["<|endoftext|>"], 100, "starcoder")


@pytest.mark.parametrize("name", [name for name in FORMATS if FORMATS[name].fills])
def test_a_templated_prompt_is_parsed_back(name):
    fill = Fill("def f():\n    ", "\nf()\n")
    assert parse_template(as_upstream_text(FORMATS[name], fill)) == fill
    assert parse_template("just <fim_prefix> text") is None


@pytest.mark.parametrize("name", ["qwen2.5-coder", "starcoder2", "mellum"])
def test_its_other_files_are_parsed_back_too(name):
    parsed = parse_template(as_upstream_text(FORMATS[name], IN_REPO))
    assert (parsed.prefix, parsed.path) == ("P", "b.py")
    assert [(snippet.path, snippet.text) for snippet in parsed.snippets] == [("a.py", "A\n")]


def count(text):
    return -(-len(text.encode()) // 3)


CODE = st.lists(
    st.sampled_from(["a", "bc", " ", "\n", "\n", ")", "🙂", "<|fim_middle|>", "x" * 90])
).map("".join)
BUDGETS = st.builds(
    Budget, st.integers(0, 60), st.integers(0, 30), st.just(0), st.integers(16, 64), st.just(8)
)


@given(CODE, CODE, BUDGETS)
def test_trimming_keeps_every_marker_and_the_text_at_the_cursor(prefix, suffix, budget):
    window, typed = anchored_window(prefix, suffix, budget, count)
    assert prefix.endswith(window.head + typed)
    assert (window.head + typed).endswith(prefix.rpartition("\n")[2][-4:])
    assert without_closers(suffix).startswith(window.tail)
    assert count(window.head) <= budget.prefix
    assert count(window.tail) <= budget.suffix
    assert count(typed) <= window.room
    parts = FORMATS["qwen2.5-coder"].render(Fill(window.head, window.tail, typed))
    assert len([part for part in parts if isinstance(part, Marker)]) == 3


@given(CODE, CODE, CODE, CODE, st.integers(0, 30), BUDGETS, st.booleans())
def test_a_held_window_never_shows_text_that_is_not_there(
    prefix, suffix, typed, later, cut, budget, before_newline
):
    window, at_first = anchored_window(prefix, suffix, budget, count, None, before_newline)
    if window.head:
        found = typed_since(window, prefix, suffix, True, count)
        assert found is not None and at_first.endswith(found)
    edits = [
        (prefix[: len(prefix) - cut] + typed, suffix),
        (typed + prefix, later),
        (prefix[cut:], suffix),
    ]
    for new_prefix, new_suffix in edits:
        if (since := typed_since(window, new_prefix, new_suffix, True, count)) is not None:
            assert new_prefix.endswith(window.head + since)
            assert without_closers(new_suffix).startswith(window.tail)


def test_a_window_holds_through_closers_new_lines_and_a_sliding_client():
    lines, budget = (
        [f"value_{n} = compute({n})\n" for n in range(40)],
        Budget(900, 100, 0, 64, 8, 8),
    )
    window, _ = anchored_window("".join(lines[:20]), "\nend()\n", budget, count)
    typed = 'x = 1\nprint("a'
    assert typed_since(window, "".join(lines[1:20]) + typed, '")\nend()\n', False, count) == typed
    assert typed_since(window, "".join(lines[1:20]) + typed, "\nend()\n", True, count) is None
    assert typed_since(window, "".join(lines[:20]) + typed, " + 1\nend()\n", True, count) is None


@pytest.mark.parametrize("context_size", [128, 256, 1024, 4096])
@pytest.mark.parametrize("speed", [50, 400, None])
def test_automatic_budgets_fit_the_slot(context_size, speed):
    budget = make_budget(Settings(), context_size, speed, fills=True)
    assert budget.prefix + budget.suffix + budget.repo + budget.typed + budget.answer < context_size


def test_budgets_that_cannot_fit_are_refused_at_the_start():
    with pytest.raises(MidlineError, match="--context-size is 512"):
        least_context(Settings(context_size=512, max_tokens=512))
