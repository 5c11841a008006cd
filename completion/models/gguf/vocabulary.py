"""A GGUF file's vocabulary as the tokenizer files that it was made from."""

import re
from typing import Any

import numpy as np
from gguf import TokenType

from completion.models.gguf.header import DamagedGguf, Header, Strings, Unusable
from completion.models.gguf.splitting import SPLITTINGS, Splitting
from completion.models.tokenizers.encoders import Spec, byte_level_spelling

_FIM_KEYS = "fim_pre fim_suf fim_mid fim_pad fim_rep fim_sep prefix suffix middle"
_END_KEYS = "eos eot eom"
# A file states one end, where `generation_config.json` had several.
_ENDS = (
    "<|endoftext|> <|end_of_text|> <|im_end|> <|eot_id|> <|eom_id|> <|EOT|> <end_of_turn> ▁<EOT>"
)
# Older converters left these as ordinary tokens.
_MARKER = re.compile(
    r"<[|｜]\S+[|｜]>|▁<(PRE|SUF|MID|EOT)>|<(fim_[a-z]+|filename|reponame|repo_name|file_sep)>"
)
# What files from before the key `pre` are known by.
_PRE_BY_MARKER = {
    "<｜fim▁begin｜>": "deepseek-coder",
    "<|begin_of_text|>": "llama-bpe",
    "<fim_prefix>": "starcoder",
}
_LONGEST_PIECE = 256


def _value(header: Header, key: str, default: Any = None) -> Any:
    return header.values.get(f"tokenizer.ggml.{key}", default)


def _tokens(header: Header) -> Strings:
    tokens = _value(header, "tokens")
    if not isinstance(tokens, Strings):
        raise Unusable(header.path, "it has no vocabulary")
    return tokens


def _ids(header: Header, keys: str) -> list[int]:
    found = (_value(header, f"{key}_token_id") for key in keys.split())
    return [each for each in found if type(each) is int and 0 <= each < _tokens(header).count]


def spelling_of(header: Header, key: str) -> str:
    """The text of the token that the file calls `bos`, `eos` or the like, or else empty."""
    return "".join(_tokens(header).at(each).decode(errors="replace") for each in _ids(header, key))


def chat_template(header: Header) -> str:
    return str(header.values.get("tokenizer.chat_template", ""))


def check(header: Header, n_rows: int) -> None:
    """Refuses what `tokenizer_files` could not build, without going through the vocabulary."""
    n_tokens = _tokens(header).count
    if not 0 < n_tokens <= n_rows:
        raise DamagedGguf(header.path, "its vocabulary does not fit its embedding")
    for key in ("scores", "token_type"):
        values = _value(header, key)
        if values is not None and np.shape(values) != (n_tokens,):
            raise DamagedGguf(header.path, f"its {key} does not fit its vocabulary")
    if _splitting(header) and not isinstance(_value(header, "merges"), Strings):
        raise DamagedGguf(header.path, "its vocabulary has no merges")


def _splitting(header: Header) -> Splitting | None:
    """How text is split before BPE. None for SentencePiece, which does not split."""
    kind = str(_value(header, "model"))
    if kind == "llama":
        return None
    if kind != "gpt2":
        raise Unusable(header.path, f"the tokenizer {kind[:40]!r} is not supported")
    name = str(_value(header, "pre", "default"))
    if name == "default":
        known = (pre for marker, pre in _PRE_BY_MARKER.items() if marker in _tokens(header))
        name = next(known, header.architecture)
    if name not in SPLITTINGS:
        stated = str(_value(header, "pre", "none"))[:40]
        raise Unusable(header.path, f"its way of splitting text (pre: {stated}) is not supported")
    return SPLITTINGS[name]


def tokenizer_files(header: Header) -> dict[str, Spec]:
    splitting = _splitting(header)
    spellings = _spellings(header)
    kinds = _kinds(header, spellings)
    vocab = {spelling: token for token, spelling in enumerate(spellings)}
    added = [
        _added_token(token, spelling, special=kind != TokenType.USER_DEFINED)
        for token, (spelling, kind) in enumerate(zip(spellings, kinds, strict=True))
        if kind in (TokenType.UNKNOWN, TokenType.CONTROL, TokenType.USER_DEFINED) and spelling
    ]
    # Rows that only pad the embedding stay out, so that they print as nothing.
    vocab = {
        spelling: token for spelling, token in vocab.items() if kinds[token] != TokenType.UNUSED
    }
    if splitting:
        spec = _byte_level(header, splitting, vocab)
    else:
        spec = _sentencepiece(header, vocab, kinds)
    adds_bos = splitting is None or splitting.adds_bos
    ends = _ids(header, _END_KEYS) + [vocab[each] for each in _ENDS.split() if each in vocab]
    return {
        "tokenizer_config.json": {
            "add_bos_token": bool(_value(header, "add_bos_token", adds_bos) is True),
            "bos_token": spelling_of(header, "bos"),
            "eos_token": spelling_of(header, "eos"),
            "chat_template": chat_template(header),
        },
        "generation_config.json": {"eos_token_id": sorted(set(ends)), **_sampling(header)},
        "tokenizer.json": {"version": "1.0", "added_tokens": added, **spec},
    }


def _sampling(header: Header) -> Spec:
    keys = {"temp": "temperature", "penalty_repeat": "repetition_penalty"}
    keys |= {key: key for key in ("top_k", "top_p")}
    found = {name: header.values.get(f"general.sampling.{key}") for key, name in keys.items()}
    stated = {name: value for name, value in found.items() if type(value) in (int, float)}
    return stated | {"do_sample": True} if "temperature" in stated else stated


def _spellings(header: Header) -> list[str]:
    tokens = _tokens(header)
    # Converters of 2023 stored a byte-level token as the bytes that it stands for.
    if _value(header, "model") == "gpt2" and "Ġ" not in tokens:
        return [byte_level_spelling(raw) for raw in tokens]
    return [raw.decode(errors="replace") for raw in tokens]


def _kinds(header: Header, spellings: list[str]) -> list[int]:
    stated = _value(header, "token_type")
    kinds: list[int] = [TokenType.NORMAL] * len(spellings) if stated is None else stated.tolist()
    for token, spelling in enumerate(spellings):
        if re.fullmatch(r"\[PAD\d+\]", spelling):
            kinds[token] = TokenType.UNUSED
        elif _MARKER.fullmatch(spelling):
            kinds[token] = TokenType.CONTROL
    for token in _ids(header, f"bos {_END_KEYS} {_FIM_KEYS}"):
        # Some files name an ordinary token, such as a comma, where the model has no BOS.
        if spellings[token].lstrip("▁").startswith(("<", "[")):
            kinds[token] = TokenType.CONTROL
    return kinds


def _added_token(token: int, spelling: str, special: bool) -> Spec:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token, "content": spelling, "special": special, **flags}


def _byte_level(header: Header, splitting: Splitting, vocab: dict[str, int]) -> Spec:
    merges = [raw.decode(errors="replace") for raw in _value(header, "merges")]
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    return {
        "normalizer": {"type": "NFC"} if splitting.composes else None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": list(splitting.steps)},
        "model": model | {"ignore_merges": splitting.ignores_merges},
    }


def _sentencepiece(header: Header, vocab: dict[str, int], kinds: list[int]) -> Spec:
    """It joins the two pieces whose union scores best, which is BPE with merges in that order."""
    scores = _value(header, "scores", -np.arange(len(kinds))).tolist()
    words = {spelling for spelling, token in vocab.items() if kinds[token] == TokenType.NORMAL}
    merges = [
        (word[:cut], word[cut:])
        for word in sorted(words, key=lambda word: (-scores[vocab[word]], vocab[word]))
        for cut in range(1, min(len(word), _LONGEST_PIECE))
        if word[:cut] in words and word[cut:] in words
    ]
    steps: list[Spec] = [{"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
    if _value(header, "add_space_prefix", True) is True:
        steps.insert(0, {"type": "Prepend", "prepend": "▁"})
    return {
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": None,
        "model": {"type": "BPE", "vocab": vocab, "merges": merges, "byte_fallback": True},
    }
