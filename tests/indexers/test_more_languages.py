"""A definition reaches a cursor in another file, also from and into embedded code."""

import importlib.util

import pytest

from completion.suggest.cleanup import Site, clean
from completion.suggest.request import language_in, language_label, new_id
from indexers import language_of
from indexers.languages import grammars
from indexers.outline import outline_of
from tests.indexers.project import definitions_of

# The file that defines it, the file with the cursor, and the header that must be quoted.
DEFINITIONS = {
    "shell": (
        "lib.sh\n# Adds it up.\nsum_prices() {\n  hidden_body\n}",
        "run.sh\nsum_prices $0",
        "# Adds it up.\nsum_prices() { ...; }",
    ),
    "lua": (
        "lua/shop/cart.lua\nlocal M = {}\nfunction M.total(tax)\n  hidden_body()\nend\nreturn M",
        'lua/main.lua\nlocal cart = require("shop.cart")\ncart.$0',
        "function M.total(tax) end",
    ),
    "swift": (
        "Cart.swift\nclass Cart {\n  func total(tax: Int) -> Int { hidden_body() }\n}",
        "Till.swift\nfunc run(cart: Cart) {\n  cart.$0\n}",
        "func total(tax: Int) -> Int",
    ),
    "scala": (
        "Cart.scala\npackage shop\nclass Cart {\n  def total(tax: Int): Int = hidden_body\n}",
        "Till.scala\nimport shop.Cart\nobject T {\n  def run(cart: Cart) = {\n    cart.$0\n  }\n}",
        "def total(tax: Int): Int",
    ),
    "dart": (
        "lib/cart.dart\nclass Cart {\n  int total(int tax) { hidden_body(); }\n}",
        "bin/till.dart\nimport 'package:shop/cart.dart';\nvoid run(Cart cart) {\n  cart.$0\n}",
        "int total(int tax);",
    ),
    "elixir": (
        "cart.ex\ndefmodule Shop.Cart do\n  def total(tax) do\n    hidden_body()\n  end\nend",
        "till.ex\ndefmodule Till do\n  def run do\n    Cart.$0\n  end\nend",
        "def total(tax)",
    ),
    "zig": (
        "cart.zig\npub fn total(tax: u32) u32 { return hidden_body; }",
        'main.zig\nconst cart = @import("cart.zig");\nfn run() void {\n    cart.$0\n}',
        "pub fn total(tax: u32) u32;",
    ),
    "julia": (
        "cart.jl\nstruct Cart\n  n_items::Int\nend",
        "till.jl\nfunction run(cart::Cart)\n  cart.$0\nend",
        "n_items::Int",
    ),
    "powershell": (
        "cart.ps1\nclass Cart {\n  [int] Total([int]$tax) { return hidden_body }\n}",
        "till.ps1\nfunction Invoke-Till([Cart]$cart) {\n  $cart.$0\n}",
        "[int] Total([int]$tax)",
    ),
    "sql": (
        "schema.sql\nCREATE TABLE orders (id INT, total NUMERIC);",
        "report.sql\nSELECT id FROM orders WHERE $0",
        "CREATE TABLE orders (id INT, total NUMERIC)",
    ),
    "hcl": (
        'variables.tf\nvariable "region" {\n  default = "north"\n}',
        "main.tf\nlocals {\n  a = var.region\n  b = var.reg$0\n}",
        'variable "region"',
    ),
    "vue": (
        'Cart.vue\n<p>a</p>\n<script lang="ts">\nexport function total(tax: number) {}\n</script>',
        "Till.vue\n<script setup>\nimport { total } from './Cart.vue'\ntotal($0\n</script>",
        "export function total(tax: number);",
    ),
    "svelte": (
        "cart.ts\nexport function total(tax: number) { hidden_body() }",
        "Till.svelte\n<script>\nimport { total } from './cart'\n</script>\n<p>{total($0)}</p>",
        "export function total(tax: number);",
    ),
    "astro": (
        "cart.ts\nexport function total(tax: number) { hidden_body() }",
        "till.astro\n---\nimport { total } from './cart'\ntotal($0\n---\n<p>a</p>",
        "export function total(tax: number);",
    ),
}
EMBEDDED = {
    "html": (
        "cart.js\nexport function total(tax) { hidden_body() }",
        "a.html\n<script type=\"module\">\nimport { total } from './cart.js'\ntotal($0\n</script>",
        "export function total(tax);",
    ),
    "erb": (
        "cart.rb\nclass Cart\n  def self.total(tax)\n    hidden_body\n  end\nend",
        "show.html.erb\n<p><%= Cart.$0 %></p>",
        "def self.total(tax)",
    ),
    "markdown": (
        "cart.py\ndef total(tax):\n    hidden_body()",
        "use.md\nFirst:\n\n```py\nfrom cart import total\n```\n\nThen:\n\n```python\ntotal($0\n```",
        "def total(tax): ...",
    ),
}


@pytest.mark.parametrize("name", DEFINITIONS | EMBEDDED)
def test_a_definition_is_quoted_without_its_body(project, name):
    defining, asking, header = (DEFINITIONS | EMBEDDED)[name]
    context = project.check(f"//- {defining}\n//- {asking}\n")
    quoted = "\n".join(definitions_of(context).values())
    assert header in quoted
    assert "hidden_body" not in quoted


def test_a_language_whose_wheel_is_missing_still_gets_clean_up(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    grammars.is_installed.cache_clear()
    try:
        assert outline_of("a.dart", "class A {}", language_of("a.dart")).definitions == []
        assert clean(Site("void a() {\n  b(", ");\n}\n", "a.dart"), "')');", "stop").text == "')'"
    finally:
        grammars.is_installed.cache_clear()


@pytest.mark.parametrize(
    ("location", "language_id", "label"),
    [
        ("a.lua", None, "lua"),
        ("run", "shellscript", "shell"),
        ("a.hs", None, "haskell"),
        ("init.el", "lisp", "emacs-lisp"),
        ("a.m", "matlab", "matlab"),
        ("a.pl", None, "perl"),
        ("a.R", None, "r"),
        ("notes.txt", "plaintext", "other"),
        ("a.unheard-of", "made up\n", "other"),
    ],
)
def test_each_language_has_its_own_name_in_the_metrics(location, language_id, label):
    assert language_label(location, language_id) == label
    assert language_in(new_id(location, language_id)) == label
