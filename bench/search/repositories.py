"""Model-written questions about public repositories, each at a fixed commit.

Each was written for a randomly drawn place, in words that avoid the names defined there. The
search is tuned on TUNING only, and figures are reported on HELD_OUT.
"""

import re
from pathlib import Path
from typing import NamedTuple

from bench.applications.checkouts import Application

TUNING = (
    Application("spring-projects/spring-petclinic", "edf4db28affc"),
    Application("encode/httpx", "ae1b9f66238f"),
    Application("gin-gonic/gin", "dcaa4296d111"),
    Application("axios/axios", "23a25af0688d"),
    Application("fastapi/full-stack-fastapi-template", "68adb40d3742"),
    Application("sharkdp/fd", "ee20f426ddf3"),
)
HELD_OUT = (
    Application("httpie/cli", "5b604c37c6c6"),
    Application("pallets/flask", "2ac89889f4cc"),
    Application("gotify/server", "d543a8aad22f"),
    Application("sharkdp/hyperfine", "327d5f4d9107"),
    Application("brettwooldridge/HikariCP", "604d7d5838e9"),
    Application("louislam/dockge", "f809ae192b57"),
)
_LINE = re.compile(r"^(\S+):(\d+)-(\d+) (.+)$", re.MULTILINE)


class Question(NamedTuple):
    text: str
    path: str
    # The lines that answer it, counted from 1.
    lines: range


def questions_about(application: Application) -> list[Question]:
    file = Path(__file__).parent / "questions" / f"{application.name.partition('/')[2]}.txt"
    return [
        Question(text, path, range(int(first), int(last) + 1))
        for path, first, last, text in _LINE.findall(file.read_text(encoding="utf-8"))
    ]
