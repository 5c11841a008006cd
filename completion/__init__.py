"""Midline, a self-hosted code-completion backend."""

import os

__version__ = "0.1.0"

# Both libraries read these once, on import, and report home unless told otherwise.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
