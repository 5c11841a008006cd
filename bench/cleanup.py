"""How often clean-up damages a completion that was right.

    python -m bench.cleanup FOLDER...

Text is cut from real files and handed back as a model's output. The result is *intact* if
accepting it restores the file (trailing whitespace aside), *shortened* if it is one or more whole
lines from the start of the true text, and *broken* otherwise, which includes empty.
"""

import argparse
import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tree_sitter import Node

from completion.suggest.cleanup import Cleaned, Cleaner, Site, clean
from indexers.languages import Language, any_language_of
from indexers.syntax.lexer import closers_after

_LARGEST_FILE = 200_000
_LONGEST_LINE = 200
_LONGEST_BLOCK = 15
_PAIRS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`"}


@dataclass(frozen=True)
class Cut:
    kind: str
    site: Site
    truth: str
    auto_closed: str = ""
    """What an editor has put at the start of the suffix, and the true text also holds."""

    def judge(self, cleaned: Cleaned) -> str:
        rest, _, _ = self.site.suffix.partition("\n")
        wanted = self.truth + rest[len(self.auto_closed) :]
        if (cleaned.text + rest[cleaned.replaces :]).rstrip() == wanted.rstrip():
            return "intact"
        is_whole_lines = cleaned.text and self.truth.startswith(cleaned.text + "\n")
        return "shortened" if is_whole_lines else "broken"


class Source:
    """A parsed file. Its methods each cut one kind of completion, or None after a bad draw."""

    def __init__(self, path: Path, language: Language) -> None:
        self._path = path
        self._bytes = path.read_text(encoding="utf-8").encode()
        self._dialect = language.dialect
        self._root = language.parse(self._bytes).root_node if language.has_grammar else None

    def cuts(self, rng: random.Random) -> Iterator[Cut]:
        """One cut of each kind, where the file has one."""
        cutters: list[Callable[[random.Random], Cut | None]]
        cutters = [self._rest_of_line, self._auto_closed, self._mid_line, self._line, self._block]
        for cutter in cutters:
            draws = (cutter(rng) for _ in range(20))
            if cut := next((cut for cut in draws if cut and cut.truth.strip()), None):
                yield cut

    def _rest_of_line(self, rng: random.Random) -> Cut | None:
        start, end = self._random_line(rng)
        return self._cut("rest of line", rng.randint(start, end), end)

    def _line(self, rng: random.Random) -> Cut | None:
        start, end = self._random_line(rng)
        return self._cut("whole line", end - len(self._bytes[start:end].lstrip()), end)

    def _auto_closed(self, rng: random.Random) -> Cut | None:
        start, end = self._random_line(rng)
        cursor = rng.randint(start, end)
        closers = ""
        for node in self._nodes_around(cursor):
            first, last = chr(self._bytes[node.start_byte]), chr(self._bytes[node.end_byte - 1])
            is_pair = _PAIRS.get(first) == last and node.child_count > 1
            is_pair = is_pair and node.children[0].end_byte == node.start_byte + 1
            if is_pair and start <= node.start_byte < cursor < node.end_byte <= end:
                closers += last
        if self._root is None:
            line, typed = (self._bytes[start:at].decode(errors="ignore") for at in (end, cursor))
            is_whole = not closers_after(self._dialect, line)
            opened = closers_after(self._dialect, typed) if is_whole else []
            closers = "".join(each for each in opened if each in ")]}")
        if not closers or self._bytes[cursor:end].strip() == closers.encode():
            return None
        return self._cut("auto-closed", cursor, end, closers)

    def _mid_line(self, rng: random.Random) -> Cut | None:
        """The end of a syntax node, with the rest of its line still in place."""
        start, end = self._random_line(rng)
        cursor = rng.randint(start, end)
        ends = [node.end_byte for node in self._nodes_around(cursor) if node.end_byte < end]
        return self._cut("inside a line", cursor, rng.choice(ends)) if ends else None

    def _block(self, rng: random.Random) -> Cut | None:
        """A syntax node that fills several lines."""
        for node in self._nodes_around(self._random_line(rng)[1] - 1):
            start, end = node.start_byte, node.end_byte
            before = self._bytes[self._bytes.rfind(b"\n", 0, start) + 1 : start]
            is_whole_lines = not before.strip() and self._bytes[end : end + 1] == b"\n"
            if is_whole_lines and 0 < self._bytes.count(b"\n", start, end) < _LONGEST_BLOCK:
                return self._cut("block", start, end)
        return None

    def _random_line(self, rng: random.Random) -> tuple[int, int]:
        at = rng.randrange(len(self._bytes))
        end = self._bytes.find(b"\n", at)
        return self._bytes.rfind(b"\n", 0, at) + 1, end if end >= 0 else len(self._bytes)

    def _nodes_around(self, at: int) -> Iterator[Node]:
        node = self._root and self._root.descendant_for_byte_range(max(at, 0), max(at, 0) + 1)
        while node is not None and node.parent is not None:
            if node.end_byte > node.start_byte:
                yield node
            node = node.parent

    def _cut(self, kind: str, start: int, end: int, closers: str = "") -> Cut | None:
        parts = self._bytes[:start], self._bytes[start:end], self._bytes[end:]
        try:
            prefix, truth, suffix = (part.decode() for part in parts)
        except UnicodeDecodeError:
            return None
        if max(map(len, truth.split("\n"))) > _LONGEST_LINE:
            return None
        site = Site(prefix, closers + suffix, self._path.name, can_replace=True)
        return Cut(kind, site, truth, closers)


def files_by_language(folders: list[Path]) -> dict[Language, list[Path]]:
    found = defaultdict(list)
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        has_extension = path.suffix and ".git" not in path.parts
        if has_extension and path.is_file() and 200 < path.stat().st_size < _LARGEST_FILE:
            # Pygments is slow to look a name up, and only the extension matters here.
            found[any_language_of(f"a{path.suffix}")].append(path)
    return found


def sample(language: Language, paths: list[Path], files: int, rng: random.Random) -> Iterator[Cut]:
    """Cuts from `files` draws, with replacement."""
    for path, draws in Counter(rng.choices(paths, k=files)).items():
        try:
            source = Source(path, language)
        except UnicodeDecodeError:
            continue
        for _ in range(draws):
            yield from source.cuts(rng)


def windowed(site: Site, lines: int) -> Site:
    """What a client that sends only the nearest lines would show of the site."""
    prefix = "\n".join(site.prefix.split("\n")[-lines:])
    return replace(site, prefix=prefix, suffix="\n".join(site.suffix.split("\n")[:lines]))


def _time_in_ms(site: Site, raw: str) -> tuple[float, float]:
    """What streaming clean-up adds before the first token, and after the last."""
    started = time.perf_counter()
    cleaner = Cleaner(site, streaming=True)
    cleaner.feed(raw[:4])
    first = time.perf_counter() - started
    cleaner.feed(raw[4:])
    started = time.perf_counter()
    cleaner.finish("stop")
    return 1000 * first, 1000 * (time.perf_counter() - started)


def _print_table(rows: dict[str, Counter[str]]) -> None:
    print(f"{'':<16}{'cuts':>8}{'broken':>10}{'shortened':>11}")
    for name, outcomes in rows.items():
        broken, shortened = (outcomes[key] / outcomes.total() for key in ("broken", "shortened"))
        print(f"{name:<16}{outcomes.total():>8}{broken:>10.2%}{shortened:>11.2%}")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description="How often clean-up damages true completions.")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--files", type=int, default=400, help="draws for each language")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--window", type=int, help="show only this many lines on each side")
    parser.add_argument("--prefix-only", action="store_true", help="use the stricter rules")
    parser.add_argument("--show", action="store_true", help="print each broken completion")
    parser.add_argument("--also", nargs="+", default=[], help="languages that have no grammar")
    parser.add_argument("--time", action="store_true", help="also time clean-up")
    options = parser.parse_args()

    by_kind: dict[str, Counter[str]] = defaultdict(Counter)
    by_language: dict[str, Counter[str]] = defaultdict(Counter)
    timings = []
    found = files_by_language(options.folders)
    for language in sorted(found, key=lambda each: each.name):
        is_wanted = language.grammar or language.name in options.also
        rng = random.Random(options.seed)
        for cut in sample(language, found[language], options.files, rng) if is_wanted else ():
            site = replace(cut.site, model_sees_suffix=not options.prefix_only)
            site = windowed(site, options.window) if options.window else site
            timings += [_time_in_ms(site, cut.truth)] if options.time else []
            cleaned = clean(site, cut.truth, "stop")
            outcome = cut.judge(cleaned)
            by_kind[cut.kind][outcome] += 1
            by_language[language.name][outcome] += 1
            if options.show and outcome == "broken":
                print(f"{site.location} {cleaned.rules} {site.prefix[-70:]!r} ", end="")
                print(f"«{cut.truth[:120]!r}» {site.suffix[:40]!r} -> {cleaned.text[:60]!r}")
    if not by_language:
        parser.error("these folders hold no source files in an indexed language")
    _print_table(by_language)
    _print_table({**by_kind, "all": sum(by_kind.values(), Counter())})
    for name, times in zip(("first token", "finish"), zip(*timings, strict=True), strict=False):
        deciles = statistics.quantiles(times, n=10)
        print(f"{name}: median {deciles[4]:.2f} ms, 90th percentile {deciles[8]:.2f} ms")


if __name__ == "__main__":
    main()
