"""The prompts of next-edit models. Each has some lines around the cursor written again."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from completion.base.errors import MidlineError
from completion.models.tokenizers.tokenizer import Marker, Part

_ZETA_INSTRUCTION = (
    "You are a code completion assistant and your task is to analyze user edits and then rewrite "
    "an excerpt that the user provides, suggesting the appropriate edits within the excerpt, "
    "taking into account the cursor location."
)
_REGION_START = "<|editable_region_start|>"
_REGION_END = "<|editable_region_end|>"
_UPDATED = ">>>>>>> UPDATED"
_CURSOR = "<|user_cursor|>"
_BLOCK_START = "<|marker_1|>"
_BLOCK_END = "<|marker_2|>"


@dataclass(frozen=True, slots=True)
class Diff:
    path: str
    old: str
    new: str

    def unified(self) -> str:
        lines = difflib.unified_diff(self.old.split("\n"), self.new.split("\n"), lineterm="")
        return "\n".join(list(lines)[2:])


@dataclass(frozen=True, slots=True)
class EditWindow:
    """Whole lines. The window has no final line end."""

    path: str
    above: str
    window: str
    below: str
    # An offset into the window.
    cursor: int
    window_before_last_change: str
    is_at_file_start: bool
    # The oldest first.
    diffs: Sequence[Diff]

    def with_cursor(self, mark: str) -> str:
        return self.window[: self.cursor] + mark + self.window[self.cursor :]


@dataclass(frozen=True, slots=True)
class EditFormat:
    name: str
    render: Callable[[EditWindow], list[Part]]
    # From the model's text to the new window. None is for no edit.
    read: Callable[[str], str | None]
    stop: tuple[str, ...]
    # What a model of this format has as control tokens.
    markers: tuple[str, ...] = ()


def _sweep(excerpt: EditWindow) -> list[Part]:
    path = excerpt.path
    files = [
        f"{each.path}.diff\noriginal:\n{each.old}\nupdated:\n{each.new}\n" for each in excerpt.diffs
    ]
    files += [
        f"original/{path}\n{excerpt.window_before_last_change}\n",
        f"current/{path}\n{excerpt.window}\n",
        f"updated/{path}\n",
    ]
    return [part for file in files for part in (Marker("<|file_sep|>"), file)]


def _zeta(excerpt: EditWindow) -> list[Part]:
    edits = [
        f'User edited "{each.path}":\n```diff\n{each.unified()}\n```' for each in excerpt.diffs
    ]
    start = "<|start_of_file|>\n" if excerpt.is_at_file_start else ""
    region = f"{_REGION_START}\n{excerpt.with_cursor('<|user_cursor_is_here|>')}\n{_REGION_END}\n"
    sections = [
        f"### Instruction:\n{_ZETA_INSTRUCTION}",
        "### User Edits:",
        *edits,
        "### User Excerpt:",
        f"```{excerpt.path}\n{start}{excerpt.above}{region}{excerpt.below}```",
        "### Response:\n",
    ]
    return ["\n\n".join(sections)]


def _zeta_2(excerpt: EditWindow) -> list[Part]:
    region = f"<<<<<<< CURRENT\n{excerpt.with_cursor(_CURSOR)}\n=======\n"
    return _suffix_first(excerpt, region)


def _zeta_2_1(excerpt: EditWindow) -> list[Part]:
    """The model rewrites the text between two numbered markers. Here there is one such block."""
    return _suffix_first(excerpt, f"{_BLOCK_START}{excerpt.with_cursor(_CURSOR)}\n{_BLOCK_END}\n")


def _suffix_first(excerpt: EditWindow, region: str) -> list[Part]:
    edits = "".join(
        f"--- a/{each.path}\n+++ b/{each.path}\n{each.unified()}\n" for each in excerpt.diffs
    )
    return [
        Marker("<[fim-suffix]>"),
        excerpt.below or "\n",
        Marker("<[fim-prefix]>"),
        f"<filename>edit_history\n{edits}\n<filename>{excerpt.path}\n{excerpt.above}{region}",
        Marker("<[fim-middle]>"),
    ]


def _read_sweep(text: str) -> str | None:
    return text.removesuffix("\n") or None


def _read_zeta(text: str) -> str | None:
    _, marker, region = text.partition(f"{_REGION_START}\n")
    return region.replace("<|user_cursor_is_here|>", "").removesuffix("\n") if marker else None


def _read_zeta_2(text: str) -> str | None:
    if text.strip() in ("", "NO_EDITS"):
        return None
    return text.replace(_CURSOR, "").removesuffix("\n")


def _read_zeta_2_1(text: str) -> str | None:
    """The same marker twice means no edit."""
    _, marker, block = text.partition(_BLOCK_START)
    return _read_zeta_2(block) if marker and _BLOCK_START not in block else None


_FIM = "<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"
FORMATS = {
    "sweep": EditFormat("sweep", _sweep, _read_sweep, ("<|file_sep|>",), ("<|file_sep|>",)),
    "zeta": EditFormat("zeta", _zeta, _read_zeta, (_REGION_END,)),
    "zeta2": EditFormat("zeta2", _zeta_2, _read_zeta_2, (_UPDATED,), _FIM),
    "zeta2.1": EditFormat("zeta2.1", _zeta_2_1, _read_zeta_2_1, (_BLOCK_END,), _FIM),
}
# Text that a model or an upstream could take for a part of the format.
RESERVED = re.compile(r"<\|\w+\|>|<\[[\w▁-]+\]>|^(?:<{7} CURRENT|>{7} UPDATED|={7}$)", re.MULTILINE)


def format_for(model_name: str, wanted: str) -> EditFormat:
    if wanted != "auto":
        return FORMATS[wanted]
    found = re.search(r"sweep|zeta[-_ ]?2(?:\.1)?(?!\d)|zeta", model_name.lower())
    if found is None:
        raise MidlineError(
            f"The name {model_name} tells of no next-edit format. "
            f"Pass --edit-format with one of {', '.join(FORMATS)}."
        )
    return FORMATS[re.sub(r"[-_ ]", "", found[0])]
