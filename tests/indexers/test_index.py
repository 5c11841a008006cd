import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from indexers import Repositories, system
from indexers.index.database import IndexFiles
from indexers.index.update import update_index
from tests.indexers.project import commit_all, git, text_of, write

MODULES = {f"pkg/m{n}.py": f"def function_{n}(value):\n    return value.size\n" for n in range(40)}
CHECKOUT = Path(__file__).parents[2]


def files_of(project):
    return IndexFiles(project.root, project.state)


def select(database, query):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return sorted(connection.execute(query), key=repr)


def stored(project):
    """The path and name of each stored definition."""
    query = "SELECT path, name FROM definitions JOIN files ON id = file_id"
    return select(files_of(project).database, query)


def contents(files):
    """Everything in an index, free of row ids."""
    with contextlib.closing(sqlite3.connect(files.database)) as connection:
        connection.execute(
            "CREATE VIRTUAL TABLE temp.t USING fts5vocab(main, chunk_terms, instance)"
        )
        queries = (
            "SELECT path, digest, skipped FROM files",
            "SELECT path, name, header FROM definitions LEFT JOIN files ON id = file_id",
            "SELECT path, backwards FROM modules LEFT JOIN files ON id = file_id",
            "SELECT path, text FROM chunks LEFT JOIN files ON files.id = chunks.id >> 16",
            "SELECT path, term FROM t LEFT JOIN files ON id = doc >> 16",
            "SELECT * FROM usage",
            "SELECT * FROM totals",
        )
        return [sorted(connection.execute(query), key=repr) for query in queries]


def assert_equals_a_fresh_index(project):
    fresh = IndexFiles(project.root, project.state.with_name("fresh"))
    shutil.rmtree(fresh.state_dir, ignore_errors=True)
    update_index(fresh, [""], lambda _: None, lambda: False)
    assert contents(files_of(project)) == contents(fresh)


def start_python(code, project):
    preamble = (
        "import os, sys; from pathlib import Path; from indexers import Repositories\n"
        "root, state = map(Path, sys.argv[1:])\n"
    )
    command = [sys.executable, "-c", preamble + code, project.root, project.state]
    return subprocess.Popen(command, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_only_changed_content_is_parsed_again(project):
    assert project.index(MODULES).n_changed == 40
    os.utime(project.root / "pkg/m1.py", (5, 5))
    assert project.index().n_changed == 0
    assert project.index({"pkg/m2.py": "def other(): pass\n"}).n_changed == 1
    assert project.reports[-1].finished and project.reports[-1].n_indexed == 40


def test_an_edit_within_one_tick_of_the_clock_is_seen(project):
    project.index({"a.py": "def aaa(): pass\n"})
    before = (project.root / "a.py").stat()
    write(project.root, {"a.py": "def bbb(): pass\n"})
    os.utime(project.root / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    project.index()
    assert stored(project) == [("a.py", "bbb")]


def test_any_sequence_of_updates_equals_a_fresh_index(project):
    generator = random.Random(0)
    paths = ["a.py", "b.ts", "d/a.py", "d/e/c.py", "d.py", "d0/x.py"]
    texts = ["def one(a):\n    a.b()\n", "class Two: pass\n" * 12, "", b"\0\1\2", "x = oneTwo"]
    project.index({"keep.py": ""})
    for _ in range(40):
        scope = generator.choice(paths)
        if generator.random() < 0.7:
            write(project.root, {scope: generator.choice(texts)})
        elif "/" in scope:
            scope = scope.rpartition("/")[0]
            shutil.rmtree(project.root / scope, ignore_errors=True)
        else:
            (project.root / scope).unlink(missing_ok=True)
        update_index(files_of(project), [scope], lambda _: None, lambda: False)
        assert_equals_a_fresh_index(project)


@pytest.mark.parametrize("inotify", sorted({False, system.HAS_INOTIFY}))
@pytest.mark.slow
def test_the_watcher_follows_saves_renames_deletions_and_branches(project, monkeypatch, inotify):
    def expect(*definitions):
        project.wait_until(lambda: stored(project) == list(definitions))

    monkeypatch.setattr(system, "HAS_INOTIFY", inotify)
    root = project.root
    write(root, {"pkg/a.py": "def on_main(): pass\n"})
    commit_all(root)
    project.watch()
    expect(("pkg/a.py", "on_main"))
    git(root, "switch", "-qc", "topic")
    write(root, {"pkg/a.py": "def saved(): pass\n", "new/deep/b.py": "def added(): pass\n"})
    expect(("new/deep/b.py", "added"), ("pkg/a.py", "saved"))
    (root / "new").rename(root / "moved")
    shutil.rmtree(root / "pkg")
    expect(("moved/deep/b.py", "added"))
    write(root, {"moved/deep/b.py": "def edited(): pass\n"})
    expect(("moved/deep/b.py", "edited"))
    git(root, "add", "-A")
    git(root, "commit", "-qm", "topic")
    git(root, "switch", "-q", "main")
    expect(("pkg/a.py", "on_main"))
    write(root, {"pkg/a.py": "def in_a_remade_folder(): pass\n"})
    expect(("pkg/a.py", "in_a_remade_folder"))
    write(root, {".gitignore": "pkg/\n"})
    expect()
    assert_equals_a_fresh_index(project)


def test_adding_twice_starts_one_thread_and_closing_ends_it(project):
    def n_threads():
        return sum(thread.name == "midline-index" for thread in threading.enumerate())

    before = n_threads()
    project.watch()
    project.repositories.add(project.root / ".." / "shop", shared=True)
    assert (len(project.repositories.status()), n_threads()) == (1, before + 1)
    project.repositories.close()
    for thread in threading.enumerate():
        if thread.name == "midline-index":
            thread.join(30)
    assert n_threads() == 0


def test_retrieval_goes_on_while_another_process_holds_the_index(project):
    project.index(MODULES)
    with FileLock(files_of(project).lock), sqlite3.connect(files_of(project).database) as other:
        other.execute("DELETE FROM definitions")
        project.repositories.add(project.root, shared=False)
        context = project.ask("main.py", "from pkg.m3 import function_3\n$0")
        other.rollback()
    other.close()
    assert "def function_3(value): ..." in text_of(context)
    assert context.notes == ("shop is still being indexed.",)


def test_a_kill_in_the_middle_of_a_write_needs_no_repair(project):
    write(project.root, MODULES)
    code = """
from indexers.index import update
update._COMMIT_SECONDS = update._REPORT_SECONDS = -1
def report(status):
    if status.n_done == 20:
        update._COMMIT_SECONDS = 1000
    if status.n_done == 30:
        print(flush=True)
        sys.stdin.read()
Repositories(state, report).index(root)
"""
    with start_python(code, project) as process:
        process.stdout.readline()
        process.kill()
    status = project.index()
    assert (status.problem, status.n_indexed, status.n_changed) == (None, 40, 19)
    assert_equals_a_fresh_index(project)


def test_two_processes_at_once_do_the_work_once(project):
    write(project.root, MODULES)
    code = "s = Repositories(state).index(root); print(s.n_changed, s.n_indexed, s.problem)"
    processes = [start_python(code, project) for _ in range(2)]
    outputs = sorted(process.communicate()[0].decode().strip() for process in processes)
    assert outputs == ["0 40 None", "40 40 None"]
    assert_equals_a_fresh_index(project)


@pytest.mark.parametrize("ending", ["kill", "close"])
def test_the_child_runs_at_low_priority_and_never_outlives_its_parent(project, ending):
    project.index(MODULES)
    code = """
import psutil, time
repositories = Repositories(state)
repositories.add(root, shared=True)
me = psutil.Process()  # 64 is Windows' idle class.
while not (low := [child for child in me.children() if child.nice() in (19, 64)]):
    time.sleep(0.02)
print(low[0].pid, flush=True)
sys.stdin.readline()
repositories.close()
sys.stdin.readline()
"""
    # The lock keeps the child waiting for as long as the test needs.
    with FileLock(files_of(project).lock), start_python(code, project) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        if ending == "kill":
            parent.kill()
        else:
            parent.stdin.write(b"\n")
            parent.stdin.flush()
        with contextlib.suppress(psutil.NoSuchProcess):
            for _ in range(600):
                if child.status() == psutil.STATUS_ZOMBIE:
                    break
                threading.Event().wait(0.05)
            assert child.status() == psutil.STATUS_ZOMBIE


def overwrite(database, start, end=None):
    data = bytearray(database.read_bytes())
    data[start:end] = b"\xa5" * len(data[start:end])
    database.write_bytes(data)


DAMAGE = {
    "not a database": lambda database: overwrite(database, 0),
    "pages overwritten": lambda database: overwrite(database, 8192),
    "cut short": lambda database: database.write_bytes(database.read_bytes()[:5000]),
    "emptied": lambda database: database.write_bytes(b""),
    "another format": lambda database: select(database, "PRAGMA user_version = 999"),
    "a table gone": lambda database: select(database, "DROP TABLE usage"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_rebuilt(project, damage):
    project.index(MODULES)
    DAMAGE[damage](files_of(project).database)
    assert project.ask("main.py", "from pkg.m3 import function_3\n$0").snippets == ()
    status = project.index()
    assert (status.problem, status.n_changed) == (None, 40)
    assert_equals_a_fresh_index(project)


def test_flipped_bytes_never_raise(project):
    project.index(
        MODULES | {"cart.py": "from pkg import m1\nclass Cart(m1.Base):\n    size: int\n"}
    )
    database = files_of(project).database
    intact = database.read_bytes()
    used = [at for at, byte in enumerate(intact) if byte]
    generator = random.Random(0)
    text = "from cart import *\nfrom pkg.m3 import function_3\nvalue = Cart()\nvalue.size\n$0"
    for attempt in range(int(os.environ.get("NF", 25))):
        files_of(project).discard()
        damaged = bytearray(intact)
        for at in generator.sample(used, 20):
            damaged[at] = generator.choice([0, 1, generator.randrange(256)])
        database.write_bytes(damaged)
        assert project.ask("main.py", text).path == "main.py"
        assert project.index({"pkg/m3.py": f"def function_3(v{attempt}): pass"}).problem is None


def test_a_watched_index_repairs_itself_when_a_query_meets_damage(project):
    write(project.root, MODULES)
    project.watch()
    with FileLock(files_of(project).lock):
        DAMAGE["a table gone"](files_of(project).database)
        text = "from pkg.m3 import function_3\n$0"
        assert "could not be read" in project.ask("main.py", text).notes[0]
    project.wait_until(lambda: "def function_3" in text_of(project.ask("main.py", text)))


def test_problems_are_sentences(project, tmp_path):
    assert project.repositories.index(tmp_path / "missing").problem.endswith("is not a folder.")
    write(tmp_path, {"file": ""})
    status = Repositories(tmp_path / "file" / "state").index(project.root)
    assert status.finished and status.problem.startswith(f"Cannot index {project.root}: ")


def test_the_index_does_not_index_itself(project):
    write(project.root, {"a.py": ""})
    status = Repositories(project.root / "state").index(project.root)
    assert (status.n_indexed, status.skipped) == (1, {"ignored": 1})


def test_processes_with_different_hash_seeds_choose_the_same_context(project, monkeypatch):
    project.index(MODULES)
    code = """
from indexers import Query
repositories = Repositories(state)
repositories.index(root)
text = "from pkg import m1, m2, m3\\ndef function_x(value):\\n    size = value.size\\n    "
print(repositories.retrieve(Query(text, len(text), str(root / "main.py")), 300, len))
"""
    outputs = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        outputs.add(start_python(code, project).communicate()[0])
    assert len(outputs) == 1 and b"def function_" in outputs.pop()


def test_importing_the_package_loads_nothing_heavy(project):
    code = (
        "print([m for m in sys.modules if m.startswith(('tree_s', 'sqlite_u', 'watchf', 'compl'))])"
    )
    assert start_python(code, project).communicate()[0].strip() == b"[]"
