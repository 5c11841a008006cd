"""The benchmark's own logic: its truth, its cuts and its baselines."""

import pytest

from bench.context.baselines import baselines
from bench.context.scale import grow
from bench.context.tasks import first_use_tasks, random_line_tasks
from indexers import Context, Snippet
from tests.indexers.project import count_tokens, text_of

FIXTURE = '''
    //- shop/prices.py
    def net_price(gross):
        return gross / 1.2
    class Text:
        def close(self): pass
        def word_count(self): pass
    //- shop/main.py
    from typing import Text
    from .prices import net_price
    def run(gross, file: Text):
        """Calls net_price(gross)."""
        total = net_price(gross, only_here)
        file.close()
        return net_price(total), file.word_count()
'''


@pytest.fixture
def tasks(project):
    project.index(FIXTURE)
    return sorted(first_use_tasks(project.root, 10), key=lambda task: task.cursor)


def test_only_first_uses_of_the_projects_own_definitions_are_cut(tasks):
    assert [(task.answer, task.target.path) for task in tasks] == [
        ("net_price(gross, only_here)", "shop/prices.py"),
        ("word_count()", "shop/prices.py"),
    ]
    start = tasks[0].at_line_start()
    assert start.answer == "total = net_price(gross, only_here)"
    assert start.text[start.cursor - 5 :].startswith("\n    \n    file.close()")


def test_a_use_or_a_namesake_is_not_the_definition(tasks):
    def serves(path, text):
        return tasks[0].is_served_by(Context((Snippet(path, text, ""),)))

    assert serves("shop/prices.py", "def net_price(gross): ...")
    assert not serves("shop/prices.py", "x = net_price(gross)\ndef net_price_2(): ...")
    assert not serves("other.py", "def net_price(gross): ...")


def test_no_retriever_leaks_the_cut_line_or_overspends(project, tasks):
    for name, retriever in {"Midline": project.repositories, **baselines(project.root)}.items():
        context = retriever.retrieve(tasks[0].query(), 100, count_tokens)
        assert "only_here" not in text_of(context)
        assert sum(count_tokens(f"{s.path}\n{s.text}") + 3 for s in context.snippets) <= 100
        assert context.path == "shop/main.py"
        assert tasks[0].is_served_by(context) == (name in ("Midline", "BM25"))


def test_random_lines_are_seeded_and_restore_the_file(project, tasks):
    lines = random_line_tasks(project.root, 4, seed=3)
    assert lines == random_line_tasks(project.root, 4, seed=3) and len(lines) == 4
    for task in lines:
        restored = task.text[: task.cursor] + task.answer + task.text[task.cursor :]
        assert restored == (project.root / task.path).read_text(encoding="utf-8")


def test_a_grown_repository_has_the_size_asked_for_and_new_names(project, tasks, tmp_path):
    (copy,) = grow(tmp_path / "grown", [project.root], 7, seed=0)
    assert len(list((tmp_path / "grown").rglob("*.py"))) == 7
    names = {task.target.name for task in first_use_tasks(copy, 10)}
    assert len(names) == 2 and names.isdisjoint({"net_price", "word_count"})
