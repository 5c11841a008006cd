"""`midline lsp` when its server goes away."""

from tests.support.lsp import INLINE, bridge, place
from tests.support.running import serving, wait_for
from tests.support.servers import HANG, fake_upstream

URI = "file:///project/a.py"
WITH_STATUS = {"initializationOptions": {"statusUpdates": True}}


def wait_for_status(client, status):
    found = client.wait(lambda message: message.get("params", {}).get("status") == status)
    client.heard.clear()
    return found["params"]


def test_a_new_server_is_given_the_documents_as_they_now_are(home):
    with fake_upstream() as model:
        flags = "--model", model.url, "--chat-model", "none", "--model-format", "starcoder"
        with serving(*flags) as first, bridge("--server", first.url) as (process, client):
            client.initialize("utf-8", **WITH_STATUS)
            assert wait_for_status(client, "ready")["device"] == "upstream"
            client.open(URI, "🙂 = \r\n")
            client.edit(URI, (0, 7), (0, 7), "1 + ")
            model.script = [HANG]
            pending = client.start(INLINE, place(URI, 0, 11))
            wait_for(lambda: model.requests)
            first.process.kill()
            first.process.wait()
            assert client.reply(pending)["result"] == {"items": []}
            wait_for_status(client, "offline")

            client.edit(URI, (0, 11), (0, 11), "2 + ")
            assert "Cannot reach" in client.request("midline/chat", {})["error"]["message"]
            model.script = ["3"]
            with serving(*flags, "--port", first.url.rpartition(":")[2]):
                (item,) = wait_for(lambda: client.suggest(URI, 0, 15))
            assert item["insertText"] == "3"
            assert "🙂 = 1 + 2 + <fim_suffix>" in model.requests[-1][1]["prompt"]
            assert client.request("shutdown")["result"] is None
            client.notify("exit")
            assert process.wait(30) == 0


def test_the_editor_sees_why_a_started_server_failed_while_loading(home, tmp_path):
    (tmp_path / "model").mkdir()
    with bridge(MIDLINE_MODEL=str(tmp_path / "model"), MIDLINE_CHAT_MODEL="none") as (_, client):
        client.start("initialize", {"capabilities": {}})
        # By how far the server got, it is the answer to `initialize` or a message after it.
        told = client.wait(lambda m: "error" in m or m.get("method") == "window/showMessage")
    assert "config.json" in str(told)
