import gzip
import json

import pytest

from completion.evaluation.keys import Typed, retype
from completion.evaluation.run import attempt
from completion.evaluation.scoring import Outcome, edit_distance, fit_threshold, summarise
from completion.evaluation.tasks import Task, tasks_from
from completion.models.tokenizers.tokenizer import spelt_out
from completion.suggest.request import Suggestion
from tests.support.running import midline, service_for
from tests.support.servers import fake_upstream

pytestmark = pytest.mark.slow


def test_a_humaneval_file_is_scored(tmp_path):
    answers = ["    return a + b\n", "    return a - b\n"]
    rows = [
        {"prompt": "def f(a, b):\n", "suffix": "", "canonical_solution": each} for each in answers
    ]
    (path := tmp_path / "tasks.jsonl.gz").write_bytes(
        gzip.compress("\r\n".join(map(json.dumps, rows)).encode())
    )
    with fake_upstream() as upstream:
        upstream.script = answers[:1]
        done = midline("eval", path, "--model", upstream.url, "--json")
    figures = json.loads(done.stdout)
    assert (figures["tasks"], figures["exact_match"], figures["shown"]) == (2, 0.5, 1)
    assert (figures["edit_similarity"], figures["syntax_errors_shown"]) == (
        pytest.approx(23 / 24),
        0,
    )
    assert "Evaluating" in done.stderr


@pytest.mark.parametrize(
    ("belief", "n_keys", "n_wrong"),
    [("total = 1", 1, 0), ("total = 2", 4, 1), ("total = 1 + 1", 3, 1), ("", 9, 0)],
    ids=["the line", "two words", "too long", "silent"],
)
async def test_a_typist_takes_right_lines_and_words_with_one_key(belief, n_keys, n_wrong):
    class Believer:
        async def suggest(self, request):
            agrees = belief.startswith(request.prefix)
            return Suggestion(belief.removeprefix(request.prefix) if agrees else "")

    typed = await retype(Believer(), Task("", "\n", "total = 1"))
    assert typed == Typed(9, n_keys, n_wrong)


def test_keys_saved_come_with_an_interval(tmp_path):
    (tmp_path / "a.py").write_text("first = 12345\n\n\nsecond = 6789\n")
    with fake_upstream() as upstream:
        upstream.script = ["first = 12345"]
        figures = json.loads(
            midline("eval", tmp_path, "--model", upstream.url, "--keys", "--json").stdout
        )
    assert figures["keys_saved"] == pytest.approx(12 / 26)
    assert figures["keys_saved_at_least"] < figures["keys_saved"] < figures["keys_saved_at_most"]


def test_fitting_on_a_repository_saves_a_threshold_that_the_next_run_uses(
    smol, tmp_path, session_home
):
    (tmp_path / "table.py").write_text("".join(f"value_{n} = compute(table)\n" for n in range(40)))
    flags = "--model", smol, "--prefix-tokens", 48, "--repo-tokens", 0, "--json"
    try:
        fitted = json.loads(midline("eval", tmp_path, *flags, "--tasks", 30, "--fit").stdout)
        later = json.loads(midline("eval", tmp_path, *flags, "--tasks", 1).stdout)
    finally:
        (session_home / "confidence.json").unlink()
    assert fitted["exact_match"] > 0.7
    assert later["threshold"] == fitted["threshold"] > 0.05


@pytest.mark.parametrize("cut", ["anywhere", "line", "mid-word"])
def test_tasks_are_seeded_and_add_up_to_the_file(tmp_path, real_sources, cut):
    (tmp_path / "é a.py").write_text(real_sources[3], encoding="utf-8-sig", newline="\r\n")
    tasks = tasks_from(tmp_path, 20, 1, cut)
    assert tasks == tasks_from(tmp_path, 20, 1, cut) != tasks_from(tmp_path, 20, 2, cut)
    for task in tasks:
        assert task.prefix + task.answer + task.suffix == real_sources[3]
        assert cut != "mid-word" or (task.prefix[-1] + task.answer[0]).isalpha()


def test_the_gate_is_scored_and_fitted():
    def outcome(exact, confidence):
        return Outcome(True, exact, 1, confidence, False, False, False, 1)

    outcomes = [outcome(True, n / 100) for n in range(1, 101)] + [outcome(False, 0.001)] * 100
    figures = summarise(outcomes, fit_threshold(outcomes))
    assert (figures["exact_kept"], figures["precision_shown"]) == (0.95, 1)
    assert figures["precision_without_gate"] == 0.5
    assert fit_threshold(outcomes[:5]) is None
    assert edit_distance("kitten", "sitting") == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [(".", "no source files"), ("a.txt", "not a HumanEval"), ("b", "There is no")],
)
def test_unusable_paths_are_explained(tmp_path, name, message):
    (tmp_path / "a.txt").write_text("hello")
    assert message in midline("eval", tmp_path / name).stderr


async def test_held_measures_the_prompt_of_someone_who_typed_the_lines_above(tiny_fim, monkeypatch):
    task, prompts = Task("a = 1\r\nif a:\r\n    b = 2\r\n    c = ", "\r\n", "3", "a.py"), []
    monkeypatch.setattr(
        "completion.evaluation.run.judge", lambda _, made, __: prompts.append(made.prompt)
    )
    async with service_for(tiny_fim, max_tokens=1) as service:
        for held in (0, 2, 9):
            await attempt(service.suggester, task, held=held)
    typed = [spelt_out(prompt).rpartition("<|fim_middle|>")[2] for prompt in prompts]
    # This tokenizer joins a newline to the indentation after it, so the anchor is before both.
    assert typed == ["\n    c = ", "\n    b = 2\n    c = ", task.prefix.replace("\r", "")]
