"""Every setting, and how flags, `MIDLINE_*` variables and `config.toml` combine."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from completion.base.errors import MidlineError
from completion.base.home import home
from completion.base.remotes import Remote, remote_from, split_repos, without_logins
from completion.base.system import is_loopback
from completion.base.units import parse_duration, parse_size

CONFIG_VERSION = 1
_TABBY_SECTIONS = frozenset(("repositories", "completion", "chat", "embedding", "server", "answer"))
DEVICES = ("auto", "cpu", "cuda", "rocm", "webgpu")
Parser = Callable[[str], Any]
# For shell completion.
CHOICES: dict[Parser, tuple[str, ...]] = {}


def _one_of(*choices: str) -> Parser:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return text.lower()

    CHOICES[parse] = choices
    return parse


def _whole(least: int, most: int, auto: bool = False) -> Parser:
    def parse(text: str) -> int | None:
        if auto and text.lower() == "auto":
            return None
        if not (text.isdecimal() and len(text) < 12 and least <= int(text) <= most):
            raise ValueError(f"a whole number from {least} to {most}{', or auto' if auto else ''}")
        return int(text)

    return parse


def _switch(text: str) -> bool:
    if text.lower() not in ("on", "off", "true", "false", "1", "0"):
        raise ValueError("on or off")
    return text.lower() in ("on", "true", "1")


def _timeout(text: str) -> float:
    if (seconds := parse_duration(text)) <= 0:
        raise ValueError("a time longer than zero")
    return seconds


def _delay(text: str) -> float | None:
    return None if text.lower() in ("never", "off") else parse_duration(text) or None


def _size(text: str) -> int | None:
    return None if text.lower() == "auto" else parse_size(text)


def _probability(text: str) -> float | None:
    with suppress(ValueError):
        if text.lower() == "auto" or 0 <= float(text) <= 1:
            return None if text.lower() == "auto" else float(text)
    raise ValueError("a number from 0 to 1, or auto")


def _device(text: str) -> str:
    tabby_names = {"vulkan": "webgpu", "metal": "webgpu"}
    return str(_one_of(*DEVICES)(tabby_names.get(text.lower(), text)))


def _word(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError("some printable text")
    return text


def _named_model(text: str) -> str:
    if text.lower() == "auto":
        raise ValueError("a model's name, path or URL, or none")
    return _word(text)


def _key(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("printable ASCII")
    return text


def _repository(text: str) -> Path | Remote:
    path = Path(text).expanduser()
    if text and os.path.isdir(path):  # noqa: PTH112 (never raises)
        return path.resolve()
    if remote := remote_from(text):
        return remote
    raise ValueError("an existing folder or a git URL")


def _file(text: str) -> Path | None:
    if text and not Path(text).expanduser().is_file():
        raise ValueError("an existing file")
    return Path(text).expanduser().absolute() if text else None


def _host_name(text: str) -> str:
    if not (found := re.fullmatch(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::[0-9]+)?", text.lower())):
        raise ValueError("a host name or address, such as midline.example.com")
    return found[1] or found[2]


def _split_at_commas(text: str) -> list[str]:
    return text.strip(",").split(",")


def _repeated(parse: Parser, summary: str, split: Callable[[str], list[str]]) -> Any:
    """`split` takes the setting's variable apart."""
    about = {"parse": parse, "help": f"{summary} Repeatable.", "split": split}
    return field(default=(), metadata=about)


def _setting(default: str, parse: Parser, summary: str) -> Any:
    about = {"parse": parse, "help": summary, "default": default}
    return field(default=parse(default), metadata=about)


CHOICES |= {_device: DEVICES, _switch: ("on", "off")}
_TOKENS = _whole(0, 1 << 20, auto=True)


@dataclass(frozen=True)
class Settings:
    """`None` stands for `auto` or `never`."""

    model: str = _setting(
        "auto", _word, "Completion model: a name, a hub id, a folder, a GGUF file, a URL or none."
    )
    chat_model: str = _setting("auto", _word, "Chat model, likewise. auto loads on first use.")
    search_model: str = _setting(
        "auto", _word, "Embedding model for questions about a repository: auto, a folder or none."
    )
    device: str = _setting("auto", _device, "auto, cpu, cuda, rocm or webgpu.")
    chat_device: str = _setting("auto", _device, "Device for chat. auto is --device.")
    host: str = _setting("127.0.0.1", _word, "Address to listen on.")
    port: int = _setting("8080", _whole(0, 65535), "Port to listen on. 0 takes a free one.")
    repo: tuple[Path | Remote, ...] = _repeated(
        _repository, "Folder or git URL[#BRANCH] to take context from.", split_repos
    )
    fetch_every: float | None = _setting("5m", _delay, "Time between fetches of each git URL.")
    quantize: str = _setting(
        "auto",
        _one_of("auto", "none", "int8", "int4"),
        "auto, none, int8 or int4. auto is the best that suits the device and fits.",
    )
    vram: int | None = _setting("auto", _size, "GPU memory to plan for, such as 6GiB.")
    threads: int | None = _setting("auto", _whole(1, 1024, auto=True), "CPU threads for models.")
    parallelism: int | None = _setting(
        "auto",
        _whole(1, 64, auto=True),
        "Requests that each model decodes at once. auto is 1, or by memory where tokens are asked.",
    )
    prefix_tokens: int | None = _setting("auto", _TOKENS, "Tokens from before the cursor.")
    suffix_tokens: int | None = _setting("auto", _TOKENS, "Tokens from after the cursor.")
    repo_tokens: int | None = _setting("auto", _TOKENS, "Tokens from other files.")
    max_tokens: int | None = _setting(
        "auto", _whole(1, 4096, auto=True), "Longest suggestion. auto is 256, or 1024 by hand."
    )
    context_size: int | None = _setting(
        "auto", _whole(128, 1 << 20, auto=True), "Tokens that each slot holds."
    )
    kept_prompts: int | None = _setting("auto", _size, "RAM for prompts to go back to, on a CPU.")
    model_format: str = _setting(
        "auto", str, "Prompt format: a name or a template. auto reads the vocabulary."
    )
    anchor: bool = _setting("on", _switch, "on or off: hold the prompt still while typing.")
    drafts: bool = _setting("on", _switch, "on or off: check guessed tokens several at a time.")
    confidence: float | None = _setting(
        "auto", _probability, "Least probability of an automatic suggestion. 0 shows all."
    )
    upstream_key: str = _setting("", _key, "API key for the completion upstream.")
    chat_upstream_key: str = _setting("", _key, "API key for the chat upstream.")
    upstream_timeout: float = _setting("30s", _timeout, "Longest silence from an upstream.")
    worker_timeout: float = _setting("30s", _timeout, "Silence after which a worker is replaced.")
    unload_after: float | None = _setting("never", _delay, "Idle time that unloads the models.")
    exit_after: float | None = _setting("never", _delay, "Time with no client that ends serving.")
    auth: str = _setting(
        "auto", _one_of("auto", "required"), "auto or required. auto asks no token on loopback."
    )
    allowed_host: tuple[str, ...] = _repeated(
        _host_name,
        "A name that clients use, as behind a proxy. Implies --auth required.",
        _split_at_commas,
    )
    tls_cert: Path | None = _setting("", _file, "PEM certificate chain, to serve HTTPS.")
    tls_key: Path | None = _setting("", _file, "Its private key, unless that file holds it too.")
    keep_events: float = _setting("90d", parse_duration, "How long usage is kept. 0 keeps none.")
    log_requests: str = _setting(
        "auto", _one_of("auto", "on", "off"), "auto, on or off. auto is on where tokens are asked."
    )
    replicas: int = _setting("0", _whole(0, 256), "Engines to run on a Ray cluster. 0 uses none.")
    ray_address: str = _setting("auto", _word, "That cluster. auto is the one on this machine.")
    steering: str = _setting(
        "on",
        _one_of("on", "off", "repetition", "names"),
        "on, off, repetition (offer what your code repeats) or names (drop invented members).",
    )
    edit_model: str = _setting("none", _named_model, "Next-edit model, as for --model.")
    edit_format: str = _setting(
        "auto",
        _one_of("auto", "sweep", "zeta", "zeta2", "zeta2.1"),
        "auto, sweep, zeta, zeta2 or zeta2.1. auto goes by the edit model's name.",
    )
    edit_upstream_key: str = _setting("", _key, "API key for the next-edit upstream.")

    @property
    def is_for_a_team(self) -> bool:
        """Whether every client will need a token."""
        return not is_loopback(self.host) or self.auth == "required" or bool(self.allowed_host)

    @property
    def local_repos(self) -> list[Path]:
        return [each for each in self.repo if isinstance(each, Path)]


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


SETTINGS = {setting.name: setting for setting in fields(Settings)}
MODEL_SETTINGS = ("model", "chat_model", "edit_model")
SECRET_SETTINGS = ("upstream_key", "chat_upstream_key", "edit_upstream_key")
Flags = Mapping[str, str | list[str] | None]


class Given(NamedTuple):
    value: Any
    # The flag, the variable or the file.
    source: str


def config_path() -> Path:
    return home() / "config.toml"


def load_settings(flags: Flags) -> Settings:
    return Settings(**{name: parsed(name, each) for name, each in given_settings(flags).items()})


def given_settings(flags: Flags) -> dict[str, Given]:
    """As the user wrote them. A flag beats a variable, which beats the file."""
    config = _read_config(config_path())
    found = {}
    for name, setting in SETTINGS.items():
        variable = f"MIDLINE_{name.upper()}"
        split = setting.metadata.get("split")
        if flags.get(name) not in (None, []):
            found[name] = Given(flags[name], flag_of(name))
        elif text := os.environ.get(variable):
            found[name] = Given(split(text) if split else text, variable)
        elif name in config:
            found[name] = Given(config[name], f"{name} in {config_path()}")
    return found


def parsed(name: str, given: Given) -> Any:
    about = SETTINGS[name].metadata
    if "split" not in about:
        return _parse(about["parse"], given.value, given.source)
    items = given.value if isinstance(given.value, list) else [given.value]
    return tuple(_parse(about["parse"], item, given.source) for item in items)


def name_of_key(key: str) -> str:
    """`--chat-model` and `chat-model` are `chat_model`."""
    return key.lstrip("-").replace("-", "_")


def advice_on_unknown(key: str) -> str:
    near = difflib.get_close_matches(name_of_key(key).lower(), SETTINGS, 1)
    return f"Did you mean {near[0]}?" if near else "`midline config` lists the keys."


def _parse(parse: Parser, given: object, source: str) -> Any:
    try:
        if isinstance(given, list | dict):
            raise ValueError("a single value")
        return parse(str(given).strip())
    except (ValueError, OSError) as error:
        shown = "" if parse is _key else f", not {without_logins(repr(given))}"
        raise MidlineError(f"{source} must be {error}{shown}.") from error


def _read_config(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    # Imported here, as `midline lsp` has no other use for the package.
    from indexers import UnreadableFile, read_text

    try:
        table = tomllib.loads(read_text(path))
    except (UnreadableFile, tomllib.TOMLDecodeError) as error:
        raise MidlineError(f"Cannot read {path}: {error}. Correct or remove the file.") from error
    if str(version := table.pop("version", CONFIG_VERSION)) != str(CONFIG_VERSION):
        raise MidlineError(
            f"{path} has version {version!r}, but this Midline reads version {CONFIG_VERSION}. "
            "Upgrade Midline."
        )
    models = table["model"] if isinstance(table.get("model"), dict) else {}
    if not _TABBY_SECTIONS.isdisjoint([*table, *models]):
        raise MidlineError(
            f'{path} is in Tabby\'s format. Convert it with `midline config import "{path}"`.'
        )
    for key in table:
        if name_of_key(key) not in SETTINGS:
            raise MidlineError(f"{path} has an unknown key, {key}. {advice_on_unknown(key)}")
    return {name_of_key(key): value for key, value in table.items()}
