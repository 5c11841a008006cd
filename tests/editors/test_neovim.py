import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.editors.tools import EDITORS, NEXT_EDIT_FILES, assert_completed, program
from tests.indexers.project import write
from tests.support.running import midline, serving, wait_for
from tests.support.servers import HANG, fake_upstream

pytestmark = pytest.mark.tools


def neovim(folder, environment, *commands):
    private = {f"XDG_{kind}_HOME": str(folder) for kind in ("STATE", "DATA", "CONFIG")}
    flags = ["--headless", "--clean", "-n", "--cmd", "lua vim.opt.rtp:prepend(vim.env.PLUGIN)"]
    return subprocess.run(
        [program("nvim"), *flags, *(part for each in commands for part in ("-c", each))],
        env=environment | private | {"PLUGIN": str(EDITORS / "neovim")},
        cwd=Path(__file__).parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=400,
    )


def with_midline(variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path} | variables


def test_neovim_accepts_suggestions_across_a_restart_and_edits(local_server, source, tmp_path):
    environment = local_server.environment | {"SOURCE": str(source)}
    done = neovim(tmp_path, environment, "luafile neovim.lua")
    assert "PASS" in done.stdout, done.stderr
    assert_completed(source)
    assert "The server is ready." in done.stdout
    assert re.search(r"completion: .+ on cpu \(ready\)", done.stdout)


def test_ghost_text_comes_while_typing_steadily_and_grows_with_no_key(source, tmp_path):
    with fake_upstream() as model, serving("--model", model.url, "--chat-model", "none") as server:
        model.script = ["alpha ", go_on := threading.Event(), "+ beta"]
        seen = tmp_path / "seen"
        environment = os.environ | {"MIDLINE_SERVER": server.url, "SOURCE": str(source)}
        environment |= {"PYTHON": sys.executable, "SEEN": str(seen)}
        with ThreadPoolExecutor() as pool:
            running = pool.submit(neovim, tmp_path, environment, "luafile neovim_growth.lua")
            wait_for(lambda: seen.exists() or running.done())
            go_on.set()
    assert "PASS" in running.result().stdout, running.result().stderr


def test_a_missing_program_is_explained(local_server, tmp_path):
    setup = "lua require('midline').setup({cmd = {'no-such-midline'}})"
    done = neovim(tmp_path, local_server.environment, setup, "qall!")
    assert 'Cannot find no-such-midline. Run "midline install neovim"' in done.stderr


def test_a_server_that_cannot_start_says_why(local_server, home, source, tmp_path):
    broken = {"MIDLINE_HOME": str(home), "MIDLINE_DEVICE": "abacus", "SOURCE": str(source)}
    done = neovim(
        tmp_path,
        local_server.environment | broken,
        "lua require('midline').setup(); vim.cmd.edit(vim.fn.fnameescape(vim.env.SOURCE))",
        "lua vim.wait(120000, function() return vim.fn.execute('messages'):find('abacus') end)",
        "checkhealth midline",
        "lua vim.wait(9000, function() return vim.bo.filetype == 'checkhealth' end)",
        "lua io.write(table.concat(vim.fn.getline(1, '$')))",
        "qall!",
    )
    assert "MIDLINE_DEVICE must be" in done.stderr and "MIDLINE_DEVICE must be" in done.stdout
    assert "exit code" not in done.stderr
    assert "traceback" not in done.stderr


@pytest.mark.parametrize("client", ["own", "sidekick"])
def test_next_edits_are_shown_reached_and_made(source, tmp_path, client):
    write(source.parent, NEXT_EDIT_FILES)
    with serving("--model", "none", "--chat-model", "none", "--repo", source.parent) as server:
        wait_for(lambda: server.health()["indexes"][0]["finished"])
        environment = {"MIDLINE_SERVER": server.url, "SOURCE": str(source), "CLIENT": client}
        done = neovim(tmp_path, with_midline(environment), "luafile neovim_next_edit.lua")
        assert "PASS" in done.stdout, done.stderr
        assert server.http.get("/dashboard.json").json()["edits"]["rename"]["accepted"] == 2


def test_it_is_installed_and_has_keys_chat_a_status_and_help(source, tmp_path):
    own = {f"XDG_{kind}_HOME": str(tmp_path / "my home") for kind in ("STATE", "DATA", "CONFIG")}
    install = "install", "neovim", "--editor", program("nvim")
    assert all("Wrote" in midline(*install, env=own).stdout for _ in range(2))
    with (
        fake_upstream() as model,
        fake_upstream() as chat_model,
        serving("--model", model.url, "--chat-model", chat_model.url) as server,
    ):
        model.script = ["alpha + beta\ngamma()"]
        chat_model.script = ["It adds\nup", HANG]
        done = subprocess.run(
            [program("nvim"), "--headless", "-n", "-c", "luafile neovim_keys.lua"],
            env=os.environ | own | {"MIDLINE_SERVER": server.url, "SOURCE": str(source)},
            cwd=Path(__file__).parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=400,
        )
        assert "PASS" in done.stdout, done.stderr
        assert chat_model.hung_up.wait(60)
        assert "Selected in" in chat_model.requests[1][1]["messages"][1]["content"]
    midline(*install, "--remove", env=own)
    site = tmp_path / "my home" / "nvim" / "site"
    assert not [path for path in site.rglob("*") if path.is_file() and path.read_bytes()]


def test_installing_and_removing_touch_only_what_midline_wrote(tmp_path):
    own = {"XDG_DATA_HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path / "state")}
    install = "install", "neovim", "--editor", program("nvim")
    site = tmp_path / "nvim" / "site"

    def files():
        found = [path for path in site.rglob("*") if path.is_file()]
        return {path.relative_to(site).as_posix(): path.read_text() for path in found}

    theirs = {"lua/midline/my_keys.lua": "return 1\n", "doc/tags": "zebra\tzoo.txt\t/*zebra*\n"}
    for name in ("plugin/midline.lua", "lua/midline/init.lua", "doc/midline.txt"):
        write(site, theirs | {name: "mine"})
        assert f"{name} was not written by Midline" in midline(*install, env=own).stderr
        midline(*install, "--remove", env=own)
        assert files() == theirs | {name: "mine"}
        (site / name).unlink()
    # As the first release left it.
    loader = "-- Written by `midline install neovim`. Your own call of setup() comes first.\n"
    write(site, {"plugin/midline.lua": loader, "lua/midline/init.lua": "old"})
    assert "Wrote" in midline(*install, env=own).stdout
    assert files()["lua/midline/init.lua"] != "old" and "zebra" in files()["doc/tags"]
    midline(*install, "--remove", env=own)
    assert files() == theirs


def test_it_loads_through_a_plugin_manager_as_the_manual_says(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(EDITORS / "neovim", repository / "editors/neovim")
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@b.test commit -qm all"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True)
    manual = (EDITORS.parent / "docs/editors/neovim.md").read_text(encoding="utf-8")
    lines = re.search(r"vim\.pack\.add.*?(?=```)", manual, re.DOTALL)[0]
    (tmp_path / "steps.lua").write_text(
        "vim.opt.runtimepath:remove(vim.env.PLUGIN)\n"
        "vim.opt.packpath:append(vim.fn.stdpath('data') .. '/site')\n"
        "vim.fn.confirm = function() return 1 end\n"
        f"MIDLINE_URL = '{repository.as_uri()}'\n{lines}"
        "io.write(debug.getinfo(require('midline').setup).source)"
    )
    done = neovim(tmp_path, with_midline({}), f"luafile {tmp_path / 'steps.lua'}", "qall!")
    assert "pack/core/opt/midline/editors/neovim/lua" in done.stdout, done.stderr
