"""Made-up credentials, put together here so that no scanner takes them for real ones."""

import base64
import random
import textwrap

TOKEN = "ghp" + "_" + "a1B2" * 9
KEY_LINES = textwrap.wrap(base64.b64encode(random.Random(0).randbytes(160)).decode(), 64)
_KIND = "RSA PRIVATE" + " KEY"
KEY = "\n".join([f"-----BEGIN {_KIND}-----", *KEY_LINES, f"-----END {_KIND}-----", ""])
