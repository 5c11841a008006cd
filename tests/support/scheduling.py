"""Driving a scheduler by hand."""

from completion.engine.priority import Priority


def request(number, tokens, model="code", **changes):
    priority = Priority.CHAT if model == "chat" else Priority.COMPLETION
    fixed = {"user": "u", "n_healed": 0, "max_tokens": 3, "stop_ids": [], "sampling": {}}
    fixed |= {"drafts": False, "hints": []}
    return {"id": number, "model": model, "tokens": tokens, "priority": priority, **fixed} | changes


def finish(scheduler):
    while not scheduler.idle:
        scheduler.step()
    return {message["id"]: message for message in scheduler.sent if message["event"] == "done"}


def written(scheduler, number):
    return [
        each["token"] for each in scheduler.sent if each.get("id") == number and "token" in each
    ]
