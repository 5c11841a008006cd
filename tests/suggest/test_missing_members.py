"""A suggestion is cut before a member that its receiver certainly lacks."""

import pytest

from completion.suggest.showing.missing_members import missing_member
from indexers.context import Members
from indexers.languages.scripting.python import PYTHON
from tests.support.running import serving
from tests.support.servers import fake_upstream


@pytest.mark.parametrize(
    ("prefix", "text", "missing"),
    [
        ("x = pool.", "give()", "pool.give"),
        ("x = ", "pool?.give + 1", "pool.give"),
        ("x = pool.", "take()", None),
        ("x = pool.", "giv", None),
        ("pool.", "give = 1", None),
        ("x = ", "'pool.give()'", None),
        ("pool.give(", "1)", None),
        ("", "pool.give = []\nf(pool.give)", None),
        ("", 'x = """Calls\npool.give()."""', None),
        ("", "x = 1\nif pool.give == 1:", "pool.give"),
        ("x = open.", "give()", None),
    ],
)
def test_a_member_is_missing_only_when_that_is_certain(prefix, text, missing):
    names = frozenset({"take"})
    members = {"pool": Members(names, (" take given ",)), "open": Members(names)}
    assert missing_member(prefix, text, members, PYTHON.dialect) == missing


@pytest.mark.parametrize(("base", "is_shown"), [("", False), ("(Unknown)", True)])
def test_an_invented_member_is_held_back_unless_a_base_may_have_it(tmp_path, base, is_shown):
    prefix = f"class Pool{base}:\n    def take(self): ...\n\ndef run(pool: Pool):\n    pool."
    with fake_upstream() as model, serving("--model", model.url, "--chat-model", "none") as server:
        model.script = ["acquire()"]
        body = {"segments": {"prefix": prefix, "suffix": "\n", "filepath": "a.py"}}
        assert (
            bool(server.http.post("/v1/completions", json=body).json()["choices"][0]["text"])
            == is_shown
        )
