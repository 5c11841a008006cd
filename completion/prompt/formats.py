"""The prompt format of each model family."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from completion.base.errors import MidlineError
from completion.models.tokenizers.tokenizer import Marker, Part, merged, spelt_out
from indexers import Snippet


@dataclass(frozen=True, slots=True)
class Fill:
    prefix: str
    suffix: str = ""
    # The forced beginning of the answer.
    middle: str = ""
    path: str | None = None
    repo_name: str | None = None
    snippets: Sequence[Snippet] = ()
    line_comment: str = "#"


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    layout: Callable[["Format", Fill], list[Part]]
    # The prefix, suffix and middle markers, then those for repositories. Codestral has no middle.
    markers: tuple[str, ...] = ()
    # What the model ends on, for upstreams that do not stop by themselves.
    endings: tuple[str, ...] = ()
    # Parts of the names of other models that take it.
    aliases: tuple[str, ...] = ()
    # Whether the family's tokenizer does so. It matters for upstreams, whose own is not at hand.
    joins_newline_to_indent: bool = False

    @property
    def fills(self) -> bool:
        return bool(self.markers)

    def render(self, fill: Fill) -> list[Part]:
        return list(merged(self.layout(self, fill)))


def _ended(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"


def _under_comments(fill: Fill) -> str:
    """Other files for models with no markers for them: each under a comment with its path."""
    files = "".join(f"{fill.line_comment} {s.path}\n{_ended(s.text)}\n" for s in fill.snippets)
    return files + (
        f"{fill.line_comment} {fill.path or 'untitled'}\n" if files or fill.path else ""
    )


def _files(separator: Marker, fill: Fill) -> list[Part]:
    return [part for s in fill.snippets for part in (separator, f"{s.path}\n{_ended(s.text)}")]


def _prefix_only(format: Format, fill: Fill) -> list[Part]:
    return [_under_comments(fill), fill.prefix, fill.middle]


def _commented(format: Format, fill: Fill) -> list[Part]:
    prefix, suffix, middle = map(Marker, format.markers[:3])
    return [prefix, _under_comments(fill), fill.prefix, suffix, fill.suffix, middle, fill.middle]


def _codellama(format: Format, fill: Fill) -> list[Part]:
    # SentencePiece starts the prefix with a space, but not the suffix.
    first, *rest = _commented(format, fill)
    return [first, " ", *rest]


def _qwen(format: Format, fill: Fill) -> list[Part]:
    repo, separator = map(Marker, format.markers[3:])
    hole = _commented(format, Fill(fill.prefix, fill.suffix, fill.middle))
    if not (fill.snippets or fill.path):
        return hole
    title: list[Part] = [repo, f"{fill.repo_name or 'project'}\n"]
    return [*title, *_files(separator, fill), separator, f"{fill.path or 'untitled'}\n", *hole]


def _starcoder2(format: Format, fill: Fill) -> list[Part]:
    repo, separator = map(Marker, format.markers[3:])
    if not (fill.snippets or fill.path):
        return _commented(format, fill)
    named = Fill(f"{fill.path or 'untitled'}\n{fill.prefix}", fill.suffix, fill.middle)
    title: list[Part] = [repo, fill.repo_name or "project"]
    return [*title, *_files(separator, fill), separator, *_commented(format, named)]


def _mellum(format: Format, fill: Fill) -> list[Part]:
    prefix, suffix, middle, name = map(Marker, format.markers)
    title: list[Part] = [name, f"{fill.path or 'untitled'}\n"] if fill.snippets or fill.path else []
    return [
        *_files(name, fill),
        *title,
        suffix,
        fill.suffix,
        prefix,
        fill.prefix,
        middle,
        fill.middle,
    ]


def _codegemma(format: Format, fill: Fill) -> list[Part]:
    separator = Marker(format.markers[3])
    files = [part for s in fill.snippets for part in (f"{s.path}\n{_ended(s.text)}", separator)]
    title = f"{fill.path or 'untitled'}\n" if fill.snippets or fill.path else ""
    return [*files, title, *_commented(format, Fill(fill.prefix, fill.suffix, fill.middle))]


def _seed_coder(format: Format, fill: Fill) -> list[Part]:
    prefix, suffix, middle = map(Marker, format.markers)
    return [suffix, fill.suffix, prefix, _under_comments(fill), fill.prefix, middle, fill.middle]


def _codestral(format: Format, fill: Fill) -> list[Part]:
    prefix, suffix = map(Marker, format.markers)
    files = _under_comments(replace(fill, line_comment="+++++")) if fill.snippets else ""
    # As for CodeLlama, the prefix alone starts with a space.
    return [suffix, fill.suffix, prefix, " ", files, fill.prefix, fill.middle]


_BIGCODE = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>")
_QWEN = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|repo_name|>", "<|file_sep|>")
_DEEPSEEK = ("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>")
_SEED = ("<[fim-prefix]>", "<[fim-suffix]>", "<[fim-middle]>")
_END = "<|endoftext|>"
PREFIX_ONLY = Format("prefix-only", _prefix_only)
# In the order that a vocabulary is matched against them.
FORMATS = {
    each.name: each
    for each in (
        Format(
            "qwen2.5-coder",
            _qwen,
            _QWEN,
            (_END, "<|fim_pad|>", "<|file_sep|>", "<|im_end|>"),
            aliases=("qwen3-coder", "qwen3.5"),
        ),
        Format(
            "codegemma",
            _codegemma,
            (*_QWEN[:3], "<|file_separator|>"),
            ("<|file_separator|>", "<eos>"),
        ),
        Format("granite-4", _commented, _QWEN[:3], ("<|end_of_text|>", "<|fim_pad|>")),
        Format("seed-coder", _seed_coder, _SEED, ("<[end▁of▁sentence]>",)),
        Format("codestral", _codestral, ("[PREFIX]", "[SUFFIX]"), ("</s>",)),
        Format("deepseek-coder", _commented, _DEEPSEEK, ("<｜end▁of▁sentence｜>", "<|EOT|>")),
        Format("codellama", _codellama, ("▁<PRE>", "▁<SUF>", "▁<MID>"), ("<EOT>",)),
        Format(
            "starcoder2",
            _starcoder2,
            (*_BIGCODE, "<repo_name>", "<file_sep>"),
            (_END, "<file_sep>"),
            joins_newline_to_indent=True,
        ),
        Format(
            "starcoder",
            _commented,
            _BIGCODE,
            (_END,),
            aliases=("stable-code", "granite-code"),
            joins_newline_to_indent=True,
        ),
        Format(
            "mellum",
            _mellum,
            (*_BIGCODE, "<filename>"),
            (_END, "<filename>"),
            joins_newline_to_indent=True,
        ),
        PREFIX_ONLY,
    )
}
ALL_MARKERS = sorted({marker for each in FORMATS.values() for marker in each.markers})
# Mellum has StarCoder's markers but puts the suffix first. Its vocabulary is twice the size.
_MELLUM_TOKENS = 98_304
_ANY_FAMILYS_MARKER = r"<[|｜][\w▁]+[|｜]>"


def named_format(name: str) -> Format:
    if name.count("{prefix}") == name.count("{suffix}") == 1:
        return _format_of_template(name)
    if name.lower() not in FORMATS:
        raise MidlineError(
            f"--model-format must be auto, {', '.join(FORMATS)}, or a template with {{prefix}} "
            f"and {{suffix}}; not {name!r}."
        )
    return FORMATS[name.lower()]


def is_spelt_by(format: Format, template: str) -> bool:
    spelt = spelt_out(format.render(Fill("{prefix}", "{suffix}")))
    return re.sub("[ ▁]", "", spelt) == re.sub("[ ▁]", "", template)


def _format_of_template(template: str) -> Format:
    """Tabby's notation. Several families may share one, so it gets no markers for repositories."""
    if known := [each for each in FORMATS.values() if is_spelt_by(each, template)]:
        plainest = min(known, key=lambda each: len(each.markers))
        endings = dict.fromkeys(ending for each in known for ending in each.endings)
        return replace(plainest, name="template", endings=tuple(endings))
    pieces = re.split(r"(\{prefix\}|\{suffix\}|<[^<>\s{}]+>|\[[A-Z_]+\])", template)
    markers = tuple(each for each in pieces[1::2] if not each.startswith("{"))
    if not markers:
        raise MidlineError("The template in --model-format has no markers, such as <fim_prefix>.")

    def layout(format: Format, fill: Fill) -> list[Part]:
        holes = {"{prefix}": _under_comments(fill) + fill.prefix, "{suffix}": fill.suffix}
        parts = [Marker(each) if each in markers else holes.get(each, each) for each in pieces]
        return [*parts, fill.middle]

    return Format("template", layout, markers, (_END,))


def format_for_vocabulary(markers: Collection[str], n_tokens: int, wanted: str = "auto") -> Format:
    if wanted.lower() != "auto":
        format = named_format(wanted)
        if lacking := [marker for marker in format.markers if marker not in markers]:
            raise MidlineError(
                f"--model-format {format.name} needs {', '.join(lacking)}, which this model's "
                "vocabulary lacks. Leave --model-format out."
            )
        return format
    likely = [FORMATS["mellum"]] if n_tokens == _MELLUM_TOKENS else []
    return next(f for f in [*likely, *FORMATS.values()] if all(m in markers for m in f.markers))


def is_untrained_for_fim(model_name: str) -> bool:
    """Qwen3's chat models have the markers of Qwen's coders, but were never taught them."""
    return bool(re.search(r"qwen3(?:$|[-:_ ](?!.*(?:coder|base)))", model_name.lower()))


def format_for_upstream(name: str, markers: Collection[str] | None, n_tokens: int) -> Format:
    """By the markers that it knows, if it can tell. Its name settles the rest."""

    def letters(text: str) -> str:
        return re.sub(r"[^a-z0-9]", "", text.lower())

    for each in FORMATS.values():
        is_named = any(letters(part) in letters(name) for part in (each.name, *each.aliases))
        if is_named and (markers is None or set(each.markers) <= set(markers)):
            return each
    return format_for_vocabulary(markers or (), n_tokens)


def as_upstream_parts(format: Format, fill: Fill) -> list[Part]:
    """An upstream parses markers out of one string, so a file's own are broken with a space."""
    spellings = {marker.lstrip("▁") for marker in (*format.markers, *format.endings)}
    pattern = re.compile("|".join([_ANY_FAMILYS_MARKER, *map(re.escape, sorted(spellings))]))
    parts: list[Part] = []
    for part in format.render(replace(fill, path=fill.path if fill.snippets else None)):
        if isinstance(part, Marker):
            # The upstream's tokenizer puts the first space back.
            parts.append(Marker(part.spelling.replace("▁<", " <" if parts else "<")))
        else:
            is_spaced = parts[-1:] == [Marker("[PREFIX]")]
            text = part.removeprefix(" ") if is_spaced else part
            parts.append(pattern.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text))
    return parts
