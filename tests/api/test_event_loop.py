"""What takes time happens off the event loop. These tests look at threads; they never time."""

import json
import threading

import pytest

from completion.api import json_input
from completion.api.access import Access
from completion.base.settings import Settings
from completion.store.tokens import Tokens
from tests.support.running import bearer


@pytest.mark.parametrize(("n_items", "is_off_the_loop"), [(10, False), (100_000, True)])
async def test_a_large_body_is_parsed_in_a_thread(monkeypatch, n_items, is_off_the_loop):
    threads, loads = [], json.loads

    def spy(*given, **options):
        threads.append(threading.current_thread())
        return loads(*given, **options)

    monkeypatch.setattr(json, "loads", spy)
    parsed = await json_input.parse_json(json.dumps({"a\ud83d": [{"b": "x\ud83d"}] * n_items}))
    assert parsed == {"a\ufffd": [{"b": "x\ufffd"}] * n_items}
    assert (threading.current_thread() not in threads) == is_off_the_loop


async def test_tokens_are_read_in_a_thread(home, monkeypatch):
    threads, find = [], Tokens.find
    monkeypatch.setattr(
        Tokens, "find", lambda *given: threads.append(threading.current_thread()) or find(*given)
    )
    headers = {b"authorization": bearer("a")["Authorization"].encode()}
    caller = await Access(Settings(), on_loopback=False).identify(headers, {})
    assert (caller.user, len(threads)) == ("token-1", 1)
    assert threads != [threading.current_thread()]
