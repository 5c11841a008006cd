"""Model-labelled outputs, each with the documents that would be acceptable afterwards."""

import json
from pathlib import Path

import pytest

from completion.suggest.cleanup import Site, clean

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("cleanup.jsonl").read_text(encoding="utf-8").splitlines()
]


@pytest.mark.parametrize("can_replace", [True, False])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_document_is_acceptable(case, can_replace):
    prefix, suffix = case["prefix"], case["suffix"]
    site = Site(
        prefix.replace("\r\n", "\n"),
        suffix.replace("\r\n", "\n"),
        language=case["language"],
        eol="\r\n" if "\r\n" in prefix else "\n",
        can_replace=can_replace,
    )
    cleaned = clean(site, case["raw"], case["finish"])
    assert prefix + cleaned.text + suffix[cleaned.replaces :] in case["accept"], case["why"]
