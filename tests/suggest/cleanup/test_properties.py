"""What holds for any input. Real code comes from the standard library's pure-Python packages."""

import asyncio
import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from bench.cleanup import sample, windowed
from completion.suggest.cleanup import Site, clean
from indexers.languages.scripting.python import PYTHON
from tests.suggest.cleanup.drawing import decode
from tests.suggest.cleanup.test_languages import SAMPLES

FRAGMENTS = [
    *"()[]{}<>\"'`\\/#:;,=. \t\n\n\n\r",
    *('"""', "/*", "*/", "//", "${", "```", "<<EOS", "    ", "\n    ", "\r\n", "Here is "),
    *("if x:", "else", "end", "foo", "foo()", "<|endoftext|>", "<|fim_middle|>", "<|"),
    *("\ufffd", "\ud83d", "\x00", "\u2028", "\x0c", "\xa0", "🐛", "虫"),
]


def noise(rng, most):
    pieces = rng.choices(FRAGMENTS, k=rng.randrange(most))
    return "".join(chr(rng.randrange(0x110000)) if rng.random() < 0.03 else p for p in pieces)


def split(rng, text):
    cuts = sorted(rng.choices(range(len(text) + 1), k=len(text) // 3))
    return [text[a:b] for a, b in pairwise([0, *cuts, len(text)])]


@pytest.fixture(scope="module")
def cuts():
    paths = sorted(Path(asyncio.__file__).parent.glob("*.py"))
    paths = [path for path in paths if path.stat().st_size > 200]
    return list(sample(PYTHON, paths, 150, random.Random(1)))


def check_contract(rng, site, raw):
    site = replace(
        site,
        eol=rng.choice(["\n", "\r\n"]),
        can_replace=rng.random() < 0.5,
        model_sees_suffix=rng.random() < 0.5,
    )
    reason = rng.choice(["stop", "length"])
    for streaming in (True, False):
        sent, cleaned = decode(site, split(rng, raw), reason, streaming)
        assert cleaned == decode(site, [raw], reason, streaming)[1], (site, raw)
        assert cleaned.text.startswith("".join(sent)), (site, raw)
        assert streaming or not any(sent)
        assert bool(cleaned.text.strip()) == bool(cleaned.text) == (cleaned.empty_reason is None)
        assert cleaned.replaces <= len(site.suffix.partition("\n")[0]) * site.can_replace
        assert not {"\r", "\n"} & set(cleaned.text.replace(site.eol, ""))


@pytest.mark.parametrize("language", [*SAMPLES, "markdown", "yaml", None])
def test_the_contract_holds_for_arbitrary_text(language):
    rng = random.Random(str(language))
    for _ in range(150):
        prefix, suffix = (noise(rng, 16).replace("\r", "") for _ in range(2))
        check_contract(rng, Site(prefix, suffix, language=language), noise(rng, 24))


def test_the_contract_holds_for_code_that_runs_on(cuts):
    rng = random.Random(2)
    for cut in cuts[::2]:
        check_contract(rng, cut.site, cut.truth + cut.site.suffix[: rng.randrange(120)])


@pytest.mark.parametrize("window", [None, 20])
def test_true_text_survives(cuts, window):
    outcomes = Counter(
        cut.judge(clean(windowed(cut.site, window) if window else cut.site, cut.truth, "stop"))
        for cut in cuts
    )
    assert outcomes["broken"] < 0.01 * len(cuts)
    assert outcomes["intact"] > 0.97 * len(cuts)
