"""Where the editors are, and the file that each of them completes."""

import os
import shutil
from pathlib import Path

from tests.support.running import need

EDITORS = Path(__file__).parents[2] / "editors"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_TOOLS = Path(os.environ.get("EDITOR_TOOLS") or _CACHE / "midline-ci")

HEAD = "def fibonacci(n):\r\n    if n < 2:\r\n        return n\r\n"
HEAD += "    return fibonacci(n - 1) + fibonacci(n - 2)\r\n\r\n\r\n"
# The cursor goes at the end of this line, where bytes, UTF-16 units and characters all differ.
LINE = 'face = "🙂🙂é"; tenth = '
SOURCE = HEAD + LINE


def program(name):
    found = shutil.which(name, path=_TOOLS / name / "bin") or shutil.which(name)
    need(found, f"{name}, which `source .ci/editors` installs")
    return Path(found)


def assert_completed(path):
    """`fib` was typed after LINE, and the model's suggestion accepted."""
    text = path.read_bytes().decode()
    assert text.startswith(SOURCE + "fibonacci("), text
    assert "\n" not in text.replace("\r\n", "")


NEXT_EDIT_FILES = {
    "fibonacci.py": "def get_rate(zone):\n    return RATES[zone]\n\n\ndef total(order):\n"
    + "    return order.net * (1 + get_rate(order.zone))\n"
    + "\n" * 59
    + "print('é😀', get_rate('EU'))\n",
    "my shop/cart.py": "from fibonacci import get_rate\n" + "due = get_rate('US')\n" * 3,
}
