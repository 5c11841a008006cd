"""Ghost text in real editors with their default settings, while a scripted model writes slowly."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.editors import vscode
from tests.editors.test_neovim import neovim
from tests.support.browser import chromium
from tests.support.running import serving, wait_for
from tests.support.servers import fake_upstream

pytestmark = pytest.mark.tools

# Its words fill the suggest list.
TEXT = "parcel_weight = parcel_count = alphabet = 1\n"
BLOCK = "result = 0\n    for parcel in parcels:\n        result += parcel\n    return result"


@pytest.fixture
def model(source):
    source.write_text(TEXT)
    with fake_upstream() as model:
        flags = "--model", model.url, "--chat-model", "none", "--model-format", "starcoder"
        with serving(*flags) as model.server:
            model.script = [""]
            yield model


def block_in_three_steps(model):
    steps = [threading.Event(), threading.Event()]
    model.script = [BLOCK[:11], steps[0], BLOCK[11:63], steps[1], BLOCK[63:]]
    return steps


@contextmanager
def editing(extensions, tmp_path, source, model, settings):
    settings = settings | {"midline.server": model.server.url}
    with (
        chromium() as browser,
        vscode.running(browser, extensions, tmp_path, source, dict(os.environ), settings) as window,
    ):
        expect(window.status).to_contain_text("upstream")
        window.go_to("End")
        yield window


def start_line(window, model, typed, *script):
    """The model says nothing until the last key."""
    model.script = [""]
    window.press("Escape", "Control+End", "Enter")
    window.keyboard.insert_text(typed[:-1])
    window.page.wait_for_timeout(300)
    model.script = script
    window.keyboard.type(typed[-1])


def wait_until_shown(window, text):
    wait_for(lambda: window.whole_ghost_text() == text, 30)


def type_along(window, states, text, n_keys):
    """From one key to the next, it only loses the letter that was typed."""
    wait_until_shown(window, text)
    states.clear()
    window.keyboard.type(text[:n_keys], delay=200)
    wait_until_shown(window, text[n_keys:])
    assert [each for each in states if not (text.endswith(each) and text[n_keys:] in each)] == []


def test_vscode(extensions, tmp_path, source, model):
    with editing(extensions, tmp_path, source, model, {}) as window:
        states = window.watch_ghost_text()
        _it_stays_while_typed_along(window, model, states)
        _the_suggest_list_still_works(window, model, states)
        _it_grows_while_words_are_accepted(window, model)
        _it_stays_away_once_left(window, model, states, "Escape")
        _it_stays_away_once_left(window, model, states, "ArrowUp")
        _a_block_grows_and_tab_takes_it(window, model, states, tmp_path)


def _it_stays_while_typed_along(window, model, states):
    start_line(window, model, "a = ", "parcel_count + parcel_total * 2")
    wait_until_shown(window, "parcel_count + parcel_total * 2")
    model.script = [""]
    type_along(window, states, "parcel_count + parcel_total * 2", 18)
    window.press("Control+Space")
    expect(window.list).to_contain_text("parcel_weight")
    type_along(window, states, "cel_total * 2", 3)
    window.press("Tab")
    expect(window.list).to_be_hidden()
    assert window.save().endswith("a = parcel_count + parcel_total * 2")


def _the_suggest_list_still_works(window, model, states):
    """It does not wait for a slow model, and Tab takes an entry that the user has moved to."""
    start_line(window, model, "b = p", go_on := threading.Event(), "ow(2, 3)")
    expect(window.list).to_contain_text("parcel_weight")
    go_on.set()
    wait_until_shown(window, "ow(2, 3)")
    window.press("ArrowDown")
    wait_until_shown(window, "")
    model.script = [""]
    window.press("Tab")
    assert window.save().rpartition("\n")[2].startswith("b = parcel_")


def _it_grows_while_words_are_accepted(window, model):
    """The rest arrives just before the key, with it, or just after it."""
    for delay in (0, 25, 50, 100):
        go_on = threading.Event()
        start_line(window, model, f"c{delay} = ", "one + two ", go_on, "+ three")
        wait_until_shown(window, "one + two")
        go_on.set()
        window.page.wait_for_timeout(delay)
        window.press("Control+ArrowRight")
        wait_until_shown(window, " + two + three")


def _it_stays_away_once_left(window, model, states, key):
    go_on = threading.Event()
    start_line(window, model, f"{key.lower()} = ", "alpha ", go_on, "+ beta")
    wait_until_shown(window, "alpha")
    window.press(key)
    wait_until_shown(window, "")
    states.clear()
    go_on.set()
    window.page.wait_for_timeout(1500)
    assert states == []
    window.press("Tab")
    assert "alpha " not in window.save()


def _a_block_grows_and_tab_takes_it(window, model, states, folder):
    start_line(window, model, "def total(parcels):", "")
    window.page.wait_for_timeout(300)
    steps = block_in_three_steps(model)
    states.clear()
    window.press("Enter")
    for step, line in zip(steps, ("result = 0", "for parcel in"), strict=True):
        wait_for(lambda line=line: line in window.whole_ghost_text(), 30)
        window.page.wait_for_timeout(1000)
        step.set()
    wait_until_shown(window, BLOCK)
    window.page.screenshot(path=folder / "block.png")
    assert all(later.startswith(each) for each, later in pairwise(states))
    model.script = [""]
    window.press("Tab")
    assert window.save().endswith(f"def total(parcels):\n    {BLOCK}")


def test_vscode_with_a_suggest_list_that_always_opens(extensions, tmp_path, source, model):
    settings = {"editor.quickSuggestions": {"other": "on"}}
    with editing(extensions, tmp_path, source, model, settings) as window:
        start_line(window, model, "a = ", "parcel_count + 2")
        wait_until_shown(window, "parcel_count + 2")
        model.script = [""]
        window.keyboard.type("p")
        expect(window.list).to_contain_text("parcel_count")
        window.page.wait_for_timeout(500)
        type_along(window, window.watch_ghost_text(), "arcel_count + 2", 4)
        window.press("Tab")
        assert window.save().endswith("a = parcel_count + 2")


def test_neovim(tmp_path, source, model):
    environment = os.environ | {"MIDLINE_SERVER": model.server.url, "SOURCE": str(source)}
    environment |= {"PYTHON": sys.executable, "STEPS": str(tmp_path), "BLOCK": BLOCK}

    def wait_for_step(number):
        wait_for(lambda: (tmp_path / str(number)).exists() or running.done(), 200)

    steps = block_in_three_steps(model)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(neovim, tmp_path, environment, "luafile neovim_steady.lua")
        wait_for_step(1)
        steps[0].set()
        wait_for_step(2)
        model.script = ["alpha ", go_on := threading.Event(), "+ beta"]
        steps[1].set()
        wait_for_step(3)
        go_on.set()
    assert "PASS" in running.result().stdout, running.result().stderr
