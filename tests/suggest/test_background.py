"""Work done ahead of a key: it pays off, and it ends."""

import asyncio
from dataclasses import replace

from bench.typist import keystrokes
from completion.engine.protocol import Ping
from completion.suggest.request import SuggestRequest
from completion.workspace.workspace import Workspace
from tests.support.lsp import over_socket, place
from tests.support.running import background_work_ends, service_for, serving, wait_for


def test_a_cursor_move_warms_the_prompt_for_the_first_key(tiny_fim, real_sources):
    uri, flags = "file:///a.py", ["--model", tiny_fim, "--chat-model", "none", "--max-tokens", 2]
    with serving(*flags) as server, over_socket(server) as client:

        def prefilled_at(line):
            params = place(uri, line, 0) | {"partialResultToken": line}
            client.request("midline/streamInlineCompletion", params)
            return client.heard[-1]["params"]["value"]["usage"]["prefilled_tokens"]

        client.initialize()
        client.open(uri, real_sources[0])
        client.notify("midline/cursor", place(uri, 1000, 0))
        wait_for(lambda: 'work="warming"' in server.http.get("/metrics").text)
        assert prefilled_at(1000) <= 8
        assert prefilled_at(2000) > 200


async def test_the_line_after_an_accepted_suggestion_is_ready_before_enter(smol):
    prefix = "red = 1\ngreen = 2\nblue = 3\nprint(red)\nprint(gr"
    request = SuggestRequest(prefix, "\n", whole=True, location="a.py")
    async with service_for(smol, confidence=0) as service:
        suggester = service.suggester
        taken = replace(request, prefix=prefix + (await suggester.suggest(request)).text)
        await suggester.suggest(taken)
        await background_work_ends()
        following = await suggester.suggest(replace(taken, prefix=f"{taken.prefix}\n"))
    assert following.text.startswith("print(blue)")
    assert following.usage.prefilled_tokens == 0


async def test_background_work_ends_when_typing_does(tiny_fim, real_sources):
    async with service_for(tiny_fim, max_tokens=2) as service:
        suggester = service.suggester
        workspace = Workspace()
        for prefix, suffix in keystrokes(real_sources[0], 3, seed=0):
            request = SuggestRequest(
                prefix, suffix, whole=True, location="a.py", workspace=workspace
            )
            await suggester.cursor_moved(request)
            await suggester.suggest(request)
        await background_work_ends()
        done = await suggester.model.supervisor.ask(Ping())
        await asyncio.sleep(1)
        later = await suggester.model.supervisor.ask(Ping())
        assert later.n_model_calls == done.n_model_calls > 0
