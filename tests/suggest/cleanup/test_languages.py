"""The same mistakes, and the same awkward literals, in every indexed language."""

from typing import NamedTuple

import pytest

from completion.suggest.cleanup import adds_syntax_error
from tests.suggest.cleanup.drawing import accepted, site_of, suggested


class Sample(NamedTuple):
    head: str
    block: str
    literal: str
    """An argument whose quotes and brackets must not be counted."""
    end: str = ";"
    foot: str = "\n}\n"

    def document(self, line):
        return f"{self.head}\n    {line}\n    finish(){self.end}{self.foot}"


BRACED = "if (ready) {\n        start();\n    }"
BARE = "if ready {\n        start();\n    }"
SAMPLES = {
    "python": Sample("def run():", "if ready:\n        start()", "'''it's )'''", "", "\n"),
    "javascript": Sample("function run() {", BRACED, "/[(']/, `${a(`)`)} }`"),
    "typescript": Sample("function run(): void {", BRACED, "/\\)/ as RegExp"),
    "typescriptreact": Sample("function Run() {", BRACED, "<p>Don't go</p>"),
    "go": Sample("func run() {", BARE, "`\\`, ')'", ""),
    "rust": Sample("fn run() {", BARE, "r#\"\")\"#, '(', x as &'static str"),
    "java": Sample("class A { void run() {", BRACED, '\'"\', "\\")"', ";", "\n}}\n"),
    "kotlin": Sample("fun run() {", BRACED, '"${f(")")}", """\\"""', ""),
    "c": Sample("void run(void) {", BRACED, "'\\'', /* ) */ 1"),
    "cpp": Sample("void run() {", BRACED, 'R"x()")x", 1\'000'),
    "csharp": Sample("class A { void Run() {", BRACED, '@"C:\\", @"a""b)"', ";", "\n}}\n"),
    "ruby": Sample("def run", "if ready\n      start\n    end", '"#{f(")")}"', "", "\nend\n"),
    "php": Sample("<?php\nfunction run() {", BRACED, "'it\\'s )'"),
}
every_language = pytest.mark.parametrize(("language", "sample"), SAMPLES.items(), ids=SAMPLES)
every_model = pytest.mark.parametrize("sees_suffix", [True, False])


@every_language
@every_model
def test_a_block_stops_before_the_code_below(language, sample, sees_suffix):
    document = sample.document("$0")
    raw = sample.block + document.split("$0")[1] + "\nother("
    text = suggested(document, raw, language, "length", model_sees_suffix=sees_suffix)
    assert text == sample.block


@every_language
@every_model
def test_a_statement_stops_at_its_line(language, sample, sees_suffix):
    raw = f"ad(1){sample.end}\n    load(2){sample.end}\n"
    text = suggested(sample.document("lo$0"), raw, language, model_sees_suffix=sees_suffix)
    assert text == f"ad(1){sample.end}"


@every_language
@pytest.mark.parametrize("can_replace", [True, False])
@pytest.mark.parametrize("writes_closers", [True, False])
def test_closers_appear_once(language, sample, can_replace, writes_closers):
    raw = sample.literal + f"){sample.end}" * writes_closers
    document = sample.document(f"load($0){sample.end}")
    wanted = sample.document(f"load({sample.literal}){sample.end}")
    assert accepted(document, raw, language, can_replace=can_replace) == wanted


@every_language
def test_a_cut_off_line_is_dropped(language, sample):
    raw = f'load(1){sample.end}\n    load("a'
    assert suggested(sample.document("$0"), raw, language, "length") == f"load(1){sample.end}"


@every_language
def test_a_cut_off_block_does_not_borrow_the_closer_below(language, sample):
    unfinished = sample.block.partition("start")[0] + f"start(){sample.end}\n        load("
    document = f"{sample.head}\n    $0{sample.foot}"
    text = suggested(document, f"load(1){sample.end}\n    {unfinished}", language, "length")
    assert text.startswith(f"load(1){sample.end}")
    assert not adds_syntax_error(site_of(document, language), text)


@every_language
def test_a_loop_leaves_one_turn(language, sample):
    raw = f"load(1){sample.end}\n    " * 12
    assert suggested(sample.document("$0"), raw, language, "length") == f"load(1){sample.end}"


@every_language
def test_nonsense_is_a_syntax_error_and_is_dropped(language, sample):
    document, nonsense = sample.document("$0"), f"load(1 2 = =){sample.end}"
    assert adds_syntax_error(site_of(document, language), nonsense) is True
    assert adds_syntax_error(site_of(document, language), sample.block) is False
    assert suggested(document, nonsense, language, model_sees_suffix=False) == ""


def test_there_is_no_verdict_without_a_grammar():
    assert adds_syntax_error(site_of("a: $0", "haskell"), "[") is None
