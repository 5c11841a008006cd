import json

from hypothesis import given
from hypothesis import strategies as st

from completion.engine.model import Generation, Message
from completion.engine.upstream.masks import Masks
from tests.support.secrets import KEY, KEY_LINES, TOKEN

WITH_SECRETS = [
    f"login('{TOKEN}')",
    'password = "hunter2hunter2"',
    "  api_key: 0123456789abcdef\r",
    "postgres://me:s3cret@db/x",
    KEY,
    KEY.replace("\n", "\r\n+"),
    json.dumps({"private_key": KEY}),
]
SECRETS = ["a1B2", "hunter2", "0123456789abcdef", "s3cret", *KEY_LINES]
HARMLESS = ["REDACTED", "REDACTED_1_", "REDACTED_2", "RED", "R", "x = 1", "é🙂"]


@given(st.lists(st.sampled_from(WITH_SECRETS + HARMLESS)), st.integers(1, 20))
def test_no_secret_leaves_and_a_copy_comes_back_whole_however_it_is_split(lines, size):
    text = "\n".join(lines)
    masks = Masks(Generation([text], 1))
    (masked,) = masks.generation.prompt
    assert [secret for secret in SECRETS if secret in masked] == []
    pieces = [masks.restore(masked[at : at + size], False) for at in range(0, len(masked), size)]
    assert "".join(pieces) + masks.restore("", True) == text


def test_a_credential_is_masked_where_an_earlier_answer_repeats_it():
    turns = [Message("user", 'password = "hunter2hunter2"'), Message("assistant", "hunter2hunter2")]
    masked = Masks(Generation((), 1, messages=turns)).generation.messages
    assert [each.content for each in masked] == ['password = "REDACTED_1_"', "REDACTED_1_"]


def test_a_completion_ends_at_a_placeholder_that_was_never_sent():
    masks = Masks(Generation([TOKEN], 1))
    assert masks.restore("f(REDACTED_1_, REDACTED_2_)", True) == f"f({TOKEN}, "
    assert masks.is_cut_off
