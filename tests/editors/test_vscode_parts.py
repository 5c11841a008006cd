"""The parts of the extension that need no editor, run by Node as they are."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.editors.tools import EDITORS, program

pytestmark = pytest.mark.tools


def run(module, script, given):
    """`script` has the module as `part` and the input as `given`, and returns some JSON."""
    uri = (EDITORS / "vscode/src/chat" / module).as_uri()
    code = f"""const part = await import({json.dumps(uri)}), given = {json.dumps(given)};
        console.log(JSON.stringify((() => {{ {script} }})()));"""
    node = Path(program("code-server")).resolve().with_name("node")
    command = [node, "--experimental-strip-types", "--input-type=module"]
    done = subprocess.run(command, input=code, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", ["chat-1.json", "chats-2.json"])
def test_chats_of_every_version_are_kept(name):
    stored, latest = (
        json.loads((Path(__file__).parent / "formats" / each).read_text(encoding="utf-8"))
        for each in (name, "chats-2.json")
    )
    script = """const store = {get: (key) => given[key], update: (key, to) => given[key] = to};
        new part.History(store).switchTo();
        return given;"""
    later = {"chats.3": "of a later release"}
    assert run("history.ts", script, stored | later) == latest | later


# A text with `|` for the cursor, the code, and where that goes with what indentation.
INSERTIONS = [
    ("def f():\n    a()\n|\n    b()", "c()", "blank", "    "),
    ("def f():\n|\nx = 1", "c()", "blank", "    "),
    ("def f():\n    a()\n|\n\ndef g():", "c()", "blank", "    "),
    ("def f():\n    a()\n|\n\ndef g():", "def h(): ...", "blank", ""),
    ("def f():\n    a()\n\n|\nx = 1", "c()", "blank", ""),
    ("f() {\n\ta();\n\n|\n}", "c();", "blank", "\t"),
    ("def f():\n    a()\n  |", "c()", "blank", "  "),
    ("def f():\n    a()|", "c()", "below", "    "),
    ("def f():\n    al|pha()", "c()", "below", "    "),
    ("def f():|\n  a()", "c()", "below", "  "),
    ("    # It adds.|", "c()", "below", "    "),
    ("def f():\n|    a()", "c()", "above", "    "),
    ("f() {\n  a();\n|}", "c();", "above", "  "),
    ("x = |", "c()", "cursor", None),
    ("print(a, |)", "c()", "cursor", None),
    ("    return |", "c()", "cursor", None),
]


def test_inserted_code_gets_an_indented_line_unless_a_value_is_wanted():
    script = """return given.map(([drawn, code]) => {
        const above = drawn.split("|")[0].split("\\n");
        const cursor = {line: above.length - 1, character: above.at(-1).length};
        const lines = drawn.replace("|", "").split("\\n");
        const {side, indent} = part.insertionAt(lines, cursor, code, "    ");
        return [drawn, code, side, indent ?? null];
    });"""
    assert run("insertion.ts", script, INSERTIONS) == list(map(list, INSERTIONS))
