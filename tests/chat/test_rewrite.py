"""What becomes of a model's answer to an edit. `[[` and `]]` mark the selection."""

import pytest

from completion.base.errors import BadRequest
from completion.chat.editing.rewrite import rewritten
from completion.chat.focus import Focus

PYTHON = "def f(x):\n    first(x)\n[[    second(x)]]\n    third(x)\n"
MARKDOWN = "# A\n\n[[Run it:\n\n```sh\nmkae\n```\n\nThen wait.]]\n"
FIXED = "Run it:\n\n```sh\nmake\n```\n\nThen wait."


def focus_of(document, language="python"):
    start, end = document.index("[["), document.index("]]") - 2
    return Focus(document.replace("[[", "").replace("]]", ""), start, end, "a", language)


@pytest.mark.parametrize(
    ("document", "answer", "expected"),
    [
        (PYTHON, "<think>\n```\ndraft(x)\n```\n</think>\n```\nfinal(x)\n```", "    final(x)"),
        (PYTHON, "Try\n```\ndraft(x)\n```\n</think>\n\nfinal(x)", "    final(x)"),
        (PYTHON, "```\nsecond(x)\n```", "    second(x)"),
        (PYTHON, "```\n        second(x)\n```", "        second(x)"),
        ("[[if a:\n\tb()]]\n", "if a:\n    b()", "if a:\n    b()"),
        (PYTHON, "def f(x):\n    first(x)\n    new(x)\n    third(x)", "    new(x)"),
        (PYTHON, "first(x)\nnew(x)", "    new(x)"),
        ("go(1)\n[[go(1)\nb()]]\n", "go(1)\nc()", "go(1)\nc()"),
        ("f {\n  [[a();]]\n}\n", "if (b) {\n  a();\n}", "  if (b) {\n    a();\n  }"),
        ("f {\n  [[a();]]\n}\n", "  b();\n}", "  b();"),
        (
            "[[def f(): ...]]\n",
            '```python\ndef f():\n    """Use:\n    ```\n    f()\n    ```\n    """\n```\nDone.',
            'def f():\n    """Use:\n    ```\n    f()\n    ```\n    """',
        ),
        (MARKDOWN, f"Here:\n```markdown\n{FIXED}\n```\nEnjoy!", FIXED),
        (MARKDOWN, f"````\n{FIXED}\n```", FIXED),
        (MARKDOWN, FIXED, FIXED),
        (
            MARKDOWN.replace("```sh", "```"),
            f"```\n{FIXED.replace('sh', '')}\n```",
            FIXED.replace("sh", ""),
        ),
        ('"""\n[[It adds up teh lines]]\n"""\n', "It adds up the lines.", "It adds up the lines."),
        (PYTHON, "sorry = apology(x)", "    sorry = apology(x)"),
    ],
)
def test_this_is_proposed(document, answer, expected):
    assert rewritten(answer, focus_of(document).whole_lines(), "Change it.") == expected


def test_lines_can_be_moved_to_the_left():
    assert rewritten("second(x)", focus_of(PYTHON), "Dedent this.") == "second(x)"


@pytest.mark.parametrize(
    ("language", "answer"),
    [
        ("python", "I’m sorry, but I can’t help with that."),
        ("python", "```python\nThe code already does what you ask.\n```"),
        ("python", "Could you say more about what second(x) should do?"),
        ("python", "<think>It never ends"),
        ("markdown", "I cannot assist with this request."),
    ],
)
def test_talk_is_not(language, answer):
    with pytest.raises(BadRequest, match="wrote no code"):
        rewritten(answer, focus_of(PYTHON, language), "Change it.")
