"""The one place where a file's bytes become text."""

import codecs
import re
import stat
from pathlib import Path

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED_ENCODING = re.compile(rb"\A(?:.*\n)?[ \t]*(?:#|<\?xml).*?coding[:=][ \t\"']*([-\w.]+)")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_SAMPLE_SIZE = 8192


class UnreadableFile(Exception):
    """A file that cannot be read as text. The message is a sentence for the user."""


def read_text(path: Path) -> str:
    """The text of a file, with LF line ends and no byte-order mark."""
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnreadableFile(f"{path} is not a regular file.")
        text = decode(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableFile(f"Cannot read {path}: {cause}.") from error
    if text is None:
        raise UnreadableFile(f"{path} is a binary file, not text.")
    return text


def decode(data: bytes) -> str | None:
    """The text that these bytes hold, or None if they are binary."""
    text = _decode(data)
    sample = text[:_SAMPLE_SIZE]
    if "\0" in text or len(_CONTROL.findall(sample)) > 1 + len(sample) // 50:
        return None
    return normalise(text)


def normalise(text: str) -> str:
    """The text with LF line ends and no byte-order mark."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if wide := _unmarked_utf16(data[:_SAMPLE_SIZE]):
        return data.decode(wide, "replace")
    text = data.decode("utf-8", "replace")
    n_invalid = text.count("\ufffd") - data.count("\ufffd".encode())
    if n_invalid == 0:
        return text
    if declared := _DECLARED_ENCODING.match(data[:400]):
        try:
            return data.decode(declared[1].decode("ascii"))
        except (LookupError, ValueError):
            pass
    # Other encodings rarely form valid UTF-8 sequences, so this is UTF-8 with stray bytes.
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * n_invalid:
        return text
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _unmarked_utf16(sample: bytes) -> str | None:
    """Source code is mostly ASCII, which in UTF-16 makes every other byte zero."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 4 <= len(sample) or min(even, odd) * 10 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"
