"""Sentences that several commands print. It imports nothing slow."""

import re
from typing import Any

NONE_RUNNING = "No server is running. An editor starts one, and so does `midline serve`."
# Control characters but tab and line feed, and those that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A terminal would obey the escapes in a file's name or text, so they are spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def placement_line(role: str, about: dict[str, Any]) -> str:
    where = f"{role.capitalize()}: {about['name']} on {about['device']} ({about['device_name']})"
    if about["state"] != "ready":
        state = "loads on first use" if about["state"] == "on first use" else about["state"]
        return f"{where}, {state}"
    if "nodes" not in about:
        return where
    nodes = ", ".join(f"{count or 'all'} nodes on {name}" for name, count in about["nodes"].items())
    return (
        f"{where}, {about['precision']}, {nodes}, canary KL {max(about['canary_kl'].values()):.3f}"
    )


def clone_line(clone: dict[str, Any]) -> str:
    branch = f"#{clone['branch']}" if clone["branch"] else ""
    state = "not fetched" if clone["problem"] else "being fetched"
    if clone["commit"]:
        state = f"at {clone['commit'][:12]}"
    return f"Clone: {clone['url']}{branch}, {state}"
