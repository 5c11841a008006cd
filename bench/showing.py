"""Fits how much is shown: the typists of `bench.real_typing`, with a model that takes no time.

The model's text at each cursor is kept, so only the first setting that is tried costs much.
"""

import argparse
import asyncio
import itertools
import pickle
import shutil
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
from safetensors.numpy import load_file, save_file

from bench.context.corpora import RECENT_HELD_OUT, RECENT_TUNING
from bench.real_typing.script import Script, make_script
from bench.real_typing.tab_typist import TabTypist
from bench.real_typing.typist import KEY_GAP, Editor, Typist
from bench.served import move_to_own_home
from completion.base.home import home
from completion.base.settings import Settings
from completion.engine.model import Piece
from completion.models.sources.source import named_source
from completion.service.service import Service
from completion.suggest.prompts.holder import PromptHolder
from completion.suggest.prompts.retrieval import Retrieval
from completion.suggest.request import SuggestRequest
from completion.suggest.showing.calibration import Calibration
from completion.suggest.showing.outcomes import Outcomes
from completion.suggest.showing.policy import DEFAULT_CONFIDENCE, Policy
from completion.suggest.showing.reading import Reading
from completion.suggest.text.precedents import guess_line
from indexers.syntax.reparse import Reparser

_SETTINGS = Settings(
    chat_model="none", device="cpu", prefix_tokens=320, suffix_tokens=96, repo_tokens=256
)
# The model writes for as long as this setting could show any of it.
_LOOSEST = Policy(confidence=0.04)
_PAUSE_SECONDS = 2.5 * KEY_GAP


class Texts:
    """The text ahead at each cursor, from the model or from an earlier run."""

    def __init__(self, service: Service, path: Path) -> None:
        self._builder = service.suggester.builder
        self._retrieval = Retrieval(service.visibility, self._builder.model.count)
        self._prompts = PromptHolder(self._builder, self._retrieval)
        self._reparser = Reparser()
        self._path = path
        self._known: dict[object, tuple[list[Piece], list[Piece]]] = (
            pickle.loads(path.read_bytes()) if path.exists() else {}
        )

    def reading(self, request: SuggestRequest, policy: Policy, pieces: list[Piece]) -> Reading:
        site = self._builder.site(request, self._reparser)
        reading = Reading(site, request, policy, members={}, in_words=True)
        for piece in pieces:
            if not reading.ending:
                reading.feed(piece)
        return reading

    async def at(self, request: SuggestRequest) -> tuple[list[Piece], list[Piece]]:
        """Returns the model's text and the precedent."""
        key = request.prefix[-300:], request.suffix[:100]
        if key not in self._known:
            prompt = await self._prompts.choose(request, hurried=False)
            reading = self.reading(request, _LOOSEST, [])
            generation = self._builder.generation(prompt, request)
            written = []
            async with aclosing(self._builder.model.generate(generation)) as pieces:
                while not reading.ending:
                    written.append(await anext(pieces))
                    reading.feed(written[-1])
            words = guess_line(
                request.prefix, request.suffix, self._retrieval.related_files.values()
            )
            self._known[key] = written, words
        return self._known[key]

    def save(self) -> None:
        self._path.write_bytes(pickle.dumps(self._known))


@dataclass(frozen=True)
class Setting:
    confidence: float
    # "model" and "precedents" use one alone. With "both", a precedent goes first, as on a slow CPU.
    source: str
    is_calibrated: bool


class InstantEditor(Editor):
    """Its clock moves only while the typist waits."""

    def __init__(self, texts: Texts, setting: Setting) -> None:
        super().__init__()
        calibration = Calibration() if setting.is_calibrated else None
        self._policy = Policy(setting.confidence, calibration)
        self._source = setting.source
        self._texts = texts
        self._outcomes = Outcomes()
        self._request = SuggestRequest("", "", whole=True, can_replace=True)
        self._reading: Reading | None = None
        self._clock = self._key_at = 0.0

    def now(self) -> float:
        return self._clock

    async def wait(self, seconds: float) -> None:
        self._clock += seconds
        self._choose(self._reading)

    async def answered(self) -> None:
        """The answer is always there."""

    async def jump(self, file: Path, prefix: str, suffix: str) -> None:
        self._request = replace(self._request, location=str(file), prefix=prefix, suffix=suffix)
        self._reading = None
        self.show("")

    async def change(self, prefix: str, suffix: str) -> None:
        typed = prefix[len(self._request.prefix) :]
        self.show(self.ghost[len(typed) :] if typed and self.ghost.startswith(typed) else "")
        request = self._request = replace(self._request, prefix=prefix, suffix=suffix)
        self._key_at = self._clock
        written, words = await self._texts.at(request)
        self._policy.learn(self._outcomes.judge(request))
        if not self.ghost:
            self._outcomes.guessed(request, written)
        if self._source != "model":
            self._choose(self._texts.reading(request, self._policy.for_precedents(), words))
        if self._source != "precedents":
            self._reading = self._texts.reading(request, self._policy, written)
            self._choose(self._reading)

    def _choose(self, reading: Reading | None) -> None:
        is_paused = self._clock - self._key_at > _PAUSE_SECONDS
        if reading and (chosen := reading.choose(self.ghost, is_paused)):
            self.show(chosen.text)


async def measure(texts: Texts, script: Script, setting: Setting, kind: type[Typist]) -> str:
    """Returns keys saved, and wrong characters for each one saved, as cells of a table."""
    typist = kind(InstantEditor(texts, setting), waits=False, seed=0)
    tallies = [await typist.visit(script, number) for number in range(len(script.visits))]
    texts.save()
    n_characters = sum(each.n_characters for each in tallies)
    n_saved = n_characters - sum(each.n_keys for each in tallies)
    n_wrong = sum(each.n_wrong_characters for each in tallies)
    return f"{n_saved / n_characters:.1%} | {n_wrong / n_saved:.2f}"


def sharpened(model: Path, factor: float) -> Path:
    """Returns a copy whose logits are all multiplied by `factor`. Its greedy text is the same."""
    copy = home() / f"{model.name}-times-{factor}"
    if not copy.exists():
        shutil.copytree(model, copy, ignore=shutil.ignore_patterns("midline.json", "*.state"))
        weights = load_file(copy / "model.safetensors")
        norm = weights["model.norm.weight"]
        weights["model.norm.weight"] = (norm.astype("float32") * factor).astype(norm.dtype)
        save_file(weights, copy / "model.safetensors", {"format": "pt"})
    return copy


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.showing", description=__doc__)
    parser.add_argument("--model", default="SmolLM2-135M")
    parser.add_argument("--visits", type=int, default=18)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--confidence", type=float, nargs="+", default=[DEFAULT_CONFIDENCE])
    parser.add_argument("--source", nargs="+", default=["model"], help="model, precedents or both")
    parser.add_argument("--calibration", nargs="+", choices=["on", "off"], default=["on"])
    parser.add_argument("--sharpen", type=float, help="multiply the model's logits by this")
    parser.add_argument("--words", action="store_true", help="use the typist who takes words")
    parser.add_argument("--held-out", action="store_true", help="and not the packages for tuning")
    return parser.parse_args()


async def main() -> None:
    options = parse_options()
    model = named_source(options.model).with_weights()
    with TemporaryDirectory() as folder:
        corpora = RECENT_HELD_OUT if options.held_out else RECENT_TUNING
        script = make_script(corpora, options.visits, 0, Path(folder), with_bodies=True)
        move_to_own_home()
        model = sharpened(model, options.sharpen) if options.sharpen else model
        settings = replace(_SETTINGS, model=str(model), threads=options.threads)
        service = Service(settings)
        try:
            await service.start()
            for root in script.roots:
                service.repositories.index(root)
            stamp = (model / "model.safetensors").stat().st_mtime_ns
            texts = Texts(service, home() / f"texts-{model.name}-{stamp}.pickle")
            print(sum(len(line.strip()) for each in script.visits for line in each.lines), "chars")
            print("| Confidence | Source | Calibration | Keys saved | Wrong per one saved |")
            for row in itertools.product(options.confidence, options.source, options.calibration):
                setting = Setting(row[0], row[1], is_calibrated=row[2] == "on")
                cells = await measure(
                    texts, script, setting, Typist if options.words else TabTypist
                )
                print(f"| {' | '.join(map(str, row))} | {cells} |", flush=True)
        finally:
            await service.close()


if __name__ == "__main__":
    asyncio.run(main())
