"""A real `midline serve` for a benchmark to talk to."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import psutil

_MIDLINE = [sys.executable, "-m", "completion"]
_DEFAULTS = {"MIDLINE_CHAT_MODEL": "none", "MIDLINE_DEVICE": "cpu", "MIDLINE_PORT": "0"}


def planned(flags: list[str]) -> Any:
    command = [*_MIDLINE, "plan", "--json", *flags]
    return json.loads(subprocess.check_output(command, env=_DEFAULTS | os.environ))


@contextmanager
def served(flags: list[str]) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    command, environment, log = [*_MIDLINE, "serve", *flags], _DEFAULTS | os.environ, ""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            for line in server.stderr or ():
                log += line
                if ready := re.match(r"Ready on (\S+)", line):
                    with httpx2.Client(base_url=ready[1], timeout=900, trust_env=False) as client:
                        yield client, psutil.Process(server.pid)
                    return
            raise SystemExit(log)
        finally:
            server.terminate()
