"""How text is split before byte-level BPE. A GGUF file holds only the name of its way, `pre`."""

from dataclasses import dataclass

from completion.models.tokenizers.encoders import Spec


@dataclass(frozen=True, slots=True)
class Splitting:
    steps: tuple[Spec, ...]
    # No key of the file says so, but the model's own tokenizer does it.
    composes: bool = False
    # A piece that is in the vocabulary is taken whole.
    ignores_merges: bool = False
    adds_bos: bool = False


def _bytes(use_regex: bool) -> Spec:
    flags = {"add_prefix_space": False, "trim_offsets": False, "use_regex": use_regex}
    return {"type": "ByteLevel", **flags}


def _patterns(*patterns: str) -> tuple[Spec, ...]:
    splits = (
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
        for pattern in patterns
    )
    return (*splits, _bytes(use_regex=False))


_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_WORDS = _CONTRACTIONS + _LEAD + r"\p{L}+|"
_SIGNS = r"| ?[^\s\p{L}\p{N}]+[\r\n]*"
_SPACES = r"|\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"

_GPT2 = Splitting((_bytes(use_regex=True),))
_SINGLE_DIGITS = Splitting(({"type": "Digits", "individual_digits": True}, _bytes(use_regex=True)))
_QWEN2 = Splitting(_patterns(_WORDS + r"\p{N}" + _SIGNS + _SPACES), composes=True)
_THREE_DIGITS = _patterns(_WORDS + r"\p{N}{1,3}" + _SIGNS + _SPACES)
_LLAMA3 = Splitting(_THREE_DIGITS, ignores_merges=True, adds_bos=True)
_QWEN35 = _CONTRACTIONS + _LEAD + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*" + _SPACES
_SEED = _WORDS + r"\p{N}| ?[^\s\p{L}\p{N}\r\n]+" + _SPACES
_TEKKEN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*" + _SPACES
)
_CJK = "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+"

SPLITTINGS = {
    "gpt-2": _GPT2,
    "mellum": _GPT2,
    "starcoder": _SINGLE_DIGITS,
    "refact": _SINGLE_DIGITS,
    "smollm": _SINGLE_DIGITS,
    "mellum2": _SINGLE_DIGITS,
    "qwen2": _QWEN2,
    "deepseek-r1-qwen": _QWEN2,
    "qwen35": Splitting(_patterns(_QWEN35), composes=True),
    "llama-bpe": _LLAMA3,
    "llama3": _LLAMA3,
    "llama-v3": _LLAMA3,
    # Granite 4 has this one.
    "dbrx": Splitting(_THREE_DIGITS),
    "smaug-bpe": Splitting(_THREE_DIGITS),
    "seed-coder": Splitting(_patterns(_SEED), composes=True),
    "tekken": Splitting(_patterns(_TEKKEN), ignores_merges=True, adds_bos=True),
    "deepseek-coder": Splitting(_patterns(r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _CJK, r"\p{N}")),
}
