"""`midline config`, help and shell completion."""

import json
import os
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from completion.base.errors import MidlineError
from completion.base.settings import load_settings
from completion.cli import make_app
from completion.models.sources.other_names import entry_for_ollama_name
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Marker
from completion.prompt.formats import Fill, named_format
from completion.upkeep import config_file
from tests.support.running import midline

TABBY = """
[[repositories]]
git_url = "{shop}"
[[repositories]]
git_url = "https://me:hush@example.com/far.git"
[model.completion.http]
kind = "ollama/completion"
model_name = "codellama:7b"
api_endpoint = "http://127.0.0.1:1"
prompt_template = "<PRE> {{prefix}} <SUF>{{suffix}} <MID>"
[model.chat.http]
kind = "openai/chat"
model_name = "big"
api_endpoint = "http://127.0.0.1:2/v1"
api_key = "hush"
[model.embedding.local]
model_id = "Nomic-Embed-Text"
[completion]
max_decoding_tokens = 32
"""


def config(*words):
    return (
        CliRunner().invoke(make_app(["config"]), ["config", *words], catch_exceptions=False).stdout
    )


def test_set_keeps_comments_and_show_says_where_each_value_is_from(home, monkeypatch):
    path = home / "config.toml"
    path.write_text("# Mine.\nchat-model = 'none' # For now.\nport = 1\n", encoding="utf-16")
    config("set", "--chat-model", "SmolLM2-135M-Instruct")
    config("set", "upstream-key", "hush")
    config("set", "threads", "3")
    config("unset", "port")
    assert path.read_text() == (
        "# Mine.\nchat-model = 'SmolLM2-135M-Instruct' # For now.\n"
        'upstream_key = "hush"\nthreads = 3\n'
    )
    assert path.stat().st_mode & 0o077 == 0
    monkeypatch.delenv("MIDLINE_THREADS")
    monkeypatch.setenv("MIDLINE_DEVICE", "cpu")
    shown = json.loads(config("--json"))["settings"]
    assert shown["device"] == {"value": "cpu", "source": "MIDLINE_DEVICE"}
    assert shown["threads"] == {"value": 3, "source": "file"}
    assert shown["port"] == {"value": "8080", "source": "default"}
    assert "hush" not in config()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["chatmodle", "none"], "Did you mean chat_model"),
        (["port", "many"], "whole number"),
        (["port", "1", "2"], "one value"),
        (["model", "Qwen2.5-Codr-7B"], "Did you mean Qwen2.5-Coder-7B"),
        (["model", "TabbyML/CodeQwen-7B"], "a model of Tabby's"),
        (["model", "gone.gguf"], "There is no file"),
        (["model_format", "{prefix}{suffix}"], "no markers"),
    ],
)
def test_a_bad_value_changes_nothing(home, words, complaint):
    with pytest.raises(MidlineError, match=complaint):
        config("set", *words)
    assert not (home / "config.toml").exists()


def test_commands_at_the_same_time_lose_no_key(home, monkeypatch):
    write_whole = config_file.write_whole

    def slowly(*arguments, **options):
        time.sleep(0.05)
        write_whole(*arguments, **options)

    monkeypatch.setattr(config_file, "write_whole", slowly)
    values = {"port": 1, "threads": 2, "max_tokens": 3, "parallelism": 4}
    with ThreadPoolExecutor(len(values)) as pool:
        list(pool.map(lambda name: config_file.change({name: values[name]}), values))
    assert tomllib.loads((home / "config.toml").read_text()) == values


@pytest.mark.parametrize("key", ["port", "upstream-key"])
@pytest.mark.parametrize("mode", [0o640, 0o600, 0o660, 0o440])
def test_the_files_mode_and_owner_stay(home, key, mode):
    (path := home / "config.toml").write_text("")
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    before = path.stat()
    config("set", key, "7")
    after = path.stat()
    assert "7" in path.read_text()
    assert all(lock.stat().st_mode & 0o666 == 0o666 for lock in home.glob("*.lock"))
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def test_an_import_keeps_every_earlier_backup(home):
    texts = [f"[completion]\nmax_decoding_tokens = {n}\n" for n in (11, 12, 13)]
    for text in texts:
        (home / "config.toml").write_text(text)
        config("import", str(home / "config.toml"))
    assert sorted(path.read_text() for path in home.glob("config.tabby*")) == texts


def test_paths_are_stored_whole(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my shop").mkdir()
    config("set", "repo", "my shop", ".")
    assert load_settings({}).repo == (tmp_path / "my shop", tmp_path)


@pytest.mark.parametrize("name", ["tabby.toml", "config.toml"])
def test_tabbys_file_is_imported_wherever_it_was_put(home, tmp_path, name):
    (shop := tmp_path / "my shop").mkdir()
    (home / name).write_text(text := TABBY.format(shop=shop.as_uri()))
    if name == "config.toml":
        with pytest.raises(MidlineError, match="midline config import"):
            load_settings({})
    said = config("import", str(home / name))
    assert tomllib.loads((home / "config.toml").read_text()) == {
        "repo": [str(shop), "https://me:hush@example.com/far.git"],
        "model": "http://127.0.0.1:1/v1#codellama:7b",
        "model_format": "codellama",
        "chat_model": "http://127.0.0.1:2/v1#big",
        "chat_upstream_key": "hush",
        "max_tokens": 32,
    }
    assert "far.git" in said and "no embeddings" in said and "hush" not in said + config("show")
    assert text in [path.read_text() for path in home.glob("*tabby.toml")]


def test_a_template_is_a_format_and_a_files_text_stays_text():
    own = named_format("<|a|>{suffix}[B] {prefix}")
    assert own.render(Fill("x <|a|>", "{prefix}", "m")) == [
        Marker("<|a|>"),
        "{prefix}",
        Marker("[B]"),
        " x <|a|>m",
    ]
    known = named_format("<|fim_prefix|>{prefix}<|fim_suffix|>{suffix}<|fim_middle|>")
    assert len(known.markers) == 3 and "<|endoftext|>" in known.endings


def test_ollamas_spellings_name_catalogue_models(home):
    expected = {
        "qwen2.5-coder:1.5b-base": "Qwen2.5-Coder-1.5B",
        "qwen2.5-coder:7b": "Qwen2.5-Coder-7B-Instruct",
        "starcoder2:3b": "StarCoder2-3B",
        "deepseek-coder:1.3b-base": "DeepSeekCoder-1.3B",
        "codellama:7b-code": "CodeLlama-7B",
        "codegemma:2b": "CodeGemma-2B",
        "llama3.2:3b": "Llama-3.2-3B",
        "smollm2:135m": "SmolLM2-135M-Instruct",
        "codellama:7b-instruct": None,
        "codellama:7b": None,
        "codellama:7b-python": None,
        "qwen2.5-coder:7b-base-q4_K_M": None,
    }
    found = {name: entry_for_ollama_name(name) for name in expected}
    assert {name: entry and entry.name for name, entry in found.items()} == expected
    assert named_source("qwen2.5-coder:0.5b-base").name == "Qwen/Qwen2.5-Coder-0.5B"


def test_every_command_has_an_example_in_its_help():
    def paths(command, words):
        yield words
        for name, each in getattr(command, "commands", {}).items():
            yield from paths(each, [*words, name])

    app = make_app()
    for words in paths(get_command(app), []):
        text = CliRunner().invoke(app, [*words, "-h"]).stdout
        assert " ".join(["midline", *words]) in text.partition("Example: ")[2], words


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("serve --model SmolLM2-135M-", "SmolLM2-135M-Instruct"),
        ("config set device w", "webgpu"),
        ("commit-", "commit-message"),
    ],
)
def test_the_shell_completes(home, line, offered):
    asked = {"COMP_WORDS": f"midline {line}", "COMP_CWORD": str(len(line.split()))}
    assert midline(env=asked | {"_MIDLINE_COMPLETE": "complete_bash"}).stdout.split() == [offered]
