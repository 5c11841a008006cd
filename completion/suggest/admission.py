"""The first step of a suggestion: the request as a model may see it, or why it may not."""

from dataclasses import replace

from completion.base.text import with_lf
from completion.prompt.budget import CHARS_PER_TOKEN
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.request import SuggestRequest
from completion.workspace.visibility import Visibility

# Further than a prompt reaches, by the length of a long private key.
_CREDENTIAL_CHARS = 8000
_EOL_CHARS = 2000


async def admit(
    request: SuggestRequest, builder: PromptBuilder, visibility: Visibility
) -> SuggestRequest | str:
    eol = "\r\n" if "\r\n" in request.prefix[-_EOL_CHARS:] + request.suffix[:_EOL_CHARS] else "\n"
    prefix = with_lf(request.prefix).removeprefix("\ufeff")
    suffix = with_lf(request.suffix)
    budget = builder.budget
    reach = (budget.prefix + budget.typed + budget.suffix) * CHARS_PER_TOKEN + _CREDENTIAL_CHARS
    before, after = prefix[-reach:], suffix[:reach]
    is_third_party = builder.model.capabilities.is_third_party
    # The cursor may split a credential, and neither half would be recognised on its way out.
    line = before.rpartition("\n")[2] + after.partition("\n")[0] if is_third_party else ""
    place = request.location, request.git_url, request.workspace.local
    if refusal := await visibility.refusal(*place, before + after, line, request.workspace.roots):
        return f"The file {refusal}."
    return replace(request, prefix=prefix, suffix=suffix, eol=eol)
