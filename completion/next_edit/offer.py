"""An edit to offer, in no client's terms."""

from dataclasses import dataclass, replace

from completion.next_edit.candidates import EditCandidate
from completion.next_edit.tokens import TOKEN, line_end, line_start, shared_ends


@dataclass(frozen=True, slots=True)
class EditOffer:
    location: str
    # The file that it was made for, with LF line ends.
    text: str
    start: int
    end: int
    new: str
    kind: str
    chance: float
    # Offers that follow from like changes have equal rules.
    rule: object = None
    # How many places a rename has left, this one included, and whether it may have more.
    n_left: int | None = None
    has_more: bool = False
    # For reporting what the user did with it.
    id: str = ""

    @property
    def old(self) -> str:
        return self.text[self.start : self.end]

    @property
    def text_after(self) -> str:
        return self.text[: self.start] + self.new + self.text[self.end :]

    @property
    def first_line(self) -> int:
        return self.text.count("\n", 0, self.start)

    @property
    def old_lines(self) -> list[str]:
        return self.text[line_start(self.text, self.start) : line_end(self.text, self.end)].split(
            "\n"
        )

    def with_count(self, n_left: int, is_all: bool) -> "EditOffer":
        return replace(self, n_left=n_left, has_more=not is_all)

    def fits(self, text: str) -> bool:
        """Whether its lines are the same in another copy of the file."""
        lines = self.old_lines
        return text.split("\n")[self.first_line :][: len(lines)] == lines


def offer_of(candidate: EditCandidate, chance: float) -> EditOffer:
    """It leaves out the tokens at either end that stay as they are."""
    file = candidate.file
    start, end, new = candidate.match
    old_pieces, new_pieces = _pieces(file.text[start:end]), _pieces(new)
    n_first, n_last = shared_ends(old_pieces, new_pieces)
    start += len("".join(old_pieces[:n_first]))
    end -= len("".join(old_pieces[len(old_pieces) - n_last :]))
    new = "".join(new_pieces[n_first : len(new_pieces) - n_last])
    return EditOffer(
        file.location, file.text, start, end, new, candidate.kind, chance, candidate.rule
    )


def _pieces(text: str) -> list[str]:
    pieces = []
    end = 0
    for found in TOKEN.finditer(text):
        pieces += [*text[end : found.start()], found[0]]
        end = found.end()
    return pieces + list(text[end:])
