"""A client on another machine, matched to one of two shared repositories."""

import subprocess

import pytest

from tests.support.lsp import over_socket
from tests.support.running import bearer, serving, wait_for
from tests.support.servers import fake_upstream

URI = "file:///c%3A/Users/x/checkout/app/main.py"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    flags = []
    for name in ("shop", "depot"):
        root = tmp_path_factory.mktemp(name)
        (root / "app").mkdir()
        (root / "app" / "main.py").write_text("import rates\n")
        (root / "app" / "rates.py").write_text(f"def {name}_tariff(weight): ...\n")
        for command in (
            ["init", "-q"],
            ["remote", "add", "origin", f"git@git.test:acme/{name}.git"],
        ):
            subprocess.run(["git", *command], cwd=root, check=True)
        flags += ["--repo", root]
    with (
        fake_upstream() as upstream,
        serving("--model", upstream.url, "--chat-model", "none", *flags) as server,
    ):
        wait_for(lambda: [each["finished"] for each in server.health()["indexes"]] == [True, True])
        yield server, lambda: upstream.requests[-1][1]["prompt"]


@pytest.mark.parametrize("name", ["shop", "depot", "unknown"])
def test_the_git_remote_picks_the_repository_or_the_client_is_told(shared, name):
    (server, last_prompt), url = shared, f"https://git.test/acme/{name}"
    remote = bearer(f"remote {name}") | {"X-Forwarded-For": "127.0.0.9"}
    segments = {"prefix": "import rates\nrates.", "filepath": "app\\main.py", "git_url": url}
    reply = server.http.post("/v1/completions", json={"segments": segments}, headers=remote)
    prompts, told = [last_prompt()], [reply.json()["choices"][0]["notes"]]
    with over_socket(server, additional_headers=remote) as client:
        client.initialize(initializationOptions={"gitUrl": url})
        client.open(URI, segments["prefix"])
        client.suggest(URI, 1, 6)
    prompts.append(last_prompt())
    told.append([each for each in client.heard if each["method"] == "window/showMessage"])
    for prompt, notes in zip(prompts, told, strict=True):
        assert [each for each in ("shop", "depot") if f"{each}_tariff" in prompt] == [name] * (
            not notes
        )
        assert bool(notes) == (name == "unknown")
