"""What clean-up is given and what it returns."""

from dataclasses import dataclass, field

from indexers.syntax.reparse import Reparser


@dataclass(frozen=True, slots=True)
class Site:
    """The place where a suggestion would go."""

    prefix: str
    """The text before the cursor, with LF line ends. It may start mid-syntax."""
    suffix: str
    location: str | None = None
    language: str | None = None
    """The LSP language id."""
    eol: str = "\n"
    """The document's own line ending, which results use."""
    can_replace: bool = False
    """Whether the client can replace the rest of the cursor's line."""
    is_unasked: bool = False
    """Whether it would appear by itself, and so must not push existing code around."""
    markers: tuple[str, ...] = ()
    """The model's control-token spellings, besides the well-known ones."""
    model_sees_suffix: bool = True
    """False for a prefix-only model, which runs on into the following code."""
    reparser: Reparser = field(default_factory=Reparser, compare=False, repr=False)
    """Holds the last syntax trees of whoever is typing."""


@dataclass(frozen=True, slots=True)
class Cleaned:
    """A suggestion that is ready to show."""

    text: str
    replaces: int = 0
    """How many characters after the cursor, on its line, the text replaces."""
    rules: tuple[str, ...] = ()
    """The rules that stopped or changed it, in order."""
    empty_reason: str | None = None
    """A short sentence, set exactly when the text is empty."""
