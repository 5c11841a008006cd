"""Freeing disk space, and never what is in use or another program's."""

import os
import shutil
import time

import pytest

from completion.upkeep import pruning
from tests.indexers.project import write
from tests.support.gguf_layouts import write_gguf
from tests.support.running import midline, serving
from tests.support.servers import fake_hub

pytestmark = pytest.mark.slow


def kinds():
    return sorted(item.kind for item in pruning.stored_items())


def test_what_is_stale_goes_and_what_is_in_use_stays(home, tiny, tmp_path):
    for name in ("kept", "gone", "theirs"):
        write(tmp_path / name, {"a.py": "x = 1\n"})
    midline("index", tmp_path / "gone")
    shutil.rmtree(tmp_path / "gone")
    write(home / "graphs", {f"{'0' * 20}-cpu-v1/weights": "old", "notes.txt": "mine"})
    (home / "graphs" / f"{'1' * 20}-cpu-v1").symlink_to(tmp_path / "theirs")
    flags = "--model", "me/tiny", "--chat-model", "none", "--device", "cpu"
    with (
        fake_hub({"me/tiny": tiny}) as hub,
        serving(*flags, "--repo", tmp_path / "kept", env={"HF_ENDPOINT": hub.url}) as server,
    ):
        server.wait_for_log("Indexed")
        before = kinds()
        assert "to remove: its folder is gone" in midline("prune", "--dry-run").stdout
        assert kinds() == before
        long_ago = time.time() - 40 * 86400
        for path in home.glob("*/*"):
            os.utime(path, (long_ago, long_ago), follow_symlinks=False)
        done = midline("prune", "tiny")
        assert "me/tiny is in use" in done.stderr and "made by an earlier release" in done.stdout
        assert kinds() == ["graph", "index", "model"]
        assert server.complete().status_code == 200
    assert (tmp_path / "theirs" / "a.py").exists() and (home / "graphs" / "notes.txt").exists()
    assert "no one model called" in midline("prune", "../graphs").stderr
    assert midline("prune", "me/tiny").returncode == 0
    assert not {"graph", "model"} & set(kinds())


def test_unasked_only_caches_go_and_only_for_their_age(home, tmp_path):
    old, new = (f"graphs/{digit * 20}-cpu-v1" for digit in "01")
    write(home, {f"{name}/file": "" for name in (old, new, "models/a--b", "runtimes/cuda")})
    for name in (old, "models/a--b", "runtimes/cuda"):
        os.utime(home / name, (0, 0))
    pruning.remove_unused()
    assert kinds() == ["graph", "model", "runtime"] and (home / new).exists()


def test_what_was_made_of_a_deleted_gguf_file_goes(home, tiny, tmp_path):
    path = write_gguf(tiny, tmp_path / "a.gguf")
    with serving("--model", path, "--chat-model", "none", "--device", "cpu"):
        pass
    midline("prune")
    assert kinds() == ["graph", "tokenizer"]
    path.unlink()
    assert midline("prune").stdout.count("removed: its model is gone") == 2
    assert kinds() == []


def test_marks_end_with_their_process_whoever_has_its_id_now(home):
    graph = home / "graphs" / f"{'0' * 20}-cpu-v1"
    write(home, {f"graphs/{graph.name}/weights": "", f"in-use/{os.getpid()}": f"{graph}\0"})
    assert "removed" in midline("prune").stdout
    assert not graph.exists() and not list((home / "in-use").iterdir())
