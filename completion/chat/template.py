"""The model's own chat template, rendered in a sandbox, with users' text kept as text."""

import json
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from completion.base.errors import BadRequest, Unavailable
from completion.engine.model import Message
from completion.models.tokenizers.tokenizer import Part, Tokenizer


class ChatTemplate:
    def __init__(self, tokenizer: Tokenizer, model_name: str) -> None:
        self._tokenizer = tokenizer
        if not (source := _source(tokenizer)):
            raise Unavailable(
                f"{model_name} has no chat template, so it is not a chat model. "
                "Give --chat-model an Instruct model from `midline models`."
            )
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = _to_json
        sandbox.globals |= {"raise_exception": _refuse, "strftime_now": datetime.now().strftime}
        try:
            self._template = sandbox.from_string(source)
        except TemplateError as error:
            raise Unavailable(f"The chat template of {model_name} is broken: {error}.") from error

    def render(self, messages: Sequence[Message]) -> list[Part]:
        # Marker spellings in a message cross the template split by a string nobody can guess.
        wedge = secrets.token_hex(8)

        def disarmed(text: str) -> str:
            return self._tokenizer.marker_pattern.sub(
                lambda found: wedge.join(["", *found[0], ""]), text
            )

        try:
            rendered = self._template.render(
                messages=[{"role": m.role, "content": disarmed(m.content)} for m in messages],
                add_generation_prompt=True,
                enable_thinking=False,
                bos_token=self._tokenizer.named_token("bos_token"),
                eos_token=self._tokenizer.named_token("eos_token"),
            )
        except BadRequest:
            raise
        except Exception as error:  # The template is the model's code, and may raise anything.
            raise Unavailable(f"The model's chat template failed: {error}.") from error
        parts = self._tokenizer.split_at_markers(rendered)
        return [part.replace(wedge, "") if isinstance(part, str) else part for part in parts]


def _source(tokenizer: Tokenizer) -> str:
    if (path := tokenizer.folder / "chat_template.jinja").exists():
        return path.read_text(encoding="utf-8-sig", errors="replace")
    found = tokenizer.config.get("chat_template")
    if isinstance(found, list):
        found = next((each["template"] for each in found if each["name"] == "default"), "")
    return str(found or "")


def _to_json(value: Any, indent: int | None = None) -> str:
    """Jinja's own filter escapes for HTML."""
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _refuse(complaint: str) -> NoReturn:
    raise BadRequest(f"The chat model does not accept this conversation: {complaint}")
