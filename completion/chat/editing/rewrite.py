"""From a model's answer to the lines that replace a selection."""

import re

from completion.base.errors import BadRequest
from completion.base.thinking import without_thinking
from completion.chat.editing.indentation import indented_like, margin_of, without_margin
from completion.chat.fences import code_in
from completion.chat.focus import Focus

_ABOUT_INDENTATION = re.compile(r"(?i)\b(?:re-?|un|de|out)?(?:in)?dent|\btabs\b|\bmargin\b")
_REFUSAL = re.compile(
    r"(?i)(?:(?:I'm|I am) )?(?:sorry|unable|afraid|not able)\b|as an ai\b|unfortunately\b"
    r"|I (?:can't|cannot|can not|won't|apologi[sz]e|don't (?:know|see|understand|have))\b"
)
_SENTENCE = re.compile(r"[^\W\da-z_][^=;{}<>]{11,}[.!?:。]")
_PROSE_FILE = re.compile(
    r"(?i)^(?:markdown|plaintext|text|restructuredtext|latex|tex)$|\.(?:md|mdx|rst|txt|tex|adoc)$"
)
_MAX_ECHOED = 60
_TRIVIAL_CHARS = 5


def is_about_indentation(instruction: str) -> bool:
    """The model is then shown the lines at their own margin."""
    return bool(_ABOUT_INDENTATION.search(instruction))


def rewritten(answer: str, focus: Focus, instruction: str) -> str:
    """With LF line ends. `focus` selects whole lines."""
    above, original, below = focus.parts
    answer = without_thinking(answer.replace("\r\n", "\n"), original)
    if not (code := code_in(answer, original).rstrip().lstrip("\n")):
        raise BadRequest("The model wrote no code. Reword the instruction.")
    if _is_talk(code, original, focus):
        said = " ".join(code.split())[:200]
        raise BadRequest(f"The model wrote no code. Reword the instruction. It said: {said}")
    code = _without_echoes(code, above, original, below)
    blank_lines = "\n" * (len(original) - len(original.lstrip("\n")))
    original = original.lstrip("\n")
    is_same_text = _stripped(code) == _stripped(original)
    if is_about_indentation(instruction) and (is_same_text or margin_of(code)):
        return blank_lines + code
    if is_same_text and code != without_margin(original):
        # The indentation is all that it changed, so that is the edit.
        return blank_lines + (code if margin_of(code) else _at_margin(code, original))
    return blank_lines + indented_like(code, original, "".join(focus.parts))


def _at_margin(code: str, original: str) -> str:
    margin = margin_of(original)
    return "\n".join(margin + line if line.strip() else "" for line in code.split("\n"))


def _stripped(code: str) -> list[str]:
    return [line.strip() for line in code.strip().split("\n")]


def _is_talk(code: str, original: str, focus: Focus) -> bool:
    first = code.strip().partition("\n")[0].replace("’", "'")
    if _REFUSAL.match(first) and " " in first and not re.match(r"\w+\s*[=.(:]", first):
        return not _REFUSAL.match(original.strip())
    is_prose_file = any(_PROSE_FILE.search(each or "") for each in (focus.language, focus.location))
    # A selection inside a comment or a string is prose too.
    was_prose = bool(original.strip()) and not re.search(r"[=;{}()<>\[\]]|:\s*$", original)
    was_prose = was_prose and len(original.split()) > 3
    is_sentence = bool(_SENTENCE.fullmatch(first)) and (len(first.split()) > 3 or "。" in first)
    is_kept = any(line in _stripped(code) for line in _stripped(original) if line)
    return is_sentence and not (is_prose_file or was_prose or is_kept)


def _without_echoes(code: str, above: str, original: str, below: str) -> str:
    """The model is shown the lines around the selection, and may write them again."""
    lines = code.split("\n")
    own = original.split("\n")
    margin = len(margin_of(original))
    lines = lines[_n_echoed(lines, above.split("\n")[:-1], own, margin) :]
    n_last = _n_echoed(lines[::-1], below.split("\n")[:0:-1], own[::-1], margin)
    return "\n".join(lines[: len(lines) - n_last]).strip("\n")


def _n_echoed(lines: list[str], before: list[str], own: list[str], margin: int) -> int:
    """How many of the first `lines` are the last of `before`."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    outside = [line for line in before[-_MAX_ECHOED:] if line.strip()]
    selected = [line.strip() for line in own if line.strip()]
    for count in range(min(len(filled) - 1, len(outside)), 0, -1):
        echo = [lines[at] for at in filled[:count]]
        texts = [line.strip() for line in echo]
        if texts != [line.strip() for line in outside[-count:]]:
            continue
        if texts == selected[:count]:
            # The selection begins so too, so only a second copy is an echo.
            again = [lines[at].strip() for at in filled[count : 2 * count]]
            if again != texts or selected[count : 2 * count] == texts:
                continue
        rest = "\n".join(lines[filled[count] :])
        # A lone closer is an echo only if it stands outside the rest as it does in the file.
        is_placed = len(margin_of(rest)) - len(margin_of(echo[-1])) == margin - len(
            margin_of(outside[-1])
        )
        if is_placed or any(len(text) > _TRIVIAL_CHARS for text in texts):
            return filled[count]
    return 0
