"""The page at `/`, in a real browser, with the real model."""

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.running import bearer, midline, serving

pytestmark = pytest.mark.tools

HIDE = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""

COUNT_LINES = """selector => {
    const range = document.createRange();
    range.selectNodeContents(document.querySelector(selector));
    return range.getClientRects().length;
}"""


def test_it_shows_the_truth_explains_a_suggestion_and_rests_while_hidden(smol, tmp_path):
    (tmp_path / "shipping.py").write_text("def tariff_for_parcel(weight, zone): ...\n")
    (tmp_path / "shop.py").write_text("import shipping\n")
    user = bearer("dashboard")
    flags = "--model", smol, "--chat-model", "none", "--device", "cpu", "--repo", tmp_path
    with serving(*flags, "--auth", "required") as server, chromium() as browser:
        page, asked, errors = browser.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install()
        page.goto(server.url)
        expect(page.locator("#status")).to_have_text("locked")
        page.fill("#token", "wrong")
        page.click("#sign-in button")
        expect(page.locator("#refusal")).to_contain_text("unknown or was revoked")
        page.fill("#token", user["Authorization"].split()[1])
        page.click("#sign-in button")

        def shows(name, text):
            expect(page.locator(name)).to_contain_text(text, timeout=60_000)

        shows("#models", "on CPUExecutionProvider")
        page.set_viewport_size({"width": 800, "height": 800})
        assert page.evaluate(COUNT_LINES, "#models td") == 1
        shows("#plan", "MiB")
        shows("#indexes", "up to date")
        page.fill("#path", "shop.py")
        page.fill("#code", 'import shipping\nlabel = "<img src=x>"\ntariff = shipping.')
        page.press("#code", "Control+Enter")
        shows(".suggestion mark", "tariff")
        shows(".prompt", "def tariff_for_parcel(weight, zone)")
        shows(".prompt", "<img src=x>")
        shows("#latency", "First token from the model: median")
        shows("#reuse", "of prompt tokens were cached")
        for kind, name in [("view", "a"), ("view", "b"), ("select", "a")]:
            body = {"type": kind, "completion_id": f"cmpl-rust-{name}"}
            server.http.post("/v1/events", json=body, headers=user)
        shows("#acceptance", "50% (1 of 2)")

        page.evaluate(HIDE, True)
        page.clock.run_for(60_000)
        n_asked = len(asked)
        page.clock.run_for(60_000)
        assert len(asked) == n_asked
        with page.expect_request("**/dashboard.json"):
            page.evaluate(HIDE, False)

        server.process.terminate()
        shows("#status", "unreachable")
        expect(page.locator("main")).to_be_hidden()
        assert asked and all(url.startswith(server.url) for url in asked)
        assert (errors, page.locator("img").count()) == ([], 0)


def test_undo_and_redo_bring_back_nothing_of_the_last_user(scripted_with):
    def sign_in(token):
        page.locator("#token").press_sequentially(token)
        page.press("#token", "Enter")
        expect(page.locator("#device")).to_have_text("on upstream")

    def all_that_comes_back(field):
        seen = []
        for key in ["Control+z"] * 6 + ["Control+Shift+z"] * 6:
            page.press(field, key)
            seen += [page.input_value(each) for each in ("#token", "#path", "#code")]
        return " ".join(seen)

    first, second = (bearer(name)["Authorization"].split()[1] for name in ("one", "two"))
    with scripted_with("--auth", "required") as server, chromium() as browser:
        page = browser.new_page()
        page.goto(server.url)
        sign_in(first)
        page.locator("#path").press_sequentially("own_path")
        page.locator("#code").press_sequentially("own_code")
        page.click("#sign-out")
        seen = all_that_comes_back("#token")
        page.fill("#token", "")
        sign_in(second)
        seen += all_that_comes_back("#code")
        assert [each for each in (first, "own_path", "own_code") if each in seen] == []


def test_it_is_truthful_about_upstreams_users_and_a_frozen_server(scripted_with, tmp_path):
    (repo := tmp_path / ("a_long_folder_name" * 4)).mkdir()

    def shows(name, text):
        expect(page.locator(name)).to_contain_text(text, timeout=60_000)

    def sign_in(name):
        page.fill("#token", bearer(name)["Authorization"].split()[1])
        page.click("#sign-in button")
        shows("#device", "on upstream")

    with scripted_with("--auth", "required", "--repo", repo) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(server.url)
        sign_in("one")
        shows("#next", server.url)
        shows("#latency", "No suggestion has been asked for since the server started")
        page.fill("#code", "own_code = f()")
        page.press("#code", "ArrowLeft")
        page.press("#code", "Control+Enter")
        expect(page.locator(".suggestion")).to_have_text("own_code = f(ok)")
        shows("#explanation", "did not give: confidence, cache reuse, prefill time")
        shows("#explanation", "skips the confidence gate")
        shows("#reuse", "The upstream did not say")
        shows("#latency", "The last 1 request")
        page.screenshot(path=tmp_path / "narrow.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("svg text").first.bounding_box()["height"] >= 11

        server.upstream.failure = 500, b"{}"
        page.fill("#code", "own_code = 1 + ")
        page.press("#code", "Control+Enter")
        shows("#status", "degraded")
        shows("#models", "failing")
        server.upstream.failure = None
        shows("#status", "ready")
        expect(page.locator(".error")).to_have_count(0)

        midline("token", "revoke", "one")
        shows("#status", "locked")
        sign_in("two")
        assert "own_code" not in page.content() + page.input_value("#code")
        server.upstream.shutdown()
        server.upstream.server_close()
        shows("#problems", "Cannot reach the upstream")

        page.click("#sign-out")
        shows("#status", "locked")
        (process := psutil.Process(server.process.pid)).suspend()
        shows("#problems", "has not answered")
        process.resume()
        shows("#status", "locked")


def test_usage_errors_and_dates_read_well_on_a_phone(scripted_with):
    def shows(name, text):
        expect(page.locator(name)).to_contain_text(text, timeout=60_000)

    with scripted_with("--keep-events", "36h") as server, chromium() as browser:
        for kind in ("view", "select"):
            server.http.post("/v1/events", json={"type": kind, "completion_id": "cmpl-go-a"})
        server.complete()
        page = browser.new_page(viewport={"width": 320, "height": 800})
        page.goto(server.url)
        shows("#usage", "Everyone's suggestions in the last 36 hours")
        page.select_option("#grouping", "language")
        shows("#usage", "go")
        expect(page.locator("#indexes code")).to_have_text("--repo")
        first, last = (each.bounding_box() for each in page.locator("#latency svg text").all()[-2:])
        assert first["x"] + first["width"] < last["x"]

        server.upstream.failure = 500, b"out of memory"
        page.press("#code", "Control+Enter")
        shows("#status", "degraded")
        shows("#explanation .error", "out of memory")
        assert "`" not in page.inner_text("body")
