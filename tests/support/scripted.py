"""A model that writes what a test tells it to, and an editor's view of it."""

import asyncio
import math
from dataclasses import replace

from completion.base.settings import Settings
from completion.engine.model import Model, Piece
from completion.engine.protocol import Sampling, Usage
from completion.models.tokenizers.tokenizer import spelt_out
from completion.prompt.budget import make_budget
from completion.prompt.formats import PREFIX_ONLY
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.request import Delivery, SuggestRequest
from completion.suggest.showing.policy import Policy
from completion.suggest.suggester import Suggester
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import Repositories
from tests.support.running import eventually


class Scripted(Model):
    """Goes on with `tokens` from wherever the prompt has got to in them, when it is allowed to."""

    name, state, context_size = "scripted", "ready", 4096

    def __init__(self, tokens):
        self.tokens, self.chances, self.usual_chance = tokens, {}, 0.99
        self.allowed, self.warmed = asyncio.Semaphore(0), asyncio.Event()
        self.asked, self.warming, self.n_running, self.n_written = [], [], 0, 0

    def allow(self, n_tokens=9999):
        for _ in range(n_tokens):
            self.allowed.release()

    async def _generate(self, generation):
        prompt = spelt_out(generation.prompt)
        if not generation.max_tokens:
            self.warming.append(prompt)
            await self.warmed.wait()
            yield Piece("", Usage(), finish="length")
            return
        self.asked.append(prompt)
        self.n_running += 1
        try:
            for n_tokens, (token, new) in enumerate(self._rest(prompt), 1):
                await self.allowed.acquire()
                self.n_written += 1
                usage = Usage(generated_tokens=n_tokens)
                yield Piece(new, usage, math.log(self.chances.get(token, self.usual_chance)))
                if n_tokens == generation.max_tokens:
                    yield Piece("", usage, 0.0, "length")
                    return
            yield Piece("", Usage(), 0.0, "stop")
        finally:
            self.n_running -= 1

    def _rest(self, prompt):
        """Each token that is left, with the part of it that the prompt lacks."""
        tokens, script = self.tokens, "".join(self.tokens)
        typed = next(script[:n] for n in range(len(script), -1, -1) if prompt.endswith(script[:n]))
        if not typed and prompt.endswith("\nx"):
            tokens, typed = ["x", "ray", "\n"], "x"
        for token in tokens:
            new, typed = token[len(typed) :], typed[len(token) :]
            if new:
                yield token, new

    async def load(self): ...
    async def close(self): ...
    def describe(self): ...
    def problems(self): ...


class Desk:
    """A file, an editor that takes suggestions as they grow, and the scripted model."""

    def __init__(self, folder, tokens, format=PREFIX_ONLY, **policy):
        self.model, self.workspace = Scripted(tokens), Workspace()
        budget = make_budget(Settings(), 4096, 150, format.fills)
        self.suggester = Suggester(
            PromptBuilder(self.model, format, budget),
            Policy(**policy),
            Visibility(Repositories(folder)),
        )
        self.above, self.below, self.location = "import os\n\n", "\n", "a.py"
        self.delivery, self.sampling = Delivery.GROWING, Sampling()

    def request(self, typed, closers="", **changes):
        request = SuggestRequest(
            self.above + typed,
            closers + self.below,
            whole=True,
            location=self.location,
            workspace=self.workspace,
            delivery=self.delivery,
            sampling=self.sampling,
            can_replace=True,
        )
        return replace(request, **changes)

    def key(self, *given, **changes):
        return asyncio.create_task(self.suggester.suggest(self.request(*given, **changes)))

    async def pause(self, *given, **changes):
        """Presses a key, and returns each suggestion that is shown until no more will come."""
        shown = [await self.key(*given, **changes)]
        while growth := shown[-1].growth:
            await asyncio.wait([growth])
            if growth.cancelled():
                break
            shown.append(await self.key(*given, **changes))
        return shown

    async def hang_up_on(self, typed, **changes):
        """As an editor does when the next key comes first."""
        waiting = self.key(typed, **changes)
        await eventually(lambda: self.model.n_running)
        await asyncio.sleep(0.01)
        waiting.cancel()
        await asyncio.wait([waiting])

    def close(self):
        self.workspace.close()
